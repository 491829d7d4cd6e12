// What failures cost, as charts and as a table.

import { filters, go, linkTo, parameters, showsAll } from "./address.js";
import { download, get } from "./api.js";
import { duration, moment } from "./clock.js";
import { showCoverage } from "./coverage.js";
import { element, find, number } from "./elements.js";
import { period, showPeriod } from "./period.js";
import { redraw } from "./redraw.js";
import { hours } from "./words.js";

const USUAL_RANGE = "7d";
const GROUPS = ["team", "namespace", "kind", "cluster", "name", "node", "cause"];
const MOST_BARS = 10;
const MOST_ROWS = 200;
const BY_FAULT = { own: "The workload's own", infrastructure: "The infrastructure's" };

const percent = (share) => `${(Math.floor(share * 10_000 + 1e-6) / 100).toFixed(2)}%`; // nearly all is not 100%
const seconds = (value) => duration(value * 1000);
const COLUMNS = [
  ["Roots", "roots", number],
  ["Healthy", "healthy_share", percent],
  ["Available", "available_share", percent],
  ["Incidents", "incidents", number],
  ["Own", "own_failures", number],
  ["Infrastructure", "infrastructure_failures", number],
  ["Median recovery", "median_seconds_to_recover", seconds],
  ["Median queue", "median_seconds_in_queue", seconds],
  ["Median to ready", "median_seconds_to_ready", seconds],
  ["GPU-hours", "gpu_hours", hours],
  ["GPU-hours lost", "gpu_hours_lost", hours],
];

const grouping = () => parameters().get("by") ?? GROUPS[0];
const form = find("#grouping");

find("#groups").append(
  ...GROUPS.map((by) => linkTo({ by: [by] }, element("a", { class: "choice", "data-by": by }, `By ${by}`))),
);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  go({ by: [`label:${form.elements.label.value.trim()}`] });
});

find("#save-report").addEventListener("click", () => download("report", [...asked(), ["format", "csv"]]));

const asked = () => [...filters(), ...period(USUAL_RANGE), ["by", grouping()], ["parts", showsAll()]];

export async function loadReport(signal) {
  const { keys, rows, coverage, previous } = await get("report", asked(), signal);
  return ({ summary, isNew }) => {
    showCoverage(coverage, showPeriod(USUAL_RANGE));
    for (const link of find("#groups").children) link.ariaCurrent = link.dataset.by === grouping() ? "true" : null;
    if (isNew) form.elements.label.value = GROUPS.includes(grouping()) ? "" : grouping().replace(/^label:/, "");
    const telling = keys.filter((key, index) => !index || key !== "cluster" || summary.clusters.length > 1);
    const named = rows.map((row) => ({ group: nameOf(row, telling), row }));
    redraw(find("#charts"), rows.length ? chartsOf(named) : []);
    redraw(find("#report table"), tableOf(named, keys[0], previous));
    find("#compared").textContent = rows.length ? comparison(previous) : "";
    find("#report .figures").hidden = !rows.length;
    find("#report > .empty").hidden = rows.length > 0;
  };
}

function comparison(previous) {
  if (!previous) return "The history does not hold the whole period before this one, so nothing is compared.";
  const gaps = previous.gaps.length ? " The history has gaps in that period." : "";
  return `Below each figure of the table is that of the period before, from ${moment(previous.since)}.${gaps}`;
}

const nameOf = (row, keys) =>
  keys
    .map((key) => row[key])
    .filter(Boolean)
    .join(" · ") || "(none)";

function chartsOf(named) {
  const bars = (partsOf) => named.map(({ group, row }) => ({ name: group, parts: partsOf(row) }));
  const hasShares = named.some(({ row }) => row.healthy_share !== null);
  return [
    chart(
      "GPU-hours lost",
      { failed: "By runs that failed", degraded: "While Degraded, besides" },
      hours,
      bars((row) => {
        return { failed: row.gpu_hours_failed, degraded: row.gpu_hours_lost - row.gpu_hours_failed };
      }),
    ),
    chart(
      "Incidents",
      BY_FAULT,
      number,
      bars((row) => ({ own: row.own_failures, infrastructure: row.infrastructure_failures })),
    ),
    hasShares &&
      chart(
        "Time not healthy",
        { unwell: "Of the observed time" },
        (share) => `${(100 * share).toFixed(2)}%`,
        bars((row) => {
          return { unwell: 1 - (row.healthy_share ?? 1) };
        }),
      ),
    grouping() !== "cause" && chart("First causes, summed over the rows", BY_FAULT, number, causesOf(named)),
  ].filter(Boolean);
}

function causesOf(named) {
  const causes = new Map();
  for (const { row } of named) {
    for (const fault of Object.keys(BY_FAULT)) {
      for (const [cause, count] of Object.entries(row.failures[fault])) {
        if (!causes.has(cause)) causes.set(cause, { own: 0, infrastructure: 0 });
        causes.get(cause)[fault] += count;
      }
    }
  }
  return [...causes].map(([name, parts]) => ({ name, parts }));
}

// Stacked bars, the longest first. Each bar's `parts` has a value for each key of `series`.
function chart(title, series, format, bars) {
  const ranked = bars
    .map((bar) => ({ ...bar, sum: Object.values(bar.parts).reduce((sum, part) => sum + part, 0) }))
    .filter(({ sum }) => sum > 0)
    .sort((one, other) => other.sum - one.sum);
  const rows = ranked.slice(0, MOST_BARS).map(({ name, parts, sum }) => {
    const pieces = Object.entries(parts)
      .filter(([, value]) => value > 0)
      .map(([key, value]) => {
        const piece = element("i", { "data-series": key, title: `${series[key]}: ${format(value)}` });
        piece.style.width = `${(100 * value) / ranked[0].sum}%`;
        return piece;
      });
    return element(
      "li",
      {},
      element("span", { class: "name" }, name),
      element("div", {}, pieces),
      element("b", {}, format(sum)),
    );
  });
  const legend = Object.entries(series).map(([key, text]) => element("li", { "data-series": key }, text));
  return element(
    "figure",
    { class: "card chart" },
    element("figcaption", {}, element("h2", {}, title), element("ul", { class: "legend" }, legend)),
    rows.length ? element("ol", {}, rows) : element("small", {}, "None in this range."),
    ranked.length > MOST_BARS && element("small", {}, `And ${number(ranked.length - MOST_BARS)} more.`),
  );
}

function tableOf(named, key, compares) {
  const columns = COLUMNS.filter(([, field]) => named.some(({ row }) => row[field] !== null));
  const headings = [key, ...columns.map(([heading]) => heading)].map((text) => element("th", {}, text));
  const rows = named.slice(0, MOST_ROWS).map(({ group, row }) => {
    const cells = columns.map(([, field, format]) => {
      const text = (figures) => ((figures?.[field] ?? null) === null ? "–" : format(figures[field]));
      return element("td", {}, text(row), compares && element("small", { class: "line" }, `was ${text(row.previous)}`));
    });
    return element("tr", {}, element("th", { scope: "row", class: "name" }, group), cells);
  });
  const rest = `The first ${MOST_ROWS} of ${number(named.length)}. \`statusflow report\` gives all.`;
  return [
    ...(named.length > MOST_ROWS ? [element("caption", {}, rest)] : []),
    element("thead", {}, element("tr", {}, headings)),
    element("tbody", {}, rows),
  ];
}
