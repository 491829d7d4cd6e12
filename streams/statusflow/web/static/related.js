// The other roots that a detail leads to: a Node's workloads, and those that had or have the same name.

import { NO_FILTERS, asOf, linkTo } from "./address.js";
import { get } from "./api.js";
import { moment } from "./clock.js";
import { badge, element, flags, number } from "./elements.js";
import { HEALTHS, placeOf } from "./words.js";

const MOST_WORKLOADS = 100;
const NEAREST_EVENTS = 10; // a root's own may share the time of its first or last

const isNode = ({ group, kind }) => group === "" && kind === "Node";

// Gives null for a root that is no Node.
export async function loadWorkloads({ resource }, signal) {
  if (!isNode(resource)) return null;
  const wanted = { cluster: resource.cluster, node: resource.name, kind: "!Node", overview: true };
  return get("roots", [...Object.entries(wanted), ...asOf("at"), ["limit", MOST_WORKLOADS]], signal);
}

export function workloadsOf({ cluster, name }, { items, total }) {
  if (!total) return [element("p", {}, "No workload has a cause on it.")];
  const all = { ...NO_FILTERS, view: [], incident: [], root: [], cluster: [cluster], node: [name] };
  return [
    element("ul", { class: "workloads" }, items.map(workloadOf)),
    total > items.length && linkTo(all, element("a", { class: "link" }, `All ${number(total)}`)),
  ];
}

function workloadOf(root) {
  return element(
    "li",
    { "data-key": root.id },
    badge(root.health),
    linkTo({ root: [root.id] }, element("a", { class: "link name" }, root.resource.name)),
    element("small", {}, placeOf(root.resource)),
    flags(root),
    element("small", { class: "detail" }, root.words.why),
  );
}

// Gives the roots that had its name just before and after it. The workers forget a deleted root, and the history may
// be short or away, so both are asked.
export async function loadNamesakes(root, signal) {
  const named = ["cluster", "group", "kind", "namespace", "name"].map((field) => [field, root.resource[field]]);
  const stored = (range) =>
    get("history", [...named, ...Object.entries(range), ["limit", NEAREST_EVENTS]], signal).then(
      ({ items }) => items.map(({ root: id, event }) => ({ ...event.data, id })),
      (error) => (error.status === 503 ? [] : Promise.reject(error)),
    );
  const found = await Promise.all([
    get("roots", [...named, ...HEALTHS.map((health) => ["health", health])], signal).then(({ items }) => items),
    stored({ until: root.first_seen, order: "newest" }),
    root.health === "Deleted" ? stored({ since: root.updated }) : [],
  ]);
  const others = found.flat().filter(({ id }) => id !== root.id);
  others.sort(byAge);
  return {
    earlier: others.findLast((other) => byAge(other, root) < 0),
    later: others.find((other) => byAge(other, root) > 0),
  };
}

const madeAt = ({ resource, first_seen: firstSeen }) => resource.created ?? firstSeen;

// Kubernetes gives the time of a creation only to the second.
const byAge = (one, other) =>
  Date.parse(madeAt(one)) - Date.parse(madeAt(other)) || Date.parse(one.first_seen) - Date.parse(other.first_seen);

// It need not have existed at the moment that is looked at.
export const linkToNamesake = (root) =>
  linkTo({ root: [root.id], at: [] }, element("a", { class: "link" }, `the one created ${moment(madeAt(root))}`));
