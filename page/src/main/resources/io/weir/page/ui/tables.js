/** @file Tables of agents, links and transfers, the worst first. */

import { h } from "./dom.js";
import {
  bytes,
  clock,
  compare,
  count,
  number,
  printable,
  seconds,
  throughput,
  whole,
} from "./format.js";
import { href } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Agent, Fleet, Link, Listed } from "./fleet.js" */
/** @import { Track } from "./track.js" */

/**
 * @template T
 * @typedef {[title: string, cell: (row: T) => Child | Child[], style?: string]} Column
 */

const MOST_ROWS = 200;
const MOST_AGENTS = 2000;
const STATES = ["open", "failed", "done"];

/** @type {Column<{track: Track}>[]} */
const FIGURES = [
  ["Open", ({ track }) => whole(track.totals.open), "figure"],
  ["Longest wait", ({ track }) => seconds(track.recent.wait || Number.NaN), "figure"],
  ["Failed", ({ track }) => whole(track.recent.failed), "figure"],
  ["Throughput", ({ track }) => throughput(track.recent.throughput), "figure"],
  ["Transfers/s", ({ track }) => number(track.recent.done / track.recent.span), "figure minor"],
  ["p50", ({ track }) => seconds(track.recent.p50), "figure minor"],
  ["p99", ({ track }) => seconds(track.recent.p99), "figure"],
];

/** @param {Link} link */
export const linkHref = ({ agent, peer, backend }) =>
  href({ view: "link", agent: agent.name, host: agent.host, peer, backend });

/** @param {Fleet} fleet @param {Link} link */
export const linkName = (fleet, { agent, peer }) =>
  `${agent.alias} → ${fleet.peerAlias(agent.name, peer)}`;

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${state}` }, state);

/**
 * A transfer that never ends has no time, so the longest wait counts as one.
 * @param {Track} track
 */
export const timeOf = ({ recent }) => Math.max(recent.mean || 0, recent.wait);

/** @param {Fleet} fleet @param {Agent[]} agents */
export function agentTable(fleet, agents) {
  const culprits = new Set(fleet.findings.map((it) => it.culprit));
  /** @param {Agent} agent */
  const rank = (agent) => (culprits.has(agent.name) ? 0 : agent.state === "ended" ? 2 : 1);
  return table(
    agents.toSorted(
      (a, b) => rank(a) - rank(b) || compare(a.host, b.host) || compare(a.alias, b.alias),
    ),
    [
      [
        "Agent",
        (it) => h("a", { href: href({ view: "agent", agent: it.name, host: it.host }) }, it.alias),
        "wide",
      ],
      ["Host", (it) => it.host && printable(it.host), "minor"],
      ["State", (it) => [badge(it.state), culprits.has(it.name) && badge("culprit")]],
      ...FIGURES,
    ],
    MOST_AGENTS,
  );
}

/** @param {Fleet} fleet @param {Link[]} links */
export function linkTable(fleet, links, most = MOST_ROWS) {
  /** @param {Link} link */
  const failing = (link) => Math.sign(link.track.recent.failed);
  /**
   * Rounded to an octave, so that rows do not change places at every reading.
   * @param {Link} link
   */
  const slowness = (link) => Math.round(Math.log2(1e-6 + timeOf(link.track)));
  return table(
    links.toSorted((a, b) => failing(b) - failing(a) || slowness(b) - slowness(a)),
    [
      [
        "Link",
        (it) => [
          h("a", { href: linkHref(it) }, linkName(fleet, it)),
          it.agent.state !== "running" && badge(it.agent.state),
        ],
        "wide",
      ],
      ["Backend", (it) => printable(it.backend), "minor"],
      ...FIGURES,
    ],
    most,
  );
}

/** @param {Fleet} fleet @param {Listed[]} transfers */
export function transferTable(fleet, transfers) {
  /** @param {Listed} it */
  const link = ({ agent, host, peer, backend, incident }) =>
    h(
      "a",
      { href: href({ view: "link", agent, host, peer, backend, ...(incident && { incident }) }) },
      `${fleet.alias(agent)} → ${fleet.peerAlias(agent, peer)}`,
    );
  return table(
    transfers.toSorted(
      (a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state) || b.seconds - a.seconds,
    ),
    [
      ["Request id", (it) => (it.id ? h("code", {}, printable(it.id)) : "–"), "wide"],
      ["Link", link, "wide"],
      ["State", (it) => [badge(it.state), it.cause]],
      ["Direction", (it) => (it.direction === "rx" ? "receives" : "sends"), "minor"],
      ["Time", (it) => seconds(it.seconds), "figure"],
      ["Size", (it) => bytes(it.bytes), "figure"],
      ["Ended", (it) => (it.ended ? clock(Date.parse(it.ended)) : "–"), "figure minor"],
    ],
    MOST_ROWS,
  );
}

/** @template T @param {T[]} rows @param {Column<T>[]} columns @param {number} most */
function table(rows, columns, most) {
  const shown = rows.slice(0, most);
  /** @param {T} row */
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map(([title, cell, style]) =>
        h("td", { class: style, "data-title": title }, cell(row)),
      ),
    );
  const titles = columns.map(([title, , style]) => h("th", { class: style, scope: "col" }, title));
  return h(
    "div",
    { class: "scroll" },
    h(
      "table",
      { class: "list" },
      h("thead", {}, h("tr", {}, titles)),
      h("tbody", {}, shown.map(line)),
    ),
    rows.length > most &&
      h("p", { class: "quiet" }, `${count(rows.length - most, "more row")} not shown.`),
  );
}
