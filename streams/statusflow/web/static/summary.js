// The counts by health, and the filters.

import { NO_FILTERS, filters, go, parameters } from "./address.js";
import { element, find, number } from "./elements.js";

const HEALTHS = ["Failed", "Degraded", "Unknown", "Progressing", "Suspended", "Healthy", "Succeeded", "Deleted"];
const CHOICES = { cluster: "clusters", kind: "kinds", namespace: "namespaces" };
const FLAGS = ["stuck", "flapping"];
const TYPING_MS = 120;

const fields = find("#filters").elements;
const offered = {};
let typing = null;

const parts = HEALTHS.map((health) => {
  const count = element("b", {});
  const tile = element("button", { class: "tile", "data-health": health }, element("span", {}, health), count);
  const share = element("i", { "data-health": health });
  tile.addEventListener("click", () => {
    const chosen = parameters().getAll("health");
    go({ health: chosen.includes(health) ? chosen.filter((other) => other !== health) : [...chosen, health] });
  });
  find("#tiles").append(tile);
  if (health !== "Deleted") find("#shares").append(share);
  return { health, tile, count, share };
});

fields.q.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => go({ q: fields.q.value ? [fields.q.value] : [] }, { replace: true }), TYPING_MS);
});
for (const name of Object.keys(CHOICES)) {
  fields[name].addEventListener("change", () => go({ [name]: fields[name].selectedIndex ? [fields[name].value] : [] }));
}
for (const flag of FLAGS) {
  fields[flag].addEventListener("click", () => go({ [flag]: parameters().has(flag) ? [] : ["true"] }));
}
find("#clear").addEventListener("click", () => go(NO_FILTERS));
find("#filters").addEventListener("submit", (event) => event.preventDefault());
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, select, dialog")) {
    event.preventDefault();
    fields.q.focus();
  }
});

export function showFilters() {
  const chosen = parameters();
  if (fields.q.value !== (chosen.get("q") ?? "")) fields.q.value = chosen.get("q") ?? "";
  for (const { health, tile } of parts) tile.setAttribute("aria-pressed", chosen.getAll("health").includes(health));
  for (const flag of FLAGS) fields[flag].setAttribute("aria-pressed", chosen.get(flag) === "true");
  find("#clear").hidden = !filters().length;
}

export function showSummary(summary) {
  for (const { health, tile, count, share } of parts) {
    const roots = summary.health[health];
    count.textContent = number(roots);
    tile.classList.toggle("none", !roots);
    share.hidden = !roots;
    share.style.flexGrow = roots;
  }
  for (const flag of FLAGS) fields[flag].lastElementChild.textContent = number(summary[flag]);
  for (const [name, plural] of Object.entries(CHOICES)) offer(name, plural, summary[plural]);
  const unwell = summary.health.Failed + summary.health.Degraded;
  document.title = unwell ? `(${number(unwell)}) statusflow` : "statusflow";
}

function offer(name, plural, known) {
  const chosen = parameters().get(name);
  const values = chosen === null || known.includes(chosen) ? known : [chosen, ...known];
  // New options would close a menu that is open.
  const state = JSON.stringify([chosen, values]);
  if (offered[name] === state) return;
  offered[name] = state;
  const options = values.map((value) => element("option", { value }, value || "(cluster-scoped)"));
  fields[name].replaceChildren(element("option", {}, `All ${plural}`), ...options);
  fields[name].selectedIndex = values.indexOf(chosen) + 1;
  fields[name].hidden = name === "cluster" && chosen === null && values.length < 2;
}
