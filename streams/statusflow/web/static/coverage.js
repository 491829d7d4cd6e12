// What the history does not know, said wherever the past is shown.

import { linkTo, pickedMoment } from "./address.js";
import { moment } from "./clock.js";
import { element, fill, find, number, printable } from "./elements.js";

const MOST_GAPS = 3;

let history = {};

linkTo({ at: [] }, find("#moment a"));

export const noteHistory = (state) => (history = state);

export function gapText({ since, until, cluster, reason }) {
  return `Gap${cluster ? ` in ${cluster}` : ""} from ${moment(since)} to ${moment(until)}: ${reason}.`;
}

// `from` is where the range that is shown begins, in milliseconds.
export function showCoverage({ since, until, gaps }, from = Infinity) {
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
