/** @file The first view: what the server's rules found, and what to try. It judges nothing. */

import { h, quiet, section } from "./dom.js";
import { listed } from "./fleet.js";
import { count, seconds } from "./format.js";
import { matrix } from "./matrix.js";
import { LONGEST_WAIT, plots, THROUGHPUT } from "./plots.js";
import { href } from "./route.js";
import { linkTable, transferTable } from "./tables.js";

/** @import { Fleet } from "./fleet.js" */
/** @import { Finding } from "./server.js" */

const LINKS_OF_A_FINDING = 4;
const MOST_FINDINGS = 50;
const ONE_SNAPSHOT =
  "One snapshot has no rates. Its times and its counts of failures are since each agent started.";

/** @param {Fleet} fleet @param {boolean} isStale */
export function overview(fleet, isStale) {
  const hurt = fleet.incident?.transfers.map((it) => listed(it, {})) ?? [];
  const more = fleet.findings.length - MOST_FINDINGS;
  return [
    !fleet.incident && verdict(fleet, isStale),
    ...fleet.findings.slice(0, MOST_FINDINGS).map((it) => card(fleet, it, true)),
    more > 0 && h("p", { class: "note" }, `weir doctor lists ${count(more, "more finding")}.`),
    ...notes(fleet.notes),
    fleet.incident && fleet.agents.length > 0 && quiet(ONE_SNAPSHOT),
    h("div", { class: "panels" }, fleet.links.length > 0 && matrix(fleet), course(fleet)),
    hurt.length > 0 &&
      section(`At least ${count(hurt.length, "transfer")} behind it`, transferTable(fleet, hurt)),
  ];
}

/** @param {Fleet} fleet */
function course(fleet) {
  const hasRates = fleet.agents.length > 0 && !fleet.incident;
  return hasRates && section("All agents", plots(fleet.course, [THROUGHPUT, LONGEST_WAIT]));
}

/** @param {string} label such as polls_late */
export const kind = (label) => h("span", { class: "kind" }, label.replaceAll("_", " "));

/** @param {string[]} texts */
export const notes = (texts) => texts.map((text) => h("p", { class: "note" }, text));

/** @param {Fleet} fleet @param {Finding} finding @param {boolean} withLinks */
export function card(fleet, { finding, culprit, evidence, advice }, withLinks) {
  const all = fleet.linksOf(culprit);
  // The passive end of a transfer has a link too, on which nothing is ever counted.
  const used = all.filter(({ track: { totals } }) => totals.done + totals.failed + totals.open > 0);
  const links = used.length > 0 ? used : all;
  const isKnown = links.length > 0 || fleet.named(culprit) !== undefined;
  const name = fleet.alias(culprit);
  return h(
    "article",
    { class: "card finding" },
    h(
      "h2",
      {},
      kind(finding),
      isKnown ? h("a", { href: href({ view: "agent", agent: culprit }) }, name) : name,
    ),
    h("p", {}, evidence),
    h("p", { class: "advice" }, h("strong", {}, "What to try"), advice),
    withLinks && links.length > 0 && linkTable(fleet, links, LINKS_OF_A_FINDING),
  );
}

/**
 * Returns the words for the fleet as a whole, and their style. Only what is seen can be clear.
 * @param {Fleet} fleet
 * @param {boolean} isStale
 */
export function headline(fleet, isStale) {
  if (fleet.findings.length > 0) return [count(fleet.findings.length, "finding"), "bad"];
  if (isStale) return ["Not known", "unsure"];
  if (!fleet.agents.some((it) => it.state !== "ended")) return ["No agent in sight", "unsure"];
  const isPartial = fleet.notes.length > 0 || fleet.sources.some((it) => it.problem);
  return isPartial ? ["No finding that can be seen", "unsure"] : ["No finding", "good"];
}

/** @param {Fleet} fleet @param {boolean} isStale */
function verdict(fleet, isStale) {
  const [words, style] = headline(fleet, isStale);
  return h("div", { class: `verdict ${style}` }, h("h1", {}, words), h("p", {}, basis(fleet)));
}

/**
 * An all-clear says how much it rests on.
 * @param {Fleet} fleet
 */
function basis({ agents, sources }) {
  const seen = agents.filter((it) => it.state !== "lost");
  const answering = sources.filter((it) => !it.problem).length;
  if (answering === 0) return "No endpoint answers.";
  if (seen.length === 0) {
    return "Nothing can be judged yet. To see an engine, start it with: weir run -- COMMAND";
  }
  const ended = seen.filter((it) => it.state === "ended").length;
  const links = seen.reduce((sum, it) => sum + it.links.length, 0);
  const timed = seen.map((it) => it.track.recent).filter((it) => it.span > 0);
  const transfers = timed.reduce((sum, it) => sum + it.done + it.failed, 0);
  const span = timed.reduce((longest, it) => Math.max(longest, it.span), 0);
  const among = `${count(seen.length, "agent")}${ended > 0 ? ` (${ended} ended)` : ""}`;
  const at = sources.length > 1 ? ` at ${answering} of ${count(sources.length, "endpoint")}` : "";
  const lately = `${count(transfers, "transfer")} ended in the last ${seconds(Math.round(span) || span)}.`;
  return `Among ${among} and ${count(links, "link")}${at}. ${span > 0 ? lately : ""}`;
}
