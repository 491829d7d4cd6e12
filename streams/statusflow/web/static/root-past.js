// One root's whole past: a bar with each stay to scale, and the same as a list, newest first.

import { age, duration, moment, viewed } from "./clock.js";
import { gapText, gapsOf } from "./coverage.js";
import { element, keyed, number } from "./elements.js";
import { CHANGED } from "./events.js";

// `log` is what an `EventLog` has of it.
export function pastOf(root, log) {
  const events = log.items.map(({ event }) => event);
  // The record holds its last ten changes, which may be older than the history or newer than what it has stored yet.
  const [newest, oldest] = [events[0], events.at(-1)].map((event) => Date.parse(event?.time));
  // After a restart without Kafka, the record starts with a first sighting, which is stored only if it was a change.
  const isSeenAgain = ({ time }) => time === root.first_seen && oldest < Date.parse(time);
  const recorded = root.history
    .flatMap((entry, index) => (isSeenAgain(entry) ? [] : [ofRecord(entry, root.words.history[index])]))
    .toReversed();
  const entries = [
    ...recorded.filter(({ time }) => !(time <= newest)),
    ...log.items.flatMap((item, index) => [ofEvent(item), ...missingBetween(item.event, events[index + 1])]),
    ...(log.next ? [] : recorded.filter(({ time }) => time < oldest)),
  ];
  const first = entries.at(-1)?.time;
  // Nothing more can have happened to a root that is deleted.
  const gaps = (root.health === "Deleted" ? log.coverage.gaps : gapsOf(log.coverage, viewed()))
    .filter((gap) => [null, root.resource.cluster].includes(gap.cluster) && Date.parse(gap.until) > first)
    .map((gap) => ({ time: Date.parse(gap.since), until: Date.parse(gap.until), missing: gapText(gap) }));
  const all = [...gaps, ...entries].sort((one, other) => other.time - one.time);
  const changes = all.filter(({ isChange }) => isChange);
  measure(changes, gaps);
  const beginning = events.at(-1)?.data.sequence ?? root.sequence;
  const isCut = !log.next && beginning > entries.length;
  return [
    element("div", { class: "bar", "aria-hidden": true }, changes.toReversed().flatMap(sharesOf)),
    element("ol", { class: "past" }, all.map((entry) => keyed(`${entry.time} ${entry.type}`, itemOf(entry)))),
    (log.failure || isCut) && element("small", {}, log.failure ?? "What came before is not in the history."),
  ];
}

function ofEvent({ event: { type, time, data }, words }) {
  const known = { time: Date.parse(time), health: data.health, why: words?.why };
  if (type !== CHANGED || !words) return { ...known, type, title: words?.what ?? type };
  return { ...known, isChange: true, isFirst: data.initial, title: element("b", {}, words.state) };
}

function ofRecord({ time, health, crash }, { state, why }) {
  const known = { time: Date.parse(time), health, why };
  if (crash) return { ...known, type: "container.failed", title: state };
  return { ...known, isChange: true, title: element("b", {}, state) };
}

function missingBetween(later, earlier) {
  const count =
    later.data.first_seen === earlier?.data.first_seen ? later.data.sequence - earlier.data.sequence - 1 : 0;
  return count > 0 ? [{ time: Date.parse(later.time), missing: `Events missing here: ${number(count)}.` }] : [];
}

// Each state lasts until the next change, without the gaps. Other events, such as a crash, do not end a state.
function measure(changes, gaps) {
  const sum = (pieces) => pieces.reduce((total, { length }) => total + length, 0);
  changes.forEach((change, index) => {
    change.isLatest = !index;
    change.pieces = cutAtGaps(change.time, Math.max(change.time, changes[index - 1]?.time ?? viewed()), gaps);
    change.length = sum(change.pieces.filter(({ isGap }) => !isGap));
    change.unobserved = sum(change.pieces) - change.length;
  });
}

// Gaps may overlap. A stay of no length still gives one piece.
function cutAtGaps(since, until, gaps) {
  const edges = gaps.flatMap((gap) => [gap.time, gap.until]).filter((time) => since < time && time < until);
  const starts = [since, ...new Set(edges)].sort((one, other) => one - other);
  return starts.map((start, index) => ({
    length: (starts[index + 1] ?? until) - start,
    isGap: gaps.some((gap) => gap.time <= start && start < gap.until),
  }));
}

function sharesOf({ health, pieces }) {
  return pieces.map(({ length, isGap }) => {
    const title = `${isGap ? "Not observed" : health}, ${duration(length)}`;
    const share = element("i", isGap ? { class: "gap", title } : { "data-health": health, title });
    share.style.flexGrow = 1 + length;
    return share;
  });
}

// The age counts from a start that is moved on by the unobserved time. The tooltip shows the real start.
function observedAge({ time, unobserved }) {
  return Object.assign(age(new Date(time + unobserved).toISOString(), 2), { title: moment(time) });
}

function itemOf(entry) {
  if (entry.missing) return element("li", { class: "missing" }, entry.missing);
  const length = entry.isLatest ? [observedAge(entry), " so far"] : duration(entry.length);
  return element(
    "li",
    { "data-health": entry.health, "data-type": entry.type ?? CHANGED },
    element("span", {}, entry.title),
    element("span", { class: "length" }, ...(entry.isChange ? [length] : [])),
    element("small", {}, moment(entry.time), entry.isFirst && " · First seen"),
    entry.why && element("small", { class: "name" }, entry.why),
  );
}
