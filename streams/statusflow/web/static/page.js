// Keeps the page in step with the server, which filters, sorts and counts: the page never holds the whole fleet.

import { openRoot, query } from "./address.js";
import { Refusal, events, get, hasToken, setToken } from "./api.js";
import { setClock } from "./clock.js";
import { closeRoot, showRoot } from "./detail.js";
import { find } from "./elements.js";
import { FEED_LENGTH, clearChanges, showChange } from "./feed.js";
import { showRoots } from "./list.js";
import { showFilters, showSummary } from "./summary.js";

const PAGE_SIZE = 50;
const RETRY_MS = 2000;
const HIDDEN_REFRESH_MS = 30_000;

let cursors = []; // one for each page that was turned
let nextCursor = null;
let followed = null; // the query of the open stream
let lastView = null;
let stream = new AbortController();
let streaming = false;
let retry = null;
let loading = false;
let outdated = false;

const view = () => JSON.stringify([query(), cursors]);

const LIVE_MEANS =
  "This page hears the server, and the server hears Kafka. It does not show that the collector and the workers are running.";

function showConnection(state, label, notice = "") {
  const title = state === "live" ? LIVE_MEANS : "";
  Object.assign(find("#connection"), { textContent: label, title }).dataset.state = state;
  Object.assign(find("#notice"), { textContent: notice, hidden: !notice });
}

// One load at a time, however often it is asked for.
async function refresh() {
  outdated = true;
  if (loading) return;
  loading = true;
  try {
    while (outdated) {
      outdated = false;
      await load();
    }
  } catch (error) {
    fail(error);
  } finally {
    loading = false;
  }
}

async function load() {
  const [asked, id] = [view(), openRoot()];
  const paging = [["limit", PAGE_SIZE], ...cursors.slice(-1).map((cursor) => ["cursor", cursor])];
  const [summary, page, root] = await Promise.all([
    get("summary", query()),
    get("roots", [...query(), ...paging]),
    id && get(`roots/${encodeURIComponent(id)}`).catch((error) => (error.status === 404 ? null : Promise.reject(error))),
  ]);
  if (asked !== view() || id !== openRoot()) return;
  if (!page.items.length && cursors.length) {
    cursors.pop();
    outdated = true;
    return;
  }
  setClock(summary.time);
  showSummary(summary);
  showRoots(page, { withCluster: summary.clusters.length > 1, live: asked === lastView, hidden: summary.hidden });
  [lastView, nextCursor] = [asked, page.next];
  find("main").hidden = false;
  find("#sign-in").hidden = true;
  if (id) showRoot(root);
  if (!streaming) return;
  if (summary.stale) showConnection("down", "Stale", `What you see may be out of date: ${summary.stale}`);
  else showConnection("live", "Live");
}

function stopFollowing() {
  streaming = false;
  stream.abort();
  clearTimeout(retry);
}

async function follow() {
  // The list need not wait for a stream that may not come.
  if (!streaming) refresh();
  stopFollowing();
  // A browser allows six connections to a server, which forgotten tabs would use up.
  if (document.hidden) return;
  const { signal } = (stream = new AbortController());
  try {
    for await (const { name, data } of events([...query(), ["recent", FEED_LENGTH], ["refresh", true]], signal)) {
      if (signal.aborted) return;
      streaming = true;
      if (name === "open") clearChanges();
      if (name === "change") showChange(data);
      else refresh();
    }
    throw new Error("the stream ended");
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

function fail(error) {
  stopFollowing();
  if (error.status === 401) {
    showConnection("waiting", "Locked");
    closeRoot();
    find("main").hidden = true;
    find("#sign-in").hidden = false;
    find("#wrong-token").hidden = !hasToken();
    find("#token").select();
    return;
  }
  if (error.status === 400) {
    showConnection("down", "Stopped", `This address has a wrong filter. ${error.message}`);
    return;
  }
  if (error.status === 503) showConnection("waiting", "Waiting", `The server is not ready: ${error.message}`);
  else if (error instanceof Refusal) showConnection("down", "Refused", `The server refuses: ${error.message}`);
  else showConnection("down", "Offline", "The server cannot be reached, so what you see may be out of date.");
  retry = setTimeout(follow, RETRY_MS);
}

function navigate() {
  showFilters();
  if (!openRoot()) closeRoot();
  const wanted = JSON.stringify(query());
  if (wanted === followed) return refresh();
  [followed, cursors] = [wanted, []];
  return follow();
}

function turn(changed) {
  // A second click before the page has come would use the same cursor again.
  if (view() !== lastView) return;
  cursors = changed;
  scrollTo(0, 0);
  refresh();
}

find("#next").addEventListener("click", () => turn([...cursors, nextCursor]));
find("#previous").addEventListener("click", () => turn(cursors.slice(0, -1)));
find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(find("#token").value.trim());
  follow();
});
document.addEventListener("visibilitychange", follow);
setInterval(() => document.hidden && lastView && refresh(), HIDDEN_REFRESH_MS); // for the count in the tab's title
addEventListener("popstate", navigate);
navigate();
