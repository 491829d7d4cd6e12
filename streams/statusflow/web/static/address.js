// What the page shows is in its address, so any view can be shared, and Back works.

import { Refusal } from "./api.js";

const FILTERS =
  "q cluster group kind namespace name uid health status label node fault reason stuck flapping crashed".split(" ");
const VIEWS = ["fleet", "incidents", "timeline", "report", "changes"];

export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, []]));

export const parameters = () => new URLSearchParams(location.search);
export const filters = () => [...parameters()].filter(([name]) => FILTERS.includes(name));
export const showsAll = () => parameters().get("all") === "true";
export const openRoot = () => parameters().get("root");
export const openIncident = () => parameters().get("incident");
export const view = () =>
  openIncident() ? "story" : (VIEWS.find((name) => name === parameters().get("view")) ?? "fleet");
export const pageNumber = () => Math.max(1, Number.parseInt(parameters().get("page"), 10) || 1);
// The filters as the server is asked for them.
export const query = () => (showsAll() ? filters() : [...filters(), ["overview", true]]);

// The moment of the past that is looked at, in milliseconds. Null for now.
export function pickedMoment() {
  const typed = parameters().get("at");
  if (typed === null) return null;
  // A + that was not encoded arrives as a space.
  const time = Date.parse(typed.replace(/(T\S+) (\d\d:\d\d)$/, "$1+$2"));
  if (!/^\d{4}-/.test(typed) || Number.isNaN(time)) throw new Refusal(400, "at: write a time as 2026-03-02T09:15:00Z");
  return time;
}

// That moment under the name of a parameter, or nothing.
export const asOf = (name) => (pickedMoment() === null ? [] : [[name, new Date(pickedMoment()).toISOString()]]);

// The present address with these parameters replaced, each by a list of values.
export function addressWith(changes) {
  const changed = parameters();
  if (Object.keys(changes).some((name) => name !== "root")) changed.delete("page");
  for (const [name, values] of Object.entries(changes)) {
    changed.delete(name);
    for (const value of values) changed.append(name, value);
  }
  return changed.size ? `?${changed}` : location.pathname;
}

export function go(changes, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", addressWith(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

// Makes an <a> lead to the address with these changes, without loading the page again.
export function linkTo(changes, link) {
  link.dataset.to = JSON.stringify(changes);
  link.href = addressWith(changes);
  return link;
}

export function renewLinks() {
  for (const link of document.querySelectorAll("a[data-to]")) link.href = addressWith(JSON.parse(link.dataset.to));
}

addEventListener("click", (event) => {
  const changes = event.target.closest("a")?.dataset.to;
  if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(JSON.parse(changes));
});
