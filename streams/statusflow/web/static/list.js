// One page of roots.

import { asOf, filters, go, linkTo, parameters, query, showsAll } from "./address.js";
import { get } from "./api.js";
import { age } from "./clock.js";
import { badge, element, fill, find, flags, number, printable } from "./elements.js";
import { isStale } from "./freshness.js";
import { pagerOf, paging } from "./pager.js";
import { HEALTHS, healthSince, placeOf } from "./words.js";

const FLASH = { background: ["color-mix(in srgb, var(--accent) 18%, transparent)", "transparent"] };
const FLASH_MS = 2500;

const body = find("#roots");
const showPager = pagerOf(find("#list"), body);
const sorters = document.querySelectorAll("[data-sort]");
let shown = new Map();

const order = () => parameters().get("sort") ?? "health";

body.addEventListener("click", (event) => {
  const row = event.target.closest("tr");
  if (row && !event.target.closest("a") && !String(getSelection())) go({ root: [row.dataset.id] });
});
find("#left-out button").addEventListener("click", () => go({ all: showsAll() ? [] : ["true"] }));
for (const button of sorters) {
  const by = button.dataset.sort;
  button.addEventListener("click", () => go({ sort: [order() === by ? `-${by}` : by] }));
}

// A search includes deleted roots, because "it was deleted" is a better answer than "nothing was found".
export function withDeleted(asked) {
  const isSearch = parameters().get("q") && !parameters().has("health");
  return isSearch ? [...asked, ...HEALTHS.map((health) => ["health", health])] : asked;
}

export async function loadRoots(signal) {
  const page = await get("roots", [...withDeleted(query()), ...asOf("at"), ...paging(), ["sort", order()]], signal);
  return ({ summary, isNew }) => {
    showRows(page.items, summary.clusters.length > 1, isNew);
    body.parentElement.hidden = !page.total;
    Object.assign(find("#no-roots"), { hidden: page.total + summary.hidden > 0, textContent: whyNone() });
    showOrder();
    showLeftOut(summary.hidden);
    showPager(page.total);
  };
}

function whyNone() {
  if (parameters().get("q")) return "No root fits these filters. The timeline also has those that are long deleted.";
  if (filters().length) return "No root fits these filters.";
  return parameters().has("at") ? "No root is known at this moment." : "No roots yet. They appear as events arrive.";
}

function showRows(roots, withCluster, isNew) {
  const before = shown;
  shown = new Map(roots.map((root) => [root.id, root]));
  fill(
    body,
    roots,
    ({ id }) => id,
    (root) => rowOf(root, withCluster),
  );
  if (isNew || matchMedia("(prefers-reduced-motion)").matches) return;
  for (const row of body.children) if (isNews(shown.get(row.dataset.id), before)) row.animate(FLASH, FLASH_MS);
}

function isNews(root, before) {
  if (before.has(root.id)) return before.get(root.id).sequence !== root.sequence;
  // A row may also be new to the page because one above it left.
  return [...before.values()].every(({ updated }) => Date.parse(root.updated) >= Date.parse(updated));
}

function showOrder() {
  for (const header of find("#list thead tr").children) header.ariaSort = null;
  for (const button of sorters) {
    const direction = { [button.dataset.sort]: "ascending", [`-${button.dataset.sort}`]: "descending" }[order()];
    button.dataset.direction = direction ?? "";
    if (direction) button.parentElement.ariaSort = direction;
  }
}

function showLeftOut(hidden) {
  const [text, action] = showsAll()
    ? ["Parts and healthy plumbing are shown.", "Hide them"]
    : [`${number(hidden)} hidden: parts and healthy plumbing.`, "Show all"];
  find("#left-out").hidden = !hidden && !showsAll();
  find("#left-out span").textContent = text;
  find("#left-out button").textContent = action;
}

function rowOf(root, withCluster) {
  const { status, why, culprit, began_unseen: beganUnseen } = root.words;
  // The culprit has a line of its own, or a Pod's long name would push the reason out of sight.
  const reason = why.slice(culprit.length).replace(/^: /, "");
  return element(
    "tr",
    { "data-id": root.id, class: !parameters().has("at") && isStale(root.resource.cluster) ? "stale" : "" },
    element("td", { class: "health" }, badge(root.health)),
    element(
      "td",
      { class: "root" },
      linkTo({ root: [root.id] }, element("a", { class: "name" }, root.resource.name)),
      element("small", { class: "line" }, placeOf(root.resource, withCluster)),
    ),
    element(
      "td",
      { class: "status", title: printable(status) },
      element("span", { class: "line" }, status),
      flags(root),
    ),
    element(
      "td",
      { class: "why", title: printable(why) },
      culprit && element("small", { class: "line" }, culprit),
      reason && element("span", { class: "detail" }, reason),
    ),
    element("td", { class: "for" }, beganUnseen && ">", age(healthSince(root))),
  );
}
