/** @file Numbers, times and names as people read them. */

/** @typedef {[size: number, unit: string][]} Units */

/** @type {Units} */
const BYTES = [
  [1, "B"],
  [2 ** 10, "KiB"],
  [2 ** 20, "MiB"],
  [2 ** 30, "GiB"],
  [2 ** 40, "TiB"],
];
/** @type {Units} */
const TIMES = [
  [1e-6, "µs"],
  [1e-3, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
  [86400, "d"],
];

const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const ZONED = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" });

/** Orders node-2 before node-10. */
export const compare = new Intl.Collator("en", { numeric: true }).compare;

/**
 * A figure that is not known is a dash.
 * @param {number} value
 */
export const number = (value) => (Number.isFinite(value) ? DIGITS.format(value) : "–");

/** @param {number} value */
export const whole = (value) => Math.round(value).toLocaleString("en");

/** @param {number} value */
export const bytes = (value) => scaled(value, BYTES, "");

/** @param {number} value */
export const throughput = (value) => scaled(value, BYTES, "/s");

/** @param {number} value */
export const seconds = (value) => (value === 0 ? "0" : scaled(value, TIMES, ""));

/** @param {number} value @param {string} noun */
export const count = (value, noun) =>
  `${whole(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;

/** @param {number} millis */
export const clock = (millis) => CLOCK.format(millis);

/** @param {number} millis */
export const date = (millis) => `${DAY.format(millis)} ${ZONED.format(millis)}`;

/**
 * Returns a name in which nothing is invisible, or can reorder its neighbours.
 * @param {string} text
 */
export const printable = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, "\ufffd").trim() || "(unnamed)";

/** @param {number} value @param {Units} units @param {string} suffix */
function scaled(value, units, suffix) {
  const [size, unit] = units.findLast(([least]) => value >= least) ?? units[0];
  return Number.isFinite(value) ? `${number(value / size)}\u00a0${unit}${suffix}` : number(value);
}
