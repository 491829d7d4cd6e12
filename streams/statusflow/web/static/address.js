// What the page shows is in its address, so any view can be shared, and Back works.

const FILTERS = "q cluster group kind namespace name uid health status label node stuck flapping".split(" ");

export const parameters = () => new URLSearchParams(location.search);
export const filters = () => [...parameters()].filter(([name]) => FILTERS.includes(name));
export const showsAll = () => parameters().get("all") === "true";
// What the server is asked for.
export const query = () => (showsAll() ? filters() : [...filters(), ["overview", true]]);
export const openRoot = () => parameters().get("root");
export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, []]));

// The present address with these parameters replaced, each by a list of values.
export function addressWith(changes) {
  const changed = parameters();
  for (const [name, values] of Object.entries(changes)) {
    changed.delete(name);
    for (const value of values) changed.append(name, value);
  }
  return changed.size ? `?${changed}` : location.pathname;
}

export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressWith(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}
