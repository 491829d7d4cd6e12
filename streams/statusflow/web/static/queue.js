// The queue that a root waits in, and what holds its quota.

import { asOf, linkTo } from "./address.js";
import { get, nullIfUnknown } from "./api.js";
import { age } from "./clock.js";
import { element, facts, number } from "./elements.js";

// Gives null for a root that waits in no queue.
export async function loadQueue(id, signal) {
  const answer = await get(`roots/${encodeURIComponent(id)}/queue`, asOf("at"), signal).catch(nullIfUnknown);
  return answer?.queue ? describe(answer.queue) : null;
}

function describe(queue) {
  return element(
    "section",
    { class: "queue" },
    element("h3", {}, "Queue"),
    facts([
      [queue.kind, queue.name],
      ["ClusterQueue", queue.cluster_queue],
      ["Place", queue.place && number(queue.place)],
    ]),
    queue.kind === "PodGroup" && element("p", {}, "This gang has no queue, and waits for room in the cluster."),
    holdersOf(queue),
  );
}

function holdersOf({ kind, holders, others }) {
  const what = kind === "PodGroup" ? "GPUs" : "quota";
  if (!holders) return element("p", {}, "The records do not tell what it waits behind.");
  if (!holders.length && !others.workloads) return element("p", {}, `No other workload is known to hold the ${what}.`);
  const rest = `${number(others.workloads)} other ${others.workloads === 1 ? "workload" : "workloads"}`;
  return element(
    "table",
    {},
    element("thead", {}, row("th", [`Holds the ${what}`, "Team", "GPUs", "For"])),
    element(
      "tbody",
      {},
      holders.map((one) => row("td", [linkToHolder(one), one.team, number(one.gpus), age(one.since)])),
      others.workloads && row("td", [rest, "", number(others.gpus), ""]),
    ),
  );
}

function row(tag, cells) {
  const made = cells.map((cell) => element(tag, {}, cell));
  return element("tr", {}, made);
}

function linkToHolder({ id, kind, namespace, name }) {
  return linkTo({ root: [id] }, element("a", { class: "link" }, `${kind} ${namespace}/${name}`));
}
