// The header: whether the page is live, and how old each cluster's data is.

import { age, duration, now } from "./clock.js";
import { element, fill, find, printable } from "./elements.js";

const MOST_WARNINGS = 3;

let staleClusters = new Set();

export const isStale = (cluster) => staleClusters.has(cluster);

export function showConnection(state, label, notice = "") {
  const connection = find("#connection");
  if (connection.textContent !== label) connection.textContent = label;
  document.body.dataset.state = connection.dataset.state = state;
  for (const shown of document.querySelectorAll("[data-trouble]")) {
    if (shown.textContent !== printable(notice)) shown.textContent = printable(notice);
    shown.hidden = !notice;
  }
}

export function showFreshness({ stale, clusters }) {
  const doubtful = clusters.filter(({ warning }) => stale || warning);
  staleClusters = new Set(doubtful.map(({ cluster }) => cluster));
  fill(find("#ages"), [...new Set([...doubtful, ...clusters])], ({ cluster }) => cluster, ageOf);
  if (stale) showConnection("down", "Stale", `What you see may be out of date: ${stale}.`);
  else if (doubtful.length)
    showConnection(doubtful.length < clusters.length ? "partly" : "down", "Stale", warn(doubtful));
  else if (clusters.length) showConnection("live", "Live");
  else showConnection("waiting", "No data yet");
}

function ageOf({ cluster, heard, warning }) {
  const attributes = isStale(cluster) ? { class: "stale", title: warning ?? "" } : {};
  return element("li", attributes, `${cluster}: `, heard ? [age(heard, 1, { untilNow: true }), " old"] : "age unknown");
}

function warn(clusters) {
  const told = clusters.slice(0, MOST_WARNINGS).map(({ cluster, heard, warning }) => {
    const old = heard ? `is ${duration(now() - Date.parse(heard), 1)} old` : "may be out of date";
    return `The data of ${cluster} ${old}: ${warning}.`;
  });
  const more = clusters.length - told.length;
  return [...told, ...(more ? [`Other clusters with stale data: ${more}.`] : [])].join(" ");
}
