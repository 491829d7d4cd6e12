// Every word from a cluster reaches the page through here, as a text node.

import { redraw } from "./redraw.js";

// Controls and direction overrides could hide or reorder the text around them.
const UNPRINTABLE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

export const find = (selector) => document.querySelector(selector);
export const number = (value) => value.toLocaleString("en");

export function printable(text) {
  return text.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

// Children that are false, null or empty are left out.
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(
    ...children
      .flat()
      .filter(Boolean)
      .map((child) => (child instanceof Node ? child : printable(child))),
  );
  return made;
}

export const badge = (health) => element("span", { class: "badge", "data-health": health }, health);

export const flags = ({ words }) =>
  words.flags.map((word) => element("span", { class: "flag", "data-flag": word }, word));

// Pairs of a name and a value. Those without a value are left out.
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return element(
    "dl",
    {},
    given.flatMap(([name, value]) => [
      element("dt", { "data-key": name }, name),
      element("dd", { "data-key": name }, value),
    ]),
  );
}

export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

// Fills `parent` with an element for each item. `keyOf` names the item, and must stay the same when the item changes.
export function fill(parent, items, keyOf, make) {
  redraw(
    parent,
    items.map((item) => keyed(keyOf(item), make(item))),
  );
}
