/** @file The course of one agent or link, from the readings that this tab has seen. */

import { quantiles } from "./snapshot.js";

/** @import { Totals } from "./snapshot.js" */

/**
 * What happened between two readings. Times are seconds, and what is not known is NaN.
 *
 * @typedef {object} Sample
 * @property {number} time the later reading's, since the epoch
 * @property {number} span the time between the two
 * @property {number} bytes
 * @property {number} done
 * @property {number} failed
 * @property {number} busy the times of the completed transfers, added up
 * @property {number} p50
 * @property {number} p99
 * @property {number} wait the longest of an open transfer, at the later reading
 */

/** Tables and the matrix look back this many readings, so that a quiet link does not flicker. */
const RECENT = 5;

export class Track {
  /** @type {Totals} */
  totals;
  /** The oldest comes first. After only one reading, it is all since the start. @type {Sample[]} */
  samples;

  /**
   * @param {Totals} totals
   * @param {number} time
   * @param {Track | undefined} earlier
   * @param {number} room how many samples to keep
   * @param {Sample} [first] what the server knows of the time before this tab looked
   */
  constructor(totals, time, earlier, room, first) {
    this.totals = totals;
    if (first) {
      this.samples = [first];
    } else if (earlier?.last.time === time) {
      this.samples = earlier.samples;
    } else {
      const kept = earlier?.samples.filter((it) => it.span > 0) ?? [];
      const before = earlier && !hasRestarted(earlier.totals, totals) ? earlier.totals : undefined;
      const span = earlier ? time - earlier.last.time : Number.NaN;
      this.samples = [...kept, sample(totals, before, time, span)].slice(-Math.max(RECENT, room));
    }
    this.recent = summary(this.samples.slice(-RECENT));
  }

  /** @returns {Sample} */
  get last() {
    return this.samples[this.samples.length - 1];
  }
}

/** @param {Totals} earlier @param {Totals} later */
function hasRestarted(earlier, later) {
  return later.done < earlier.done || later.bytes < earlier.bytes || later.failed < earlier.failed;
}

/**
 * @param {Totals} now
 * @param {Totals | undefined} before
 * @param {number} time
 * @param {number} span
 * @returns {Sample}
 */
export function sample(now, before, time, span) {
  const [p50, p99] = quantiles(now, before, [0.5, 0.99]);
  return {
    time,
    span,
    bytes: now.bytes - (before?.bytes ?? 0),
    done: now.done - (before?.done ?? 0),
    failed: now.failed - (before?.failed ?? 0),
    busy: (now.micros - (before?.micros ?? 0)) / 1e6,
    p50: p50 / 1e6,
    p99: p99 / 1e6,
    wait: now.wait / 1e6,
  };
}

/**
 * Returns the last samples of some tracks as one second's. Each may have had another span.
 *
 * @param {Track[]} tracks
 * @param {number} time
 * @returns {Sample | undefined}
 */
export function together(tracks, time) {
  const samples = tracks.map((it) => it.last).filter((it) => it.span > 0);
  /** @param {keyof Sample} field */
  const rate = (field) => samples.reduce((total, it) => total + it[field] / it.span, 0);
  const [bytes, done, failed, busy] = [rate("bytes"), rate("done"), rate("failed"), rate("busy")];
  const wait = samples.reduce((longest, it) => Math.max(longest, it.wait), 0);
  const unknown = { p50: Number.NaN, p99: Number.NaN };
  return samples.length > 0
    ? { time, span: 1, bytes, done, failed, busy, wait, ...unknown }
    : undefined;
}

/**
 * Percentiles cannot be added up, so they are the last that are known.
 * @param {Sample[]} samples
 */
function summary(samples) {
  /** @param {keyof Sample} field */
  const sum = (field) => samples.reduce((total, it) => total + it[field], 0);
  const timed = samples.findLast((it) => it.done > 0);
  return {
    span: sum("span"),
    done: sum("done"),
    failed: sum("failed"),
    throughput: sum("bytes") / sum("span"),
    mean: sum("busy") / sum("done"),
    p50: timed?.p50 ?? Number.NaN,
    p99: timed?.p99 ?? Number.NaN,
    wait: samples[samples.length - 1].wait,
  };
}
