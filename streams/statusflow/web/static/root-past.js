// One root's whole past: a bar with each stay to scale, and the same as a list, newest first.

import { age, duration, moment, viewed } from "./clock.js";
import { gapText } from "./coverage.js";
import { element, number } from "./elements.js";
import { CHANGED, detailOf, whatHappened } from "./events.js";
import { QUIET, causesTotal, culpritOf, messageOf, ownWord } from "./words.js";

// `log` is what an `EventLog` has of it.
export function pastOf(root, log) {
  const events = log.items.map(({ event }) => event);
  // The record holds its last ten changes, which may be older than the history or newer than what it has stored yet.
  const [newest, oldest] = [events[0], events.at(-1)].map((event) => Date.parse(event?.time));
  const recorded = root.history.toReversed().map(ofRecord);
  const entries = [
    ...recorded.filter(({ time }) => !(time <= newest)),
    ...events.flatMap((event, index) => [ofEvent(event), ...missingBetween(event, events[index + 1])]),
    ...(log.next ? [] : recorded.filter(({ time }) => time < oldest)),
  ];
  const first = entries.at(-1)?.time;
  const gaps = log.coverage.gaps
    .filter((gap) => [null, root.resource.cluster].includes(gap.cluster) && Date.parse(gap.until) > first)
    .map((gap) => ({ time: Date.parse(gap.since), missing: gapText(gap) }));
  const all = [...entries, ...gaps].sort((one, other) => other.time - one.time);
  const stays = measured(all.filter(({ isChange }) => isChange));
  const beginning = events.at(-1)?.data.sequence ?? root.sequence;
  const isCut = !log.next && beginning > entries.length;
  return [
    element("div", { class: "bar", "aria-hidden": true }, stays.toReversed().map(shareOf)),
    element("ol", { class: "past" }, all.map(itemOf)),
    (log.failure || isCut) && element("small", {}, log.failure ?? "What came before is not in the history."),
  ];
}

function ofEvent(event) {
  const { type, data } = event;
  const time = Date.parse(event.time);
  if (type !== CHANGED) return { time, type, health: data.health, title: whatHappened(event), why: detailOf(event) };
  const [cause] = data.causes;
  const more = causesTotal(data) > 1 ? ` and ${number(causesTotal(data) - 1)} more` : "";
  const why = cause ? `${cause.reason}: ${culpritOf(cause)}${more}` : data.reason;
  const message = cause?.message ?? (QUIET.includes(data.health) ? "" : messageOf(data));
  return {
    time,
    isChange: true,
    health: data.health,
    title: titleOf(data),
    why: data.initial ? `First seen · ${why}` : why,
    message,
  };
}

function ofRecord(entry) {
  const { cause, crash, health } = entry;
  const known = {
    time: Date.parse(entry.time),
    health,
    why: cause ? `${cause.reason}: ${culpritOf(cause)}` : entry.reason,
  };
  if (crash) return { ...known, type: "container.failed", title: "Container crashed" };
  // Release 0.1 kept no cause, and a reason such as Available would contradict a Degraded.
  return { ...known, isChange: true, title: titleOf(entry), why: cause || entry.status !== "Healthy" ? known.why : "" };
}

const titleOf = (state) => [element("b", {}, state.health), ownWord(state) && ` (${state.status})`];

function missingBetween(later, earlier) {
  const count =
    later.data.first_seen === earlier?.data.first_seen ? later.data.sequence - earlier.data.sequence - 1 : 0;
  return count > 0 ? [{ time: Date.parse(later.time), missing: `Events missing here: ${number(count)}.` }] : [];
}

// Each change lasts until the next. What is no change, such as a crash, ends no stay.
function measured(changes) {
  changes.forEach((change, index) => {
    change.isLatest = !index;
    change.length = Math.max(0, (changes[index - 1]?.time ?? viewed()) - change.time);
  });
  return changes;
}

function shareOf({ health, length }) {
  const share = element("i", { "data-health": health, title: `${health}, ${duration(length)}` });
  share.style.flexGrow = 1 + length;
  return share;
}

function itemOf(entry) {
  if (entry.missing) return element("li", { class: "missing" }, entry.missing);
  const length = entry.isLatest ? [age(new Date(entry.time).toISOString(), 2), " so far"] : duration(entry.length);
  return element(
    "li",
    { "data-health": entry.health, "data-type": entry.type ?? CHANGED },
    element("span", {}, entry.title),
    element("span", { class: "length" }, ...(entry.isChange ? [length] : [])),
    element("small", {}, [moment(entry.time), entry.why].filter(Boolean).join(" · ")),
    entry.message && element("small", { class: "detail" }, entry.message),
  );
}
