// Keeps the page in step with the server, which filters, sorts and counts: the page never holds the whole fleet.
// It polls. A browser allows six connections to a server, and a stream for each window would use them up.

import { onSignIn, showLocked, showUnlocked } from "./access.js";
import { addressWith, asOf, linkTo, openRoot, pickedMoment, query, renewLinks, view } from "./address.js";
import { Refusal, get } from "./api.js";
import { countAges, setClock, stopClockAt } from "./clock.js";
import { showCounts } from "./counts.js";
import { noteHistory, showMoment } from "./coverage.js";
import { closeRoot, loadRoot } from "./detail.js";
import { find } from "./elements.js";
import { loadChanges } from "./feed.js";
import { offerChoices, showFilters } from "./filters.js";
import { showConnection, showFreshness } from "./freshness.js";
import { loadIncidents } from "./incidents.js";
import { loadRoots, withDeleted } from "./list.js";
import { loadPastIncidents } from "./past-incidents.js";
import { showPeriod } from "./period.js";
import { loadReport } from "./report.js";
import { loadStory } from "./story.js";
import { loadTimeline } from "./timeline.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 30_000; // for the count in the tab's title
const SILENCE_MS = 10_000;
const AGING_MS = 10_000; // some answers change with time alone, as an incident's hold ends

// A loader asks the server, and gives a function that shows the answer. What reads a whole range is renewed seldom.
const VIEWS = {
  fleet: { loaders: [loadIncidents, loadRoots, loadChanges], restMs: 0 },
  changes: { loaders: [loadChanges], restMs: 0 },
  incidents: { loaders: [loadPastIncidents], restMs: 30_000 },
  story: { loaders: [loadStory], restMs: 10_000 },
  timeline: { loaders: [loadTimeline], restMs: 30_000 },
  report: { loaders: [loadReport], restMs: 120_000 },
};

let nextPoll = null;
let revision = null;
let loading = null; // the AbortController of the load that is under way
let loaded = { address: null, time: 0, revision: null };

async function poll() {
  clearTimeout(nextPoll);
  try {
    const freshness = await get("freshness", [], AbortSignal.timeout(SILENCE_MS));
    setClock(freshness.time);
    showUnlocked();
    showFreshness(freshness);
    noteHistory(freshness.history);
    revision = JSON.stringify([freshness.revision, freshness.history, freshness.clusters.map((one) => !one.warning)]);
    if (!loading && (revision !== loaded.revision || Date.now() - loaded.time > AGING_MS)) load();
  } catch (error) {
    if (error.status === 401) return lock();
    if (error.status === 503) showConnection("waiting", "Waiting", `The server is not ready: ${error.message}`);
    else if (error instanceof Refusal) showConnection("down", "Refused", `The server refuses: ${error.message}`);
    else showConnection("down", "Offline", "The server cannot be reached, so what you see may be out of date.");
  }
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function lock() {
  loading?.abort();
  [loading, revision, loaded] = [null, null, { address: null, time: 0, revision: null }];
  showConnection("waiting", "Locked");
  closeRoot();
  showLocked();
}

async function load() {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const asked = { address: addressWith({ root: [] }), time: Date.now(), revision };
  const isNew = asked.address !== loaded.address;
  const rests = !isNew && asked.time - loaded.viewTime < VIEWS[view()].restMs;
  try {
    const loaders = [...(rests ? [] : VIEWS[view()].loaders), ...(openRoot() ? [loadRoot] : [])];
    const [summary, ...shows] = await Promise.all([
      get("summary", [...withDeleted(query()), ...asOf("at")], signal),
      ...loaders.map((loader) => loader(signal)),
    ]);
    if (signal.aborted) return;
    showView(summary);
    for (const show of shows) show({ summary, isNew });
    loaded = { ...asked, viewTime: rests ? loaded.viewTime : asked.time };
  } catch (error) {
    if (!signal.aborted) showFailure(error, asked);
  } finally {
    if (!signal.aborted) loading = null;
  }
}

// Where the address is refused, only the forms stay, so that it can be corrected.
function showParts({ isRefused }) {
  Object.assign(find("main"), { hidden: false, ariaBusy: false }).dataset.view = view();
  find("main").classList.toggle("refused", isRefused);
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view());
}

function showView(summary) {
  find("#refusal").hidden = true;
  showParts({ isRefused: false });
  stopClockAt(pickedMoment());
  countAges();
  showMoment();
  showCounts(summary);
  offerChoices(summary);
}

// The header already says when the server is unreachable. The load is tried again after the next successful poll.
function showFailure(error, asked) {
  if (!(error instanceof Refusal) && !["TypeError", "TimeoutError"].includes(error.name)) throw error;
  if (!(error instanceof Refusal)) return;
  if (error.status === 401) return lock();
  const { isLasting } = error;
  find("#refusal span").textContent = `${isLasting ? "This address cannot be shown" : "No answer"}: ${error.message}.`;
  find("#refusal").hidden = false;
  if (!isLasting) return;
  loaded = { ...asked, address: null };
  showParts({ isRefused: true });
  showPeriod(null);
}

function navigate() {
  renewLinks();
  showFilters();
  const current = view() === "story" ? "incidents" : view();
  for (const tab of find("#views").children) tab.ariaCurrent = tab.dataset.view === current ? "page" : null;
  if (!openRoot()) closeRoot();
  find("main").ariaBusy = addressWith({ root: [] }) !== loaded.address;
  loaded.revision = null;
  if (revision) load();
}

for (const tab of find("#views").children) {
  const name = tab.dataset.view;
  const keepsMoment = name === "fleet" || name === "changes";
  linkTo({ view: name === "fleet" ? [] : [name], incident: [], root: [], ...(keepsMoment ? {} : { at: [] }) }, tab);
}
// What is scrolled into view must not end up under the header, whose height varies.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--header", `${target.offsetHeight}px`);
}).observe(find("header"));
addEventListener("downloadfailed", ({ detail }) => alert(`The download failed: ${detail}`));
onSignIn(poll);
document.addEventListener("visibilitychange", () => !document.hidden && find("#sign-in").hidden && poll());
addEventListener("popstate", navigate);
navigate();
poll();
