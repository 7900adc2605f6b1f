/** @file Keeps one of the server's answers fresh, and knows when it is not. */

import { ask, Refusal } from "./server.js";

/** @import { Answer } from "./server.js" */

/** A large fleet is read less often, so that the server and this tab rest most of the time. */
const REST = 3;
const RETRY_MILLIS = 2000;
/** The server may have read a whole history to find its problem. */
const PROBLEM_MILLIS = 15_000;
const SLACK_MILLIS = 5000;

/** @template T */
export class Feed {
  /** What was made of the last answer, however old. @type {T | undefined} */
  value;
  /** Why the last attempt failed. @type {Refusal | undefined} */
  failure;
  /** When the last answer came. */
  time = 0;

  #path;
  #interval;
  #take;
  #due = 0;
  #asking = false;

  /**
   * @param {(earlier: T | undefined) => string} path
   * @param {number} interval the least time between answers, in milliseconds
   * @param {(answer: Answer, earlier: T | undefined) => T} take
   */
  constructor(path, interval, take) {
    this.#path = path;
    this.#interval = interval;
    this.#take = take;
  }

  /** Asks if that is due, and returns whether it did. */
  async refresh() {
    const start = Date.now();
    if (this.#asking || start < this.#due) return false;
    this.#asking = true;
    try {
      this.value = this.#take(await ask(this.#path(this.value)), this.value);
      this.failure = undefined;
      this.time = Date.now();
      this.#due = start + Math.max(this.#interval, (1 + REST) * (this.time - start));
    } catch (error) {
      this.failure = error instanceof Refusal ? error : new Refusal(0, "Weir does not answer.");
      this.#due = Date.now() + (this.failure.status === 200 ? PROBLEM_MILLIS : RETRY_MILLIS);
    }
    this.#asking = false;
    return true;
  }

  /** Has the next refresh ask, if the last attempt failed. */
  retry() {
    if (this.failure) this.#due = 0;
  }

  /** An answer that is overdue counts too, since a server that hangs gives no error for long. */
  get isStale() {
    const patience = Math.max(SLACK_MILLIS, this.#due - this.time);
    return this.value !== undefined && (!!this.failure || Date.now() > this.#due + patience);
  }
}
