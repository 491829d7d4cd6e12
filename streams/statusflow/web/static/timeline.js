// A lane for each root, coloured by health, with the changes of its spec marked.

import { go, linkTo, query } from "./address.js";
import { Refusal, get } from "./api.js";
import { duration, localText, moment } from "./clock.js";
import { gapText, gapsOf, showCoverage } from "./coverage.js";
import { element, fill, find, printable } from "./elements.js";
import { pagerOf, paging } from "./pager.js";
import { period, showPeriod } from "./period.js";
import { HEALTHS, isUnwell, placeOf } from "./words.js";

const USUAL_RANGE = "24h";
const DRAG_PIXELS = 8;
const TICK_PIXELS = 70;
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const TICKS = [1, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 10_080, 43_200].map((minutes) => minutes * MINUTE);

const list = find("#lanes");
const showPager = pagerOf(find("#timeline"), list);
const picker = find("#pick").elements.at;
let range = null;
let drag = null;

const iso = (time) => new Date(time).toISOString();
const showFleetAt = (time) => {
  go({ view: [], at: [iso(time)] });
  scrollTo(0, 0);
};

find("#timeline .legend").append(
  ...HEALTHS.slice(0, -1).map((health) => element("li", { "data-health": health }, health)),
  element("li", { class: "edit" }, "Spec changed"),
  element("li", { class: "gap" }, "Gap"),
);
picker.addEventListener("input", () => picker.setCustomValidity(""));
// The fleet has no form for a moment, so one that the server refuses is turned down here, where it can be corrected.
find("#pick").addEventListener("submit", async (event) => {
  event.preventDefault();
  const time = new Date(picker.value);
  const refusal = await get("summary", [["at", iso(time)]]).catch((error) => error);
  if (!(refusal instanceof Refusal && refusal.isLasting)) return showFleetAt(time);
  picker.setCustomValidity(`This moment cannot be shown: ${refusal.message}.`);
  picker.reportValidity();
});

export async function loadTimeline(signal) {
  const { since, until, lanes, total, coverage } = await get(
    "timeline",
    [...query(), ...period(USUAL_RANGE), ...paging()],
    signal,
  );
  return ({ summary }) => {
    range = { since: Date.parse(since), until: Date.parse(until) };
    showPeriod(USUAL_RANGE);
    const gaps = gapsOf(coverage, range.until);
    showCoverage(coverage, range.since, gaps);
    fill(
      list,
      lanes,
      ({ id }) => id,
      (lane) => laneOf(lane, gaps, summary),
    );
    showAxis();
    picker.value ||= localText(range.until, { seconds: true });
    showPager(total);
  };
}

function laneOf(lane, gaps, { clusters }) {
  const name = linkTo({ root: [lane.id] }, element("a", { class: "name" }, lane.name));
  const unwell = lane.stays.filter(isUnwell).map((stay) => `${stay.health} from ${moment(stay.since)}`);
  const track = element(
    "div",
    { class: "track", role: "img", "aria-label": unwell.slice(0, 5).join("; ") || "Never Degraded or Failed" },
    gaps
      .filter((gap) => [null, lane.cluster].includes(gap.cluster))
      .map((gap) => mark({ class: "gap" }, gapText(gap), gap)),
    lane.stays.map((stay) => mark({ "data-health": stay.health }, stayText(stay), stay)),
    lane.edits.map(({ time, words }) => {
      return mark({ class: "edit" }, `${moment(time)}: ${words}`, { since: time, until: time });
    }),
  );
  const label = element("span", {}, name, " ", element("small", {}, placeOf(lane, clusters.length > 1)));
  return element("li", { class: "lane", "data-id": lane.id }, label, track);
}

function stayText({ health, causes, since, until }) {
  const length = duration(Date.parse(until) - Date.parse(since));
  const reasons = Object.entries(causes).map(([reason, seconds]) => `${reason} for ${duration(seconds * 1000)}`);
  return [`${health} for ${length} from ${moment(since)}`, ...reasons].join("\n");
}

function mark(attributes, title, span) {
  const [since, until] = [Math.max(Date.parse(span.since), range.since), Math.min(Date.parse(span.until), range.until)];
  const made = element("i", { ...attributes, title: printable(title), "data-since": since, "data-until": until });
  return placed(made, since, until);
}

function placed(made, since, until = since) {
  const percent = (time) => (100 * (time - range.since)) / (range.until - range.since || 1);
  made.style.setProperty("--from", `${percent(since)}%`);
  made.style.setProperty("--width", `${percent(until) - percent(since)}%`);
  return made;
}

// Ticks fall on whole local times.
function showAxis() {
  const axis = find("#axis");
  const finest = ((range.until - range.since) * TICK_PIXELS) / axis.clientWidth;
  const step = TICKS.find((tick) => tick >= finest) ?? Math.ceil(finest / DAY) * DAY;
  const shift = (time) => new Date(time).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let local = Math.ceil((range.since - shift(range.since)) / step) * step; ; local += step) {
    const time = local + shift(local + shift(local));
    if (time > range.until - finest / 3) break;
    const format =
      local % DAY ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : { month: "short", day: "numeric" };
    ticks.push(placed(element("span", {}, new Date(time).toLocaleString(undefined, format)), time));
  }
  axis.replaceChildren(...ticks);
}

function timeAt(track, x) {
  const { left, width } = track.getBoundingClientRect();
  return Math.round(range.since + Math.min(Math.max((x - left) / width, 0), 1) * (range.until - range.since));
}

const draggedSpan = (x) => [timeAt(drag.track, Math.min(drag.x, x)), timeAt(drag.track, Math.max(drag.x, x))];

function endDrag() {
  drag?.band.remove();
  drag = null;
}

list.addEventListener("pointerdown", (event) => {
  const track = event.target.closest(".track");
  if (!track || event.button) return;
  drag = { track, x: event.clientX, pressed: event.target, band: element("i", { class: "band" }) };
  track.setPointerCapture(event.pointerId);
});
list.addEventListener("pointermove", (event) => {
  if (drag && Math.abs(event.clientX - drag.x) >= DRAG_PIXELS)
    drag.track.append(placed(drag.band, ...draggedSpan(event.clientX)));
});
list.addEventListener("pointercancel", endDrag);
list.addEventListener("pointerup", (event) => {
  if (!drag?.track.isConnected) return endDrag();
  const [since, until] = draggedSpan(event.clientX);
  const { since: first = since, until: end = since + 1 } = drag.pressed.dataset;
  const isPress = Math.abs(event.clientX - drag.x) < DRAG_PIXELS;
  endDrag();
  // A short stay is drawn wider than it was. A press on it must still lead to a moment within the stay.
  if (isPress) showFleetAt(Math.max(Number(first), Math.min(since, Number(end) - 1)));
  else go({ since: [iso(since)], until: [iso(until)] });
});
addEventListener("resize", () => range && !find("#timeline").hidden && showAxis());
