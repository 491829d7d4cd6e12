// One root: its causes and its timeline.

import { NO_FILTERS, addressWith, go, openRoot } from "./address.js";
import { age, duration, moment, now } from "./clock.js";
import { badge, element, find, flags, number } from "./elements.js";
import { causesTotal, culpritOf, editsOf, healthSince, isUnwell, messageOf, ownWord } from "./words.js";

const dialog = find("#root");
const article = dialog.querySelector("article");
let shown = null;

find("#close").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("close", () => !dialog.open && openRoot() && go({ root: [] }));

export function closeRoot() {
  shown = null;
  dialog.close();
}

// `root` is null if the server does not know it.
export function showRoot(root) {
  const state = root ? `${root.id} ${root.first_seen} ${root.version}` : "unknown";
  if (state !== shown) article.replaceChildren(...(root ? describe(root) : unknown()).filter(Boolean));
  if (shown === null) dialog.showModal();
  shown = state;
}

function unknown() {
  const why = "There is no such root. One that was deleted is forgotten after the retention.";
  return [element("h2", { id: "root-name" }, "Not found"), element("p", {}, why)];
}

function describe(root) {
  const { resource } = root;
  const message = messageOf(root);
  const repeated = root.causes.some((cause) => cause.message === message);
  const unlisted = causesTotal(root) - root.causes.length;
  return [
    element("small", {}, resource.kind),
    element("h2", { id: "root-name" }, resource.name),
    element(
      "p",
      { class: "state" },
      badge(root.health),
      element("span", {}, "for ", age(healthSince(root), 2)),
      flags(root),
    ),
    facts([
      ["Status", ownWord(root)],
      ["Reason", root.reason],
      ["Part of", resource.part_of && linkToTop(resource)],
      ["Chain", chainOf(root)],
      ["Last change", root.last_change && lastChange(root)],
    ]),
    message && !repeated && element("p", { class: "message" }, message),
    root.causes.length && section("Causes", element("ul", { class: "causes" }, root.causes.map(causeOf))),
    unlisted > 0 && element("p", {}, `And ${number(unlisted)} more.`),
    root.truncated && element("p", {}, "This root has more children than are kept, so causes may be missing."),
    section("Timeline", ...timeline(root.history)),
    Object.keys(root.details).length && section("Details", facts(flatten(root.details))),
    section(
      "Resource",
      facts([
        ["Cluster", resource.cluster],
        ["Namespace", resource.namespace],
        ["API group", resource.group],
        ["Owner", resource.owner && `${resource.owner.kind} ${resource.owner.name}`],
        ["Labels", Object.entries(resource.labels).map((label) => label.join("=")).join("\n")],
        ["Generation", generationOf(root)],
        ["GPUs", root.gpus && number(root.gpus)],
        ["Created", resource.created && moment(resource.created)],
        ["First seen", moment(root.first_seen)],
        ["UID", resource.uid],
      ]),
    ),
  ];
}

const section = (title, ...content) => element("section", {}, element("h3", {}, title), content);

function linkToTop({ cluster, part_of: top }) {
  const href = addressWith({ ...NO_FILTERS, root: [], cluster: [cluster], uid: [top.uid] });
  return element("a", { href, class: "link" }, `${top.kind} ${top.name}`);
}

function chainOf({ resource, chain, causes }) {
  if (!chain?.length) return "";
  const links = [resource, ...chain, ...causes.slice(0, 1)].map(({ kind, name }) => `${kind} ${name}`);
  return [...new Set(links)].join("\n› ");
}

function lastChange(root) {
  const { time, changes } = root.last_change;
  const before = Date.parse(healthSince(root)) - Date.parse(time);
  const when = isUnwell(root) && before >= 0 ? `${duration(before)} before it was ${root.health}` : moment(time);
  return `${editsOf(changes)}\n${when}`;
}

function generationOf({ generation, observed_generation: observed }) {
  if (!generation) return "";
  const behind = (observed ?? generation) < generation;
  return behind ? `${generation}, but its controller has seen only ${observed}` : String(generation);
}

function causeOf(cause) {
  const where = [
    `${cause.kind} ${cause.name}`,
    cause.container && `container ${cause.container}`,
    cause.node && `on Node ${cause.node}`,
    cause.time && moment(cause.time),
  ].filter(Boolean).join(", ");
  const message = cause.message && element("p", { class: "message" }, cause.message);
  return element("li", {}, element("b", {}, cause.reason), element("small", {}, where), message);
}

// A bar with each stay to scale, and the same as a list, newest first. A crash is listed, but ends no stay.
function timeline(history) {
  const entries = history.map((change, index) => {
    const next = history.slice(index + 1).find((later) => !later.crash);
    return { ...change, ended: Boolean(next), length: (next ? Date.parse(next.time) : now()) - Date.parse(change.time) };
  });
  // Where crashes have pushed the change before them out of the history, the oldest stands for it.
  const stays = entries.filter((entry, index) => !entry.crash || index === 0);
  const whole = stays.reduce((sum, stay) => sum + stay.length, 0);
  const shares = stays.map((stay) => {
    const share = element("i", { "data-health": stay.health, title: `${stay.health}, ${duration(stay.length)}` });
    share.style.flexGrow = whole > 0 ? (1000 * Math.max(stay.length, 0)) / whole : 1;
    return share;
  });
  const items = entries.toReversed().map(entryOf);
  return [element("div", { class: "bar", "aria-hidden": true }, shares), element("ol", { class: "timeline" }, items)];
}

function entryOf(entry) {
  const { cause, crash } = entry;
  const length = entry.ended ? duration(entry.length) : [age(entry.time, 2), " so far"];
  const state = [element("b", {}, entry.health), ownWord(entry) && ` (${entry.status})`];
  const why = cause ? `${cause.reason}: ${culpritOf(cause)}` : entry.reason;
  return element(
    "li",
    crash ? { class: "crash" } : { "data-health": entry.health },
    element("span", {}, crash ? "Container crashed" : state),
    element("span", { class: "length" }, !crash && length),
    element("small", {}, [moment(entry.time), why].filter(Boolean).join(" · ")),
  );
}

function flatten(value, path = []) {
  const nested = (item) => item !== null && typeof item === "object";
  if (!nested(value)) return [[path.join("."), value === null ? "" : String(value)]];
  if (Array.isArray(value) && !value.some(nested)) return [[path.join("."), value.join(", ")]];
  return Object.entries(value).flatMap(([name, item]) => flatten(item, [...path, name]));
}

function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element("dl", {}, given.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}
