// One incident, from the change before it to the recovery. The server words it, as it does for the CLI.

import { linkTo, openIncident } from "./address.js";
import { download, get, nullIfUnknown } from "./api.js";
import { duration, moment } from "./clock.js";
import { gapText } from "./coverage.js";
import { element, facts, find, keyed, number } from "./elements.js";
import { redraw } from "./redraw.js";
import { hours } from "./words.js";

const HEADINGS = ["Workload", "Team", "Since", "For", "Outcome", "GPU-hours lost", "First cause"];

const article = find("#story article");
const save = find("#story button");

const path = () => `incidents/${encodeURIComponent(openIncident())}`;

save.addEventListener("click", () => download(path(), [["format", "markdown"]]));

export async function loadStory(signal) {
  const story = await get(path(), [], signal).catch(nullIfUnknown);
  return () => {
    redraw(article, story ? describe(story) : unknown());
    save.hidden = !story;
  };
}

const unknown = () => [
  element("h2", {}, "Not found"),
  element("p", {}, "This server's history has no such incident. It may have expired."),
];

function describe({ incident, facts: told, timeline, workloads, gaps }) {
  const times = [
    ["Began", moment(incident.since)],
    ["Ended", incident.ended && moment(incident.ended)],
  ];
  const some = incident.total > workloads.length && `: the first ${workloads.length} of ${number(incident.total)}`;
  const headings = HEADINGS.map((text) => element("th", {}, text));
  return [
    element("h2", { class: "name" }, incident.title),
    facts([...times, ...Object.entries(told), ["ID", incident.id]]),
    ...gaps.map((gap) => element("p", { class: "missing" }, gapText(gap))),
    element("h3", {}, "Timeline"),
    element("ol", { class: "past" }, timeline.map(lineOf)),
    element("h3", {}, "Who was hit", some),
    element(
      "div",
      { class: "figures", tabindex: 0, role: "region", "aria-label": "Who was hit" },
      element(
        "table",
        {},
        element("thead", {}, element("tr", {}, headings)),
        element("tbody", {}, workloads.map(rowOf)),
      ),
    ),
  ];
}

const toRoot = (root, text) => (root ? linkTo({ root: [root] }, element("a", {}, text)) : element("span", {}, text));

function lineOf({ time, step, text, root }) {
  const when = element("small", {}, `${moment(time)} · ${step}`);
  return keyed(`${time} ${step} ${root}`, element("li", { "data-step": step }, toRoot(root, text), when));
}

function rowOf({ root, title, team, since, ended, outcome, reason, gpu_hours_lost: lost }) {
  const lasted = ended && duration(Date.parse(ended) - Date.parse(since));
  const cells = [team, moment(since), lasted, outcome, lost !== null && hours(lost), reason];
  return element(
    "tr",
    { "data-key": root ?? title },
    element("th", { scope: "row", class: "name" }, toRoot(root, title)),
    cells.map((text) => element("td", {}, text || "–")),
  );
}
