// Ages, by the server's clock: the browser's may be off.

import { element } from "./elements.js";

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

let offset = 0;

export const now = () => Date.now() + offset;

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

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

// An element that goes on counting by itself.
export function age(time, parts = 1) {
  const attributes = { datetime: time, title: moment(time), "data-parts": parts };
  return element("time", attributes, duration(now() - Date.parse(time), parts));
}

setInterval(() => {
  for (const shown of document.querySelectorAll("time[data-parts]")) {
    const text = duration(now() - Date.parse(shown.dateTime), Number(shown.dataset.parts));
    if (shown.textContent !== text) shown.textContent = text;
  }
}, 1000);
