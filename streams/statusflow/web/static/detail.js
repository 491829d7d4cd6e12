// One root: its causes, its chain and its past.

import { NO_FILTERS, asOf, go, linkTo, openRoot } from "./address.js";
import { get, nullIfUnknown } from "./api.js";
import { age, moment } from "./clock.js";
import { badge, element, facts, find, flags, number } from "./elements.js";
import { EventLog } from "./events.js";
import { loadQueue } from "./queue.js";
import { redraw } from "./redraw.js";
import { linkToNamesake, loadNamesakes, loadWorkloads, workloadsOf } from "./related.js";
import { pastOf } from "./root-past.js";
import { healthSince } from "./words.js";

const dialog = find("#root");
const article = dialog.querySelector("article");
const log = new EventLog();
let shown = null; // the id of the root
let pressed = null;

find("#close").addEventListener("click", () => dialog.close());
article.addEventListener("click", (event) => event.target.closest("#older") && log.wantOlder());
// A selection that is dragged out onto the backdrop ends in a click on it, too.
dialog.addEventListener("pointerdown", (event) => (pressed = event.target));
dialog.addEventListener("pointerup", (event) => (pressed = event.target === pressed ? pressed : null));
dialog.addEventListener("click", () => pressed === dialog && dialog.close());
dialog.addEventListener("close", () => !dialog.open && shown !== null && openRoot() && go({ root: [] }));

export function closeRoot() {
  shown = null;
  dialog.close();
}

export async function loadRoot(signal) {
  const id = openRoot();
  const recordAt = (at) => get(`roots/${encodeURIComponent(id)}`, at, signal).catch(nullIfUnknown);
  // The history still has a root that the workers have forgotten.
  const current = await recordAt(asOf("at"));
  const root = current ?? (asOf("at").length ? null : await recordAt([["at", "now"]]));
  const loadPast = () => log.load([["root", id], ...asOf("until")], signal);
  const loadMore = () => [loadPast(), loadWorkloads(root, signal), loadNamesakes(root, signal), loadQueue(id, signal)];
  const more = root && (await Promise.all(loadMore()));
  return () => {
    if (id !== shown) article.replaceChildren();
    redraw(article, root ? describe(root, ...more) : unknown());
    if (shown === null) dialog.showModal();
    if (id !== shown) {
      dialog.scrollTo(0, 0);
      find("#close").focus();
    }
    shown = id;
  };
}

function unknown() {
  const why = asOf("at").length
    ? "No such root is known at this moment."
    : "There is no such root, and none in the history.";
  return [element("h2", { id: "root-name" }, "Not found"), element("p", {}, why)];
}

function describe(root, past, workloads, { earlier, later }, queue) {
  const { resource, words } = root;
  const unlisted = Math.max(0, (root.causes_total ?? 0) - root.causes.length);
  const causes = root.causes.map((cause, index) => causeOf(cause, words.places[index]));
  return [
    element(
      "small",
      { id: "root-place" },
      `${resource.kind} in `,
      resource.namespace && `namespace ${resource.namespace}, `,
      `cluster ${resource.cluster}`,
      asOf("at").map(([, at]) => `, as it was at ${moment(at)}`),
    ),
    element("h2", { id: "root-name" }, resource.name),
    element(
      "p",
      { class: "state" },
      badge(root.health),
      element("span", {}, words.began_unseen ? "for at least " : "for ", age(healthSince(root), 2)),
      flags(root),
    ),
    facts([
      ["Status", words.status],
      ["It says", words.says && element("span", { class: "message" }, words.says)],
      ["Crash", words.crash && `${words.crash}\n${moment(root.recent_crash.time)}`],
      ["Part of", resource.part_of && linkToTop(resource)],
      ["Change", words.change],
      ["Last change", words.other_change && `${words.other_change}\n${moment(root.last_change.time)}`],
      ["Replaces", earlier && linkToNamesake(earlier)],
      ["Replaced by", later && linkToNamesake(later)],
    ]),
    queue,
    workloads && section("Workloads with a cause on it", ...workloadsOf(resource, workloads)),
    causes.length && section("Chain", chainOf(root)),
    causes.length &&
      section(
        unlisted ? `Causes: the first ${causes.length} of ${number(root.causes_total)}` : "Causes",
        element("ul", { class: "causes" }, causes),
      ),
    unlisted > 0 && element("p", {}, `And ${number(unlisted)} more.`),
    root.truncated && element("p", {}, "This root has more children than are kept, so causes may be missing."),
    section("Past", ...pastOf(root, past), past.next && element("button", { id: "older", class: "plain" }, "Older")),
    Object.keys(root.details).length && section("Details", facts(flatten(root.details))),
    section(
      "Resource",
      facts([
        ["Cluster", resource.cluster],
        ["Namespace", resource.namespace],
        ["API group", resource.group],
        ["Owner", resource.owner && `${resource.owner.kind} ${resource.owner.name}`],
        [
          "Labels",
          Object.entries(resource.labels)
            .map((label) => label.join("="))
            .join("\n"),
        ],
        ["Generation", words.generation],
        ["GPUs", root.gpus && number(root.gpus)],
        ["Created", resource.created && moment(resource.created)],
        ["First seen", moment(root.first_seen)],
        ["UID", resource.uid],
      ]),
    ),
  ];
}

const section = (title, ...content) =>
  element("section", { "data-key": title.split(":")[0] }, element("h3", {}, title), content);

function linkToTop({ cluster, part_of: top }) {
  const changes = { ...NO_FILTERS, view: [], incident: [], root: [], cluster: [cluster], uid: [top.uid] };
  return linkTo(changes, element("a", { class: "link" }, `${top.kind} ${top.name}`));
}

// From the root down to its first cause, each link within the one that owns it.
function chainOf({ resource, chain, causes: [cause], words }) {
  const links = new Map([resource, ...(chain ?? []), cause].map((link) => [`${link.kind} ${link.name}`, link]));
  return [...links.values()].reduceRight((inner, link) => {
    const name = link === cause ? words.places[0].slice(link.kind.length) : ` ${link.name}`;
    return element("ul", { class: "chain" }, element("li", {}, element("small", {}, link.kind), name, inner));
  }, null);
}

function causeOf(cause, place) {
  const where = [place, cause.time && moment(cause.time)].filter(Boolean).join(", ");
  const message = cause.message && element("p", { class: "message" }, cause.message);
  const known = [
    ["Signature", cause.signature],
    ["Hint", cause.hint],
  ];
  const advice = (cause.signature || cause.hint) && facts(known);
  return element("li", {}, element("b", {}, cause.reason), element("small", {}, where), message, advice);
}

function flatten(value, path = []) {
  const nested = (item) => item !== null && typeof item === "object";
  if (!nested(value)) return [[path.join("."), value === null ? "" : String(value)]];
  if (Array.isArray(value) && !value.some(nested)) return [[path.join("."), value.join(", ")]];
  return Object.entries(value).flatMap(([name, item]) => flatten(item, [...path, name]));
}
