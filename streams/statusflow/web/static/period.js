// The range of time that the timeline and the report cover.

import { go, linkTo, parameters } from "./address.js";
import { localText, now, zone } from "./clock.js";
import { element, find } from "./elements.js";

const HOUR = 3_600_000;
const PRESETS = {
  "1h": HOUR,
  "8h": 8 * HOUR,
  "24h": 24 * HOUR,
  "7d": 168 * HOUR,
  "30d": 720 * HOUR,
  "90d": 2160 * HOUR,
};

const form = find("#period");
let shown = null;

find("#presets").append(
  ...Object.keys(PRESETS).map((since) =>
    linkTo({ since: [since], until: [] }, element("a", { class: "choice" }, since)),
  ),
);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = (name) => (form.elements[name].value ? [new Date(form.elements[name].value).toISOString()] : []);
  go({ since: typed("since"), until: typed("until") });
});

// As parameters of a request. `usual` is the preset for an address that names none.
export function period(usual) {
  return [
    ["since", parameters().get("since") ?? usual],
    ["until", parameters().get("until") ?? "now"],
  ];
}

// Gives where the range begins, in milliseconds; NaN if only the server can tell.
export function showPeriod(usual) {
  const { since, until } = Object.fromEntries(period(usual));
  const timeOf = (text) => (text in PRESETS ? now() - PRESETS[text] : /^\d{4}-/.test(text) ? Date.parse(text) : NaN);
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
