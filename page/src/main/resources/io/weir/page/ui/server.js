/** @file Asks the server, with the token if the user has given one. */

/** @import { Snapshot, Transfer } from "./snapshot.js" */

/**
 * @typedef {{finding: string, culprit: string, evidence: string, advice: string}} Finding
 * @typedef {{name: string, problem: string, snapshot: Snapshot, gained?: Snapshot}} Reading
 */

/**
 * @typedef {object} Incident
 * @property {string} id
 * @property {string} finding
 * @property {string} culprit
 * @property {string} message
 * @property {string} began
 * @property {string | null} ended
 * @property {string} last_seen
 * @property {Transfer[]} transfers
 */

/**
 * The form of every answer, as `PageData` writes it.
 *
 * @typedef {object} Answer
 * @property {Finding[]} findings
 * @property {string[]} notes
 * @property {Reading[]} readings
 * @property {Incident[]} incidents
 */

/** Session storage belongs to one origin and tab. A cookie would go to every port of the host. */
const TOKEN = "weir-token";
const PATIENCE_MILLIS = 30_000;

/** An answer other than the one that was asked for, in the server's words. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(TOKEN, token.trim());

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** @param {string} path @returns {Promise<Answer>} */
export async function ask(path) {
  const response = await fetch(new URL(path, import.meta.url), {
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MILLIS),
  });
  if (response.ok) {
    const answer = await response.json();
    if (answer.problem) throw new Refusal(response.status, answer.problem);
    return answer;
  }
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Refusal(response.status, isOurs ? await response.text() : `Status ${response.status}.`);
}
