// The search box and the other filters. One that no field can show, as an address may hold, is shown as a chip.

import { NO_FILTERS, filters, go, parameters, view } from "./address.js";
import { element, fill, find, number } from "./elements.js";

const CHOICES = { cluster: "clusters", kind: "kinds", namespace: "namespaces" };
const FLAGS = ["stuck", "flapping", "crashed"];
const TYPING_MS = 120;
const READING_MS = 2000;

const fields = find("#filters").elements;
const offered = {};
let known = { clusters: [], kinds: [], namespaces: [] };
let typing = null;
let searchedAt = -Infinity;

const isOn = (flag) => /^(1|on|t|true|y|yes)$/i.test(parameters().get(flag) ?? ""); // as the server reads it

// One search is one step back, however many keys it took. It is over with Enter, once the box is left or other text
// is put in its place, or when its results have stood long enough to be read.
function search() {
  clearTimeout(typing);
  typing = null;
  const [before, sought] = [parameters().get("q") ?? "", fields.q.value];
  if (sought === before) return;
  const isRecent = history.state === "search" && Date.now() - searchedAt < READING_MS;
  const replace = isRecent && (sought.startsWith(before) || (sought !== "" && before.startsWith(sought)));
  searchedAt = Date.now();
  go({ q: sought ? [sought] : [] }, { replace, state: "search" });
}

fields.q.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_MS);
});
// A text field has a change with Enter, and when it is left.
fields.q.addEventListener("change", () => {
  search();
  searchedAt = -Infinity;
});
for (const name of Object.keys(CHOICES)) {
  fields[name].addEventListener("change", () => go({ [name]: fields[name].selectedIndex ? [fields[name].value] : [] }));
}
for (const flag of FLAGS) fields[flag].addEventListener("click", () => go({ [flag]: isOn(flag) ? [] : ["true"] }));
find("#clear").addEventListener("click", () => go(NO_FILTERS));
find("#filters").addEventListener("submit", (event) => event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, select, dialog")) {
    event.preventDefault();
    fields.q.focus();
  }
});

export function showFilters() {
  const sought = parameters().get("q") ?? "";
  if (!typing && fields.q.value !== sought) fields.q.value = sought;
  for (const flag of FLAGS) fields[flag].ariaPressed = isOn(flag);
  const unshown = filters().filter(([name, value]) => !hasField(name, value));
  fill(find("#chips"), unshown, JSON.stringify, chipOf);
  offerKnown();
  find("#clear").hidden = !filters().length;
}

function hasField(name, value) {
  if (name in CHOICES) return parameters().getAll(name).length === 1;
  if (name === "health") return view() === "fleet" && !value.startsWith("!");
  return FLAGS.includes(name) ? isOn(name) : name === "q";
}

function chipOf([name, value]) {
  const chip = element(
    "button",
    { type: "button", "aria-pressed": true, title: "Remove this filter" },
    `${name}: ${value} ×`,
  );
  chip.addEventListener("click", () =>
    go({
      [name]: parameters()
        .getAll(name)
        .filter((other) => other !== value),
    }),
  );
  return chip;
}

export function offerChoices(summary) {
  for (const flag of FLAGS) fields[flag].lastElementChild.textContent = view() === "fleet" ? number(summary[flag]) : "";
  known = summary;
  offerKnown();
}

function offerKnown() {
  for (const [name, plural] of Object.entries(CHOICES)) offer(name, plural);
}

function offer(name, plural) {
  const chosen = parameters().getAll(name);
  const values = [...new Set([...known[plural], ...chosen])];
  // New options would close a menu that is open.
  const state = JSON.stringify([chosen, values]);
  if (offered[name] === state) return;
  offered[name] = state;
  const options = values.map((value) => element("option", { value }, value || "(cluster-scoped)"));
  fields[name].replaceChildren(element("option", {}, `All ${plural}`), ...options);
  fields[name].selectedIndex = values.indexOf(chosen[0]) + 1;
  fields[name].hidden = chosen.length > 1 || (name === "cluster" && !chosen.length && values.length < 2);
}
