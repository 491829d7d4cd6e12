// Shows new content by changing what is there. An element that is replaced would lose the focus, its scroll position,
// any selected text and whether it is open.

// Gives `parent` the content of these new elements. Children are matched by `data-key`, else by their tag and class.
// A child that is kept also keeps its listeners, so one whose listener depends on its content needs a key.
export function redraw(parent, children) {
  const focused = document.activeElement;
  const scrolled = [...parent.querySelectorAll("*")]
    .filter((one) => one.scrollTop || one.scrollLeft)
    .map((one) => [one, one.scrollLeft, one.scrollTop]);
  redrawChildren(parent, children.filter(Boolean));
  // Moving an element resets these too.
  for (const [one, left, top] of scrolled) {
    if (one.scrollLeft !== left || one.scrollTop !== top) one.scrollTo(left, top);
  }
  if (focused !== document.activeElement && parent.contains(focused)) focused.focus({ preventScroll: true });
}

function redrawChildren(parent, children) {
  const before = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const after = children.map((made) => {
    const old = before.get(keyOf(made))?.pop();
    return old ? redrawNode(old, made) : made;
  });
  for (const gone of [...before.values()].flat()) gone.remove();
  let next = parent.firstChild;
  for (const child of after) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.className}`;

function redrawNode(old, made) {
  if (old.isEqualNode(made)) return old;
  if (old instanceof Text) return Object.assign(old, { data: made.data });
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !made.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of made.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the content security policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  redrawChildren(old, [...made.childNodes]);
  return old;
}
