/** @file Arranges links as agents by peers, both in the order of their hosts, and shades them. */

import { compare } from "./format.js";
import { timeOf } from "./tables.js";

/** @import { Fleet, Link } from "./fleet.js" */

/**
 * @typedef {object} Stripe a row or a column
 * @property {string} name
 * @property {string} alias
 * @property {string} host
 * @property {number} index
 * @property {number} cells
 * @property {number} dark how many of those are shaded
 */

/**
 * @typedef {{link: Link, row: Stripe, column: Stripe, value: number, shade: number}} Cell
 * @typedef {{rows: Stripe[], columns: Stripe[], cells: Cell[], median: number}} Grid
 */

/** Each is twice as bad as the last, against the median link. */
export const SHADES = ["near the median", "2× worse", "4×", "8× or more", "failures"];
export const FAILING = SHADES.length - 1;

/**
 * Returns whether most of its cells are shaded.
 * @param {Stripe} stripe
 */
export const isDark = ({ dark, cells }) => dark > cells / 2;

/**
 * Returns the links that are in use. The darkest cell comes last, and so wins where two meet.
 *
 * @param {Fleet} fleet
 * @param {boolean} byTime or else by throughput
 * @returns {Grid}
 */
export function gridOf(fleet, byTime) {
  const links = fleet.links.filter(
    ({ agent, track: { recent } }) =>
      agent.state !== "lost" && recent.done + recent.failed + recent.wait > 0,
  );
  const values = links.map(({ track }) => (byTime ? timeOf(track) : track.recent.throughput));
  const known = Float64Array.from(values.filter((value) => value > 0)).sort();
  // Of two in the middle it is the better one, so that half a fleet can be seen to be bad.
  const median = known[Math.floor((known.length - (byTime ? 1 : 0)) / 2)] ?? Number.NaN;

  const listed = new Set(
    fleet.transfers.filter((it) => it.state === "failed").map((it) => `${it.agent}\n${it.peer}`),
  );
  /**
   * In a lone reading a count may be of any age, but a listed failure is recent.
   * @param {Link} link
   */
  const isFailing = ({ agent, peer, track: { recent } }) =>
    recent.failed > 0 && (recent.span > 0 || listed.has(`${agent.name}\n${peer}`));

  /** @type {Map<unknown, Stripe>} */
  const rows = new Map();
  /** @type {Map<unknown, Stripe>} */
  const columns = new Map();
  const cells = links.map((link, index) => {
    const { agent, peer } = link;
    const value = values[index];
    const worse = byTime ? value / median : median / value;
    const shade = isFailing(link) ? FAILING : [2, 4, 8].filter((it) => worse >= it).length;
    const far = peer === agent.name ? undefined : peer;
    const host = far === undefined ? "" : (fleet.named(far)?.host ?? "");
    const row = count(rows, agent, agent, shade);
    const column = count(
      columns,
      far,
      { name: peer, alias: fleet.peerAlias(agent.name, peer), host },
      shade,
    );
    return { link, row, column, value, shade };
  });
  return {
    rows: ordered(rows),
    columns: ordered(columns),
    cells: cells.sort((a, b) => a.shade - b.shade),
    median,
  };
}

/**
 * @param {Map<unknown, Stripe>} stripes
 * @param {unknown} key
 * @param {{name: string, alias: string, host: string}} party
 * @param {number} shade
 */
function count(stripes, key, { name, alias, host }, shade) {
  const stripe = stripes.get(key) ?? { name, alias, host, index: 0, cells: 0, dark: 0 };
  stripes.set(key, stripe);
  stripe.cells++;
  stripe.dark += Math.sign(shade);
  return stripe;
}

/** @param {Map<unknown, Stripe>} stripes */
function ordered(stripes) {
  const all = [...stripes.values()].sort(
    (a, b) => compare(a.host, b.host) || compare(a.alias, b.alias),
  );
  for (const [index, stripe] of all.entries()) stripe.index = index;
  return all;
}
