/** @file Keeps the answers fresh, and shows the view that the URL names. */

import { banner } from "./banner.js";
import { agentsView, agentView, linkView, transfersView } from "./details.js";
import { find, h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { headline, overview } from "./findings.js";
import { Fleet } from "./fleet.js";
import { href, route } from "./route.js";
import { hasToken, setToken } from "./server.js";
import { timeline } from "./timeline.js";

/** @import { Child } from "./dom.js" */
/** @import { Answer } from "./server.js" */

const TICK_MILLIS = 250;
const UNAUTHORIZED = 401;

const search = /** @type {HTMLInputElement} */ (find("#search"));
const tokenInput = /** @type {HTMLInputElement} */ (find("#token input"));

/** @type {(answer: Answer, earlier?: Fleet) => Fleet} */
const follow = (answer, earlier) => new Fleet(answer, earlier);
/** @type {Feed<Fleet>} */
const present = new Feed((earlier) => (earlier?.course.length ? "now" : "now?first"), 2000, follow);
const chronicle = new Feed(
  () => "history",
  15_000,
  (answer) => answer,
);
/** @type {Map<string, Feed<Fleet>>} */
const opened = new Map();
let wasStale = false;

/** Returns the feed of the incident that is open, or else that of the present. */
function shown() {
  const { incident } = route();
  if (!incident) return present;
  const feed =
    opened.get(incident) ??
    new Feed(() => `history?${new URLSearchParams({ incident })}`, Infinity, follow);
  opened.clear();
  opened.set(incident, feed);
  return feed;
}

/** A server that reads only histories has no present to show. */
function hasOnlyHistory() {
  return !route().incident && present.value?.sources.length === 0;
}

function viewName() {
  const { view = "findings" } = route();
  return hasOnlyHistory() && view !== "transfers" ? "timeline" : view;
}

/** A history can be large, so it is read only while it is on view or searched. */
function needsHistory() {
  return viewName() === "timeline" || (!!route().id && !route().incident);
}

/** Says why the history is not shown, if it is not. */
function historyNote() {
  const why = chronicle.failure?.message ?? (chronicle.value ? undefined : "Reading the history…");
  return why && h("p", { class: "note" }, why);
}

/** @param {Fleet} fleet @returns {Child[]} */
function view(fleet) {
  switch (viewName()) {
    case "agents":
      return agentsView(fleet);
    case "agent":
      return agentView(fleet);
    case "link":
      return linkView(fleet);
    case "transfers":
      return [
        ...transfersView(fleet, (needsHistory() && chronicle.value?.incidents) || []),
        needsHistory() && historyNote(),
      ];
    case "timeline":
      return chronicle.value && !chronicle.failure ? timeline(chronicle.value) : [historyNote()];
    default:
      return overview(fleet, shown().isStale);
  }
}

function tabs() {
  const current = { agent: "agents", link: "agents" }[viewName()] ?? viewName();
  /** @param {string} name @param {string} to */
  const tab = (name, to = href({ view: name })) =>
    h("a", { href: to, "aria-current": name === current && "page" }, name);
  return [
    ...(hasOnlyHistory() ? [] : ["findings", "agents", "transfers"].map((name) => tab(name))),
    tab("timeline", href({ view: "timeline", incident: undefined })),
  ];
}

function render() {
  const { value: fleet, failure, isStale } = shown();
  const isLocked = failure?.status === UNAUTHORIZED;
  const wasHidden = find("#token").hidden;
  find("#token").hidden = !isLocked;
  find("#refused").hidden = !hasToken();
  if (isLocked && wasHidden) tokenInput.focus();
  wasStale = isStale;
  find("main").classList.toggle("stale", isStale);
  const isLive = fleet && !fleet.incident && !hasOnlyHistory();
  document.title = isLive ? `${isStale ? "Stale" : headline(fleet, isStale)[0]} · Weir` : "Weir";
  patch(find("nav"), tabs());
  patch(find("#status"), [!isLocked && banner(shown())]);
  patch(find("main"), fleet && !isLocked ? view(fleet) : []);
}

function tick() {
  for (const feed of needsHistory() ? [shown(), chronicle] : [shown()]) {
    feed.refresh().then((asked) => asked && render());
  }
  if (shown().isStale !== wasStale) render();
  else if (wasStale && find("#token").hidden) patch(find("#status"), [banner(shown())]);
}

/** Takes the token from the link that `weir top --web` prints, so that no shared view has it. */
function takeToken() {
  const { token, ...rest } = route();
  if (!token) return;
  history.replaceState(null, "", href(rest));
  useToken(token);
}

/** @param {string} token */
function useToken(token) {
  setToken(token);
  shown().retry();
  chronicle.retry();
}

function navigate() {
  takeToken();
  search.value = route().id ?? "";
  scrollTo(0, 0);
  render();
  tick();
}

search.addEventListener("input", () => {
  const to = href({ view: "transfers", id: search.value || undefined });
  // Only the first key of a search is a step for the back button.
  history[route().view === "transfers" ? "replaceState" : "pushState"](null, "", to);
  render();
});
find("#token").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(tokenInput.value);
  tokenInput.value = "";
});
addEventListener("hashchange", navigate);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
setInterval(tick, TICK_MILLIS);
navigate();
