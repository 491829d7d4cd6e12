// Times and ages, by the server's clock: the browser's may be off.

import { element } from "./elements.js";

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];
const MOMENT = new Intl.DateTimeFormat(undefined, {
  ...{ year: "numeric", month: "short", day: "numeric" },
  ...{ hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short" },
});

const TIME_OF_DAY = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const TODAY = new Intl.DateTimeFormat(undefined, TIME_OF_DAY);
const OTHER_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...TIME_OF_DAY });

let offset = 0;
let stoppedAt = null;

export const now = () => Date.now() + offset;
// Now, or the moment of the past that is looked at.
export const viewed = () => stoppedAt ?? now();
export const stopClockAt = (time) => (stoppedAt = time);

export function setClock(serverTime) {
  const measured = Date.parse(serverTime) - Date.now();
  if (Math.abs(measured - offset) > 2000) offset = measured;
}

// In the largest unit that fits, and the next: "3h 20m".
export function duration(milliseconds, parts = 2) {
  let left = Math.max(0, Math.floor(milliseconds / 1000));
  const first = UNITS.findIndex(([, size]) => left >= size);
  if (first < 0) return "0s";
  const words = UNITS.slice(first, first + parts).map(([unit, size]) => {
    const count = Math.floor(left / size);
    left %= size;
    return count ? count + unit : "";
  });
  return words.join(" ").trim();
}

export const moment = (time) => MOMENT.format(new Date(time));
export const zone = () => MOMENT.formatToParts(now()).find(({ type }) => type === "timeZoneName").value;

// The time of day, and the day unless it is today.
export function clockTime(time) {
  const date = new Date(time);
  const format = date.toDateString() === new Date(now()).toDateString() ? TODAY : OTHER_DAY;
  return element("time", { datetime: time, title: moment(time) }, format.format(date));
}

// As a datetime-local field holds it, to the minute or the second.
export function localText(time, { seconds = false } = {}) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, seconds ? 19 : 16);
}

// An element that goes on counting by itself: up to the moment that is looked at, or with `untilNow` up to now.
export function age(time, parts = 1, { untilNow = false } = {}) {
  const shown = element("time", { datetime: time, title: moment(time), "data-parts": parts });
  shown.toggleAttribute("data-until-now", untilNow);
  count(shown);
  return shown;
}

export const countAges = () => document.querySelectorAll("time[data-parts]").forEach(count);

function count(shown) {
  const until = "untilNow" in shown.dataset ? now() : viewed();
  const text = duration(until - Date.parse(shown.dateTime), Number(shown.dataset.parts));
  if (shown.textContent !== text) shown.textContent = text;
}

setInterval(countAges, 1000);
