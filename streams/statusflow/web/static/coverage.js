// What the history does not know, said wherever the past is shown.

import { linkTo, pickedMoment } from "./address.js";
import { moment, now } from "./clock.js";
import { element, fill, find, number, printable } from "./elements.js";
import { periodEnd } from "./period.js";

const MOST_GAPS = 3;
const LAGGING_MS = 60_000; // a history that is being written ends a few seconds ago

let history = {};

linkTo({ at: [] }, find("#moment a"));

export const noteHistory = (state) => (history = state);

export function gapText({ since, until, cluster, reason, isOpen }) {
  const span = isOpen ? `since ${moment(since)}, still open` : `from ${moment(since)} to ${moment(until)}`;
  return `Gap${cluster ? ` in ${cluster}` : ""} ${span}: ${reason}.`;
}

// The gaps that begin before `end`. The server's stop where the history does, but those that reach there go on until
// now, and so does the silence after it.
export function gapsOf({ until, gaps }, end) {
  const open = { until: new Date(now()).toISOString(), isOpen: true };
  const known = gaps.map((gap) => (gap.cluster && gap.until === until ? { ...gap, ...open } : gap));
  const isSilent = !history.filling && Math.min(end, now()) - Date.parse(until) > LAGGING_MS;
  const silence = { since: until, cluster: null, reason: "nothing has been recorded", ...open };
  return isSilent ? [...known, silence] : known;
}

// `from` is where the range that is shown begins, in milliseconds.
export function showCoverage(coverage, from = Infinity, gaps = gapsOf(coverage, periodEnd())) {
  const { since, until } = coverage;
  const notes = [
    history.behind &&
      "The history cannot be written now, so the latest changes are missing. The server's log says why.",
    history.filling && "The history is still catching up.",
    since && Date.parse(since) > from && `The history begins at ${moment(since)}.`,
    from !== Infinity && Date.parse(until) < from && `The history goes from ${moment(since)} to ${moment(until)}.`,
    !history.lasting && "The server keeps only the latest events, in memory. With --history it keeps all.",
    ...gaps.slice(-MOST_GAPS).map(gapText),
    gaps.length > MOST_GAPS && `Earlier gaps in this range: ${number(gaps.length - MOST_GAPS)}.`,
  ];
  fill(find("#coverage"), notes.filter(Boolean), String, (note) => element("li", {}, note));
}

// The banner over a moment of the past. Its doubts are added once the coverage is known.
export function showMoment({ since, until, gaps } = { gaps: [] }) {
  const time = pickedMoment();
  find("#moment").hidden = time === null;
  if (time === null) return;
  const gap = gaps.find((one) => Date.parse(one.since) < time && time < Date.parse(one.until));
  const words = [
    `As it was at ${moment(time)}.`,
    gap && `This may be out of date. ${gapText(gap)}`,
    since && time < Date.parse(since) && `The history begins later, at ${moment(since)}.`,
    until && time > Date.parse(until) && `The history ends earlier, at ${moment(until)}.`,
  ];
  find("#moment span").textContent = printable(words.filter(Boolean).join(" "));
}
