// The range of time that a view of the past covers.

import { go, linkTo, parameters, view } from "./address.js";
import { localText, now, zone } from "./clock.js";
import { element, find } from "./elements.js";

const PRESETS = ["1h", "8h", "24h", "7d", "30d", "90d"];
const UNITS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

const form = find("#period");
let shown = null;

find("#presets").append(
  ...PRESETS.map((since) =>
    linkTo({ since: [since], until: [], at: [] }, element("a", { class: "choice" }, since)),
  ),
);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = (name) => (form.elements[name].value ? [new Date(form.elements[name].value).toISOString()] : []);
  go({ since: typed("since"), until: typed("until"), at: [] });
});

// As parameters of a request. `usual` is the preset for an address that names none, or null for the whole history.
// The changes can also be looked at as of a moment, which then ends their range.
export function period(usual) {
  const since = parameters().get("since") ?? usual;
  const picked = view() === "changes" && parameters().get("at");
  return [...(since ? [["since", since]] : []), ["until", picked || (parameters().get("until") ?? "now")]];
}

function timeOf(text) {
  const [, count, unit] = /^(\d+)([smhd])$/.exec(text) ?? [];
  if (unit) return now() - count * UNITS[unit];
  return /^\d{4}-/.test(text) ? Date.parse(text) : NaN;
}

// In milliseconds. It is NaN if only the server can tell.
export function periodEnd() {
  const { until } = Object.fromEntries(period(null));
  return until === "now" ? now() : timeOf(until);
}

// Gives where the range begins, in milliseconds; NaN if only the server can tell.
export function showPeriod(usual) {
  const { since, until } = Object.fromEntries(period(usual));
  for (const preset of find("#presets").children) {
    preset.ariaCurrent = preset.textContent === since && until === "now" ? "true" : null;
  }
  // A time that is being typed must not be overwritten.
  if (shown !== `${since} ${until}`) {
    for (const [name, text] of Object.entries({ since, until })) {
      form.elements[name].value = Number.isNaN(timeOf(text)) ? "" : localText(timeOf(text));
    }
  }
  shown = `${since} ${until}`;
  find("#zone").textContent = `Times are in ${zone()}`;
  return timeOf(since);
}
