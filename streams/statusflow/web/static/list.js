// One page of roots.

import { addressWith, filters, go, showsAll } from "./address.js";
import { age } from "./clock.js";
import { arrange, badge, element, find, flags, number } from "./elements.js";
import { healthSince, ownWord, placeOf, whyOf } from "./words.js";

const body = find("#roots");
let rows = new Map();

body.addEventListener("click", (event) => {
  const row = event.target.closest("tr");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!row || modified || (!event.target.closest("a") && String(getSelection()))) return;
  event.preventDefault();
  go({ root: [row.dataset.id] });
});

find("#left-out button").addEventListener("click", () => go({ all: showsAll() ? [] : ["true"] }));

// `live` says that this is the same view as before, so what differs is news.
export function showRoots(page, { withCluster, live, hidden }) {
  const focused = document.activeElement?.closest("tr")?.dataset.id;
  const before = rows;
  rows = new Map();
  for (const root of page.items) {
    const state = `${root.first_seen} ${root.version} ${withCluster}`;
    const old = before.get(root.id);
    const row = old?.state === state ? old.row : rowOf(root, withCluster);
    if (live && old?.sequence !== root.sequence && (old || isRecent(root, before))) row.classList.add("news");
    row.querySelector("a").href = addressWith({ root: [root.id] });
    rows.set(root.id, { row, state, sequence: root.sequence, updated: Date.parse(root.updated) });
  }
  arrange(body, [...rows.values()].map(({ row }) => row));
  rows.get(focused)?.row.querySelector("a").focus({ preventScroll: true });

  const none = filters().length ? "No root fits these filters." : "No roots yet. They appear as events arrive.";
  Object.assign(find("#no-roots"), { hidden: page.total + hidden > 0, textContent: none });
  showLeftOut(hidden);
  find("#pager").hidden = body.parentElement.hidden = !page.total;
  const last = page.offset + page.items.length;
  find("#range").textContent = `${number(page.offset + 1)}–${number(last)} of ${number(page.total)}`;
  find("#previous").disabled = !page.offset;
  find("#next").disabled = !page.next;
}

function showLeftOut(hidden) {
  const [text, action] = showsAll()
    ? ["Parts and healthy plumbing are shown.", "Hide them"]
    : [`${number(hidden)} hidden: parts and healthy plumbing.`, "Show all"];
  find("#left-out").hidden = !hidden && !showsAll();
  find("#left-out span").textContent = text;
  find("#left-out button").textContent = action;
}

// A row may also be new to the page because one above it left.
function isRecent(root, shown) {
  return [...shown.values()].every(({ updated }) => Date.parse(root.updated) >= updated);
}

function rowOf(root, withCluster) {
  const why = whyOf(root);
  const word = ownWord(root);
  const row = element(
    "tr",
    { "data-id": root.id },
    element("td", { class: "health" }, badge(root.health)),
    element(
      "td",
      { class: "root" },
      element("a", { class: "line", title: root.resource.name }, root.resource.name),
      element("small", { class: "line" }, placeOf(root.resource, withCluster)),
    ),
    element("td", { class: "status" }, element("span", { class: "line", title: word }, word), flags(root)),
    element(
      "td",
      { class: "why" },
      why.reason && element("span", { class: "line" }, why.reason, " ", element("small", {}, why.culprit)),
      why.message && element("small", { class: "line" }, why.message),
    ),
    element("td", { class: "for" }, age(healthSince(root))),
  );
  row.addEventListener("animationend", () => row.classList.remove("news"));
  return row;
}
