// The open incidents. A shared cause is one entry, which opens to its workloads.

import { asOf, filters, linkTo } from "./address.js";
import { get } from "./api.js";
import { age } from "./clock.js";
import { badge, element, fill, find, flags, keyed, number } from "./elements.js";
import { placeOf } from "./words.js";

const FEW = 4;
const MANY = 500;

const more = find("#incidents > button");
let showsMany = false;

more.addEventListener("click", () => {
  showsMany = !showsMany;
  dispatchEvent(new PopStateEvent("popstate"));
});

export async function loadIncidents(signal) {
  const { items, total } = await get(
    "incidents",
    [...filters(), ...asOf("at"), ["limit", showsMany ? MANY : FEW]],
    signal,
  );
  return () => {
    const count = total === 1 ? "1 incident" : `${total ? number(total) : "No"} incidents`;
    find("#incidents-title").textContent = filters().length ? `${count} among the roots that fit` : count;
    fill(find("#incidents ol"), items, ({ id }) => id, itemOf);
    more.hidden = total <= FEW;
    more.textContent = showsMany ? "Show fewer" : `Show ${number(Math.min(total, MANY) - FEW)} more`;
  };
}

function itemOf(incident) {
  const [first] = incident.roots;
  const isQuiet = incident.expired || incident.silenced_until || incident.severity === "info";
  const attributes = { "data-severity": isQuiet ? "over" : incident.severity };
  const isBlindSpot = first.resource.group === "statusflow.io";
  const isShared = incident.cause && !isBlindSpot;
  const heading = [
    element("b", { class: "name" }, incident.title),
    element("span", { class: "for" }, first.words.began_unseen && ">", age(incident.since)),
    element("small", { class: "detail" }, [...notesOf(incident), ...(isShared ? [] : whyLines(first))].join(" · ")),
  ];
  if (isBlindSpot) return element("li", attributes, element("div", { class: "entry" }, heading));
  const story = linkTo({ incident: [incident.id], root: [] }, element("a", { class: "link story" }, "Story"));
  if (!isShared)
    return element("li", attributes, linkTo({ root: [first.id] }, element("a", { class: "entry" }, heading)), story);

  const summary = element("summary", { class: "entry" }, heading);
  const workloads = incident.roots.map((root) => keyed(root.id, workloadOf(root)));
  return element("li", attributes, element("details", {}, summary, element("ul", {}, workloads)), story);
}

const teamsOf = ({ teams }) => (teams.length ? `${teams.length > 1 ? "Teams" : "Team"} ${teams.join(", ")}` : "");

function notesOf(incident) {
  const silence = incident.silenced_until && `Silenced until ${new Date(incident.silenced_until).toLocaleString()}`;
  const problem = incident.roots.find((root) => root.resource.muting?.problem)?.resource.muting.problem;
  const titleNamesTeam = incident.cause && incident.teams.length === 1;
  return [silence, problem, !titleNamesTeam && teamsOf(incident)].filter(Boolean);
}

const whyLines = ({ words }) => [words.why, words.suspect && `Change: ${words.suspect}`].filter(Boolean);

function workloadOf(root) {
  const name = linkTo({ root: [root.id] }, element("a", { class: "name" }, root.resource.name));
  const place = element("small", {}, placeOf(root.resource), root.words.team && ` · team ${root.words.team}`);
  if (root.ended) return element("li", {}, element("small", {}, "Over"), name, place);
  return element("li", {}, badge(root.health), name, place, flags(root));
}
