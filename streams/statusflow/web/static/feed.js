// The latest changes, newest first.

import { go } from "./address.js";
import { get } from "./api.js";
import { age, duration } from "./clock.js";
import { element, find } from "./elements.js";
import { culpritOf, editsOf, ownWord, placeOf, stateOf, whyOf } from "./words.js";

export const FEED_LENGTH = 30;

const list = find("#changes");
let waiting = [];
let frame = null;

export function clearChanges() {
  waiting = [];
  list.replaceChildren();
}

// Thousands may come in a second, so only those that will be seen become elements.
export function showChange(event) {
  waiting = [...waiting.slice(1 - FEED_LENGTH), event];
  frame ??= requestAnimationFrame(() => {
    frame = null;
    list.prepend(...waiting.splice(0).map(itemOf).reverse());
    while (list.children.length > FEED_LENGTH) list.lastChild.remove();
  });
}

function whatHappened({ type, data }) {
  switch (type) {
    case "io.statusflow.status.stuck":
      return `Stuck: ${data.health} for ${duration(data.seconds * 1000)}`;
    case "io.statusflow.status.flapping":
      return `Flapping: Degraded ${data.count} times`;
    case "io.statusflow.rollout.milestone":
      return `${data.milestone}: ${data.revision} at ${data.percent}%`;
    case "io.statusflow.spec.changed":
      return "Spec changed";
    case "io.statusflow.container.failed":
      return "Container crashed";
  }
  const { previous } = data;
  if (!previous) return stateOf(data);
  if (previous.health !== data.health) return `${previous.health} → ${stateOf(data)}`;
  const moved = ownWord(previous) && ownWord(data) && previous.status !== data.status;
  return moved ? `${data.health} (${previous.status} → ${data.status})` : `Still ${stateOf(data)}`;
}

function detailOf({ type, data }) {
  switch (type) {
    case "io.statusflow.spec.changed":
      return editsOf(data.changes);
    case "io.statusflow.container.failed":
      return `${data.cause.reason}: ${culpritOf(data.cause)}`;
  }
  return whyOf(data).reason;
}

function itemOf(event) {
  const { resource, health } = event.data;
  const detail = detailOf(event);
  const button = element(
    "button",
    { "data-health": health, "data-type": event.type },
    element("b", { class: "line" }, resource.name),
    age(event.time),
    element("small", { class: "line" }, placeOf(resource, resource.cluster !== "default")),
    element("span", { class: "line" }, whatHappened(event)),
    detail && element("small", { class: "detail" }, detail),
  );
  button.addEventListener("click", () => open(event.data));
  return element("li", {}, button);
}

// An event does not carry the root's id.
async function open({ resource }) {
  const { items } = await get("roots", { cluster: resource.cluster, kind: resource.kind, uid: resource.uid });
  go({ root: [items[0]?.id ?? "forgotten"] });
}
