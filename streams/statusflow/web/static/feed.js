// The fleet's changes, newest first.

import { asOf, linkTo, query } from "./address.js";
import { age } from "./clock.js";
import { gapText, showCoverage, showMoment } from "./coverage.js";
import { element, fill, find } from "./elements.js";
import { EventLog, detailOf, whatHappened } from "./events.js";
import { placeOf } from "./words.js";

const log = new EventLog();
const older = find("#older-changes");

older.addEventListener("click", () => log.wantOlder());

export async function loadChanges(signal) {
  const asked = [...query(), ...asOf("until"), ["initial", false], ["recoveries", true]];
  const { items, next, coverage, failure } = await log.load(asked, signal);
  return () => {
    const oldest = next && items.length ? Date.parse(items.at(-1).event.time) : 0;
    const gaps = coverage.gaps.filter((gap) => Date.parse(gap.until) > oldest).map((gap) => ({ gap }));
    const timeOf = ({ event, gap }) => Date.parse(event?.time ?? gap.since);
    const entries = [...items, ...gaps].sort((one, other) => timeOf(other) - timeOf(one));
    if (failure) entries.push({ failure });
    fill(find("#changes"), entries, (entry) => entry.event?.id ?? JSON.stringify(entry), itemOf);
    older.hidden = !next;
    showCoverage({ ...coverage, gaps: [] });
    showMoment(coverage);
  };
}

function itemOf({ root, event, gap, failure }) {
  if (!event) return element("li", { class: "missing" }, failure ?? gapText(gap));
  const { resource, health } = event.data;
  const detail = detailOf(event);
  const link = element(
    "a",
    { class: "entry", "data-health": health, "data-type": event.type },
    element("b", { class: "name" }, whatHappened(event)),
    element("span", { class: "for" }, age(event.time)),
    element(
      "span",
      { class: "name" },
      resource.name,
      " ",
      element("small", {}, placeOf(resource, resource.cluster !== "default")),
    ),
    detail && element("small", { class: "detail" }, detail),
  );
  return element("li", {}, linkTo({ root: [root] }, link));
}
