// The incidents of a range. Each leads to its story.

import { filters, linkTo } from "./address.js";
import { get } from "./api.js";
import { duration, moment } from "./clock.js";
import { showCoverage } from "./coverage.js";
import { element, fill, find } from "./elements.js";
import { pagerOf, paging } from "./pager.js";
import { period, showPeriod } from "./period.js";
import { hours } from "./words.js";

const USUAL_RANGE = "24h";

const list = find("#past-incidents ol");
const showPager = pagerOf(find("#past-incidents"), list);

export async function loadPastIncidents(signal) {
  const asked = [...filters(), ...period(USUAL_RANGE), ...paging()];
  const { items, total, coverage } = await get("history/incidents", asked, signal);
  return () => {
    showCoverage(coverage, showPeriod(USUAL_RANGE));
    fill(list, items, ({ id }) => id, itemOf);
    showPager(total);
  };
}

function itemOf(incident) {
  const { since, ended, teams, gpu_hours_lost: lost } = incident;
  const notes = [
    moment(since),
    incident.severity,
    teams.join(", "),
    !incident.cause && incident.roots[0].words.why,
    lost > 0 && `${hours(lost)} GPU-hours lost`,
  ];
  const lasted = ended && Date.parse(ended) - Date.parse(since);
  const entry = element(
    "a",
    { class: "entry" },
    element("b", { class: "name" }, incident.title),
    element("span", { class: "for" }, ended ? lasted && duration(lasted) : "open"),
    element("small", { class: "detail" }, notes.filter(Boolean).join(" · ")),
  );
  return element("li", { "data-severity": incident.severity }, linkTo({ incident: [incident.id] }, entry));
}
