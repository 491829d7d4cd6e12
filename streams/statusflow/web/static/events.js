// Events from the history, newest first and further back on request, and how one is put into words.

import { get } from "./api.js";
import { duration } from "./clock.js";
import { culpritOf, editsOf, ownWord, stateOf, whyOf } from "./words.js";

const PAGE_SIZE = 40;
const MOST_REQUESTS = 5; // a page that searched long comes back short
const UNREADABLE = "The history cannot be read just now.";

export const CHANGED = "io.statusflow.status.changed";
export const EDITED = "io.statusflow.spec.changed";
export const CRASHED = "io.statusflow.container.failed";

export class EventLog {
  #asked = null;
  #pages = 1;
  #held = { items: [], next: null };

  // The next `load` goes one page further back.
  wantOlder() {
    this.#pages += 1;
    dispatchEvent(new PopStateEvent("popstate"));
  }

  // Gives {items, next, coverage}, and a `failure` if the database is away: the present must still be shown then.
  async load(parameters, signal) {
    try {
      return await this.#renewed(parameters, signal);
    } catch (error) {
      if (error.status !== 503) throw error;
      return { items: [], next: null, coverage: { since: null, until: null, gaps: [] }, failure: UNREADABLE };
    }
  }

  // Only the newest page is asked for again; the older ones are kept.
  async #renewed(parameters, signal) {
    const newest = await pageOf(parameters, null, signal);
    if (JSON.stringify(parameters) !== this.#asked) [this.#asked, this.#pages] = [JSON.stringify(parameters), 1];
    const seam = this.#held.items.findIndex(({ event }) => event.id === newest.items.at(-1)?.event.id);
    let log = { ...newest, pages: 1 };
    if (this.#pages > 1 && newest.next && seam >= 0) {
      log = { ...this.#held, coverage: newest.coverage, items: [...newest.items, ...this.#held.items.slice(seam + 1)] };
    }
    while (log.next && log.pages < this.#pages) {
      const older = await pageOf(parameters, log.next, signal);
      log = { ...log, items: [...log.items, ...older.items], next: older.next, pages: log.pages + 1 };
    }
    return (this.#held = log);
  }
}

async function pageOf(parameters, cursor, signal) {
  const items = [];
  for (let requests = 1; ; requests += 1) {
    const paging = [["order", "newest"], ["limit", PAGE_SIZE - items.length], ...(cursor ? [["cursor", cursor]] : [])];
    const page = await get("history", [...parameters, ...paging], signal);
    // The history's time, since the event's own may be from a clock that was ahead.
    items.push(...page.items.map(({ root, time, event }) => ({ root, event: { ...event, time } })));
    cursor = page.next;
    if (!cursor || items.length === PAGE_SIZE || requests === MOST_REQUESTS) return { ...page, items };
  }
}

// It begins with the health, which is what a reader scans for.
export function whatHappened({ type, data }) {
  switch (type) {
    case "io.statusflow.status.stuck":
      return `${data.health}, stuck for ${duration(data.seconds * 1000)}`;
    case "io.statusflow.status.flapping":
      return `Flapping: Degraded ${data.count} times`;
    case "io.statusflow.rollout.milestone":
      return `${data.milestone}: ${data.revision} at ${data.percent}%`;
    case EDITED:
      return "Spec changed";
    case CRASHED:
      return "Container crashed";
  }
  const { previous } = data;
  if (!previous) return stateOf(data);
  if (previous.health !== data.health) return `${stateOf(data)}, was ${previous.health}`;
  const moved = ownWord(previous) && ownWord(data) && previous.status !== data.status;
  return moved ? `${data.health} (${previous.status} → ${data.status})` : `Still ${stateOf(data)}`;
}

export function detailOf({ type, data }) {
  if (type === EDITED) return editsOf(data.changes);
  if (type === CRASHED) return `${data.cause.reason}: ${culpritOf(data.cause)}`;
  const { reason, culprit } = whyOf(data);
  return [reason, culprit].filter(Boolean).join(": ");
}
