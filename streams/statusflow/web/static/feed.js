// The fleet's changes, newest first.

import { asOf, linkTo, query, view } from "./address.js";
import { age, clockTime, viewed } from "./clock.js";
import { gapText, gapsOf, showCoverage, showMoment } from "./coverage.js";
import { element, fill, find, printable } from "./elements.js";
import { EventLog } from "./events.js";
import { period, periodEnd, showPeriod } from "./period.js";
import { placeOf } from "./words.js";

const log = new EventLog();
const older = find("#older-changes");

older.addEventListener("click", () => log.wantOlder());

export async function loadChanges(signal) {
  // Beside the fleet there is no form that would show a range.
  const hasRange = view() === "changes";
  const asked = [...query(), ...(hasRange ? period(null) : asOf("until")), ["initial", false], ["recoveries", true]];
  const { items, next, coverage, failure } = await log.load(asked, signal);
  return () => {
    const oldest = next && items.length ? Date.parse(items.at(-1).event.time) : 0;
    const gaps = gapsOf(coverage, hasRange ? periodEnd() : viewed())
      .filter((gap) => Date.parse(gap.until) > oldest)
      .map((gap) => ({ gap }));
    const timeOf = ({ event, gap }) => Date.parse(event?.time ?? gap.since);
    const entries = [...gaps, ...items].sort((one, other) => timeOf(other) - timeOf(one));
    if (failure) entries.push({ failure });
    fill(find("#changes"), entries, ({ event, gap }) => event?.id ?? gap?.since, itemOf);
    older.hidden = !next;
    const isRanged = asked.some(([name, value]) => name === "since" || (name === "until" && value !== "now"));
    find("#feed .empty").textContent = isRanged
      ? "No change fits in this range."
      : "No changes yet. They appear here as they happen.";
    if (hasRange) showCoverage(coverage, showPeriod(null) || Infinity, []);
    showMoment(coverage);
  };
}

function itemOf({ root, event, words, gap, failure }) {
  if (!event) return element("li", { class: "missing" }, failure ?? gapText(gap));
  const { resource, health } = event.data;
  const link = element(
    "a",
    { class: "entry", "data-health": health, "data-type": event.type },
    element("b", { class: "name" }, words?.what ?? event.type),
    element("span", { class: "for" }, clockTime(event.time), element("small", {}, age(event.time), " ago")),
    element(
      "span",
      { class: "name" },
      resource.name,
      " ",
      element("small", {}, placeOf(resource, resource.cluster !== "default")),
    ),
    words?.why && element("small", { class: "detail", title: printable(words.why) }, words.why),
  );
  return element("li", {}, linkTo({ root: [root] }, link));
}
