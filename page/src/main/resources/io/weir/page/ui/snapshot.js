/** @file Reads the snapshot's JSON, which docs/prometheus.md describes. */

/**
 * @typedef {Record<string, string | undefined>} Labels
 * @typedef {{metric: string, labels: Labels, bounds?: number[], fine?: boolean}} Shape
 * @typedef {[sum?: number, classic?: number[], fine?: number[]]} Histogram
 * @typedef {{labels: Labels, points: [shape: number, value: number | Histogram][]}} Owner
 * @typedef {Owner & {links: Owner[], transfers: Transfer[]}} AgentJson
 * @typedef {{time: number, shapes: Shape[], agents: AgentJson[]}} Snapshot
 */

/**
 * @typedef {object} Transfer
 * @property {Labels} [labels] its agent's, unless it is inside that agent
 * @property {string} backend
 * @property {string} peer
 * @property {string} direction
 * @property {"open" | "failed" | "done"} state
 * @property {number} bytes
 * @property {number} seconds
 * @property {number} serial
 * @property {string} [ended]
 * @property {string} [id]
 * @property {string} [cause]
 * @property {string} [trace_id]
 */

/**
 * What an agent or a link has counted since it began, and what it has open. Times are microseconds.
 *
 * @typedef {object} Totals
 * @property {number} bytes
 * @property {number} done
 * @property {number} failed
 * @property {number} micros
 * @property {number} open
 * @property {number} wait
 * @property {Map<number, number>} buckets counts of times, by each bucket's upper bound
 * @property {number[]} [bounds] all the classic bounds, where there are no fine buckets
 */

/** @type {Map<string, "bytes" | "done" | "failed" | "open" | "wait">} */
const FIELDS = new Map([
  ["agent_tx_bytes_total", "bytes"],
  ["agent_rx_bytes_total", "bytes"],
  ["agent_peer_bytes_total", "bytes"],
  ["agent_tx_requests_num_total", "done"],
  ["agent_rx_requests_num_total", "done"],
  ["agent_peer_requests_total", "done"],
  ["agent_errors_total", "failed"],
  ["agent_peer_errors_total", "failed"],
  ["agent_peer_in_flight", "open"],
  ["agent_peer_longest_wait_micros", "wait"],
]);
/** Where a link has it, a long transfer counts as it moves, and not all at its end. */
const MOVED = "agent_peer_moved_bytes_total";
const TIMES = ["agent_xfer_time_us", "agent_peer_xfer_time_micros"];
const PER_OCTAVE = 8;

/** @param {Owner} owner @param {Shape[]} shapes */
export function totalsOf(owner, shapes) {
  /** @type {Totals} */
  const totals = { bytes: 0, done: 0, failed: 0, micros: 0, open: 0, wait: 0, buckets: new Map() };
  let moved;
  for (const [index, value] of owner.points) {
    const shape = shapes[index];
    if (typeof value === "number") {
      const field = FIELDS.get(shape.metric);
      if (field) totals[field] += value;
      if (shape.metric === MOVED) moved = value;
    } else if (TIMES.includes(shape.metric)) {
      addTimes(totals, shape, value);
    }
  }
  totals.bytes = moved ?? totals.bytes;
  return totals;
}

/**
 * Returns the labels of a metric's first point that is not zero.
 * @param {Owner} owner
 * @param {Shape[]} shapes
 * @param {string} metric
 */
export function infoOf(owner, shapes, metric) {
  const point = owner.points.find(([index, value]) => value && shapes[index].metric === metric);
  return point ? shapes[point[0]].labels : {};
}

/**
 * A collector stands among the agents only for its own health.
 * @param {AgentJson} agent
 * @param {Shape[]} shapes
 */
export function isEngine(agent, shapes) {
  return agent.links.length > 0 || agent.points.some(([index]) => FIELDS.has(shapes[index].metric));
}

/**
 * Returns quantiles of the times that were added between two totals, or NaN where none was.
 *
 * @param {Totals} later
 * @param {Totals | undefined} earlier
 * @param {number[]} wanted
 */
export function quantiles(later, earlier, wanted) {
  const added = [...later.buckets]
    .map(([upper, count]) => [upper, count - (earlier?.buckets.get(upper) ?? 0)])
    .filter(([, count]) => count > 0)
    .sort(([a], [b]) => a - b);
  const total = added.reduce((sum, [, count]) => sum + count, 0);
  return wanted.map((quantile) => {
    let rank = quantile * total;
    for (const [upper, count] of added) {
      if (rank <= count) {
        const lower = later.bounds
          ? (later.bounds.findLast((bound) => bound < upper) ?? 0)
          : upper / 2 ** (1 / PER_OCTAVE);
        // Of a time above the last bound, nothing more is known.
        return Number.isFinite(upper) ? lower + ((upper - lower) * rank) / count : Number.NaN;
      }
      rank -= count;
    }
    return Number.NaN;
  });
}

/** @param {Totals} totals @param {Shape} shape @param {Histogram} histogram */
function addTimes(totals, { bounds = [] }, [sum = 0, classic = [], fine]) {
  /** @param {number} upper @param {number} count */
  const add = (upper, count) =>
    count > 0 && totals.buckets.set(upper, (totals.buckets.get(upper) ?? 0) + count);
  totals.micros += sum;
  if (fine) {
    add(0, fine[0]);
    let octaves = 0;
    for (const count of fine.slice(1)) {
      add(2 ** octaves, count);
      octaves += (count < 0 ? -count : 1) / PER_OCTAVE;
    }
  } else if (classic.length > 0) {
    totals.bounds = bounds;
    for (const [index, count] of classic.entries()) add(bounds[index] ?? Infinity, count);
  }
}
