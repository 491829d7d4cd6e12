// Events from the history, newest first and further back on request.

import { get } from "./api.js";

const PAGE_SIZE = 40;
const MOST_REQUESTS = 5; // a page that searched long comes back short
const UNREADABLE = "The history cannot be read just now.";

export const CHANGED = "io.statusflow.status.changed";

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
    items.push(...page.items.map((item) => ({ ...item, event: { ...item.event, time: item.time } })));
    cursor = page.next;
    if (!cursor || items.length === PAGE_SIZE || requests === MOST_REQUESTS) return { ...page, items };
  }
}
