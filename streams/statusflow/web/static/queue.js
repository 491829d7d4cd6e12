// The queue that a root waits in, and what holds its quota. The sentences come from the server.

import { asOf, linkTo } from "./address.js";
import { get, nullIfUnknown } from "./api.js";
import { age } from "./clock.js";
import { element, number } from "./elements.js";

// Gives null for a root that waits in no queue.
export async function loadQueue(id, signal) {
  const answer = await get(`roots/${encodeURIComponent(id)}/queue`, asOf("at"), signal).catch(nullIfUnknown);
  return answer?.queue ? describe(answer) : null;
}

function describe({ queue, words }) {
  const rows = (queue.holders ?? []).map((one) => [linkToHolder(one), one.team, number(one.gpus), age(one.since)]);
  if (words.others) rows.push([words.others, "", number(queue.others.gpus), ""]);
  return element(
    "section",
    { class: "queue" },
    element("h3", {}, "Queue"),
    element("p", {}, `${words.place} ${words.holders}`),
    rows.length > 0 && tableOf(rows),
  );
}

function tableOf(rows) {
  const head = element("thead", {}, row("th", ["Workload", "Team", "GPUs", "For"]));
  const body = rows.map((cells) => row("td", cells));
  return element("table", {}, head, element("tbody", {}, body));
}

function row(tag, cells) {
  const made = cells.map((cell) => element(tag, {}, cell));
  return element("tr", {}, made);
}

function linkToHolder({ id, kind, namespace, name }) {
  return linkTo({ root: [id] }, element("a", { class: "link" }, `${kind} ${namespace}/${name}`));
}
