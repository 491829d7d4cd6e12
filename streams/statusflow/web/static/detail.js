// One root: its causes and its timeline.

import { go, openRoot } from "./address.js";
import { age, duration, moment, now } from "./clock.js";
import { badge, element, find, flags } from "./elements.js";
import { messageOf, ownWord } from "./words.js";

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
  return [
    element("small", {}, resource.kind),
    element("h2", { id: "root-name" }, resource.name),
    element(
      "p",
      { class: "state" },
      badge(root.health),
      element("span", {}, "for ", age(root.since, 2)),
      flags(root),
    ),
    facts([["Status", ownWord(root)], ["Reason", root.reason]]),
    message && !repeated && element("p", { class: "message" }, message),
    root.causes.length && section("Causes", element("ul", { class: "causes" }, root.causes.map(causeOf))),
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
        ["Created", resource.created && moment(resource.created)],
        ["First seen", moment(root.first_seen)],
        ["UID", resource.uid],
      ]),
    ),
  ];
}

const section = (title, ...content) => element("section", {}, element("h3", {}, title), content);

function causeOf(cause) {
  const where = `${cause.kind} ${cause.name}${cause.container ? `, container ${cause.container}` : ""}`;
  const message = cause.message && element("p", { class: "message" }, cause.message);
  return element("li", {}, element("b", {}, cause.reason), element("small", {}, where), message);
}

// A bar with each stay to scale, and the same as a list, newest first.
function timeline(history) {
  const stays = history.map((change, index) => {
    const next = history[index + 1];
    return { ...change, ended: Boolean(next), length: (next ? Date.parse(next.time) : now()) - Date.parse(change.time) };
  });
  const whole = stays.reduce((sum, stay) => sum + stay.length, 0);
  const shares = stays.map((stay) => {
    const share = element("i", { "data-health": stay.health, title: `${stay.health}, ${duration(stay.length)}` });
    share.style.flexGrow = whole > 0 ? (1000 * Math.max(stay.length, 0)) / whole : 1;
    return share;
  });
  const items = stays.toReversed().map((stay) =>
    element(
      "li",
      { "data-health": stay.health },
      element("span", {}, element("b", {}, stay.health), ownWord(stay) && ` (${stay.status})`),
      element("span", { class: "length" }, stay.ended ? duration(stay.length) : [age(stay.time, 2), " so far"]),
      element("small", {}, [moment(stay.time), stay.reason].filter(Boolean).join(" · ")),
    ),
  );
  return [element("div", { class: "bar", "aria-hidden": true }, shares), element("ol", { class: "timeline" }, items)];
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
