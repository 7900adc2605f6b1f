/** @file Says which time is on view, unless that is the present and every endpoint answers. */

import { h } from "./dom.js";
import { clock, count, date, seconds } from "./format.js";
import { href, route } from "./route.js";
import { when } from "./timeline.js";

/** @import { Child } from "./dom.js" */
/** @import { Feed } from "./feed.js" */
/** @import { Fleet } from "./fleet.js" */

/** A Prometheus is read a scrape or two behind, and clocks differ. */
const PRESENT_MILLIS = 180_000;

/** @param {Feed<Fleet>} feed */
export function banner({ value: fleet, failure, time, isStale }) {
  const timeline = href({ view: "timeline", incident: undefined });
  const back = !!route().incident && h("a", { href: timeline }, "Back to the timeline");
  if (!fleet) {
    return failure ? alarm("Nothing to show.", `${failure.message} `, back) : notice("Loading…");
  }
  if (fleet.incident) {
    return notice("A past incident, as it began:", `${when(fleet.incident)}. `, back);
  }
  if (isStale) {
    const age = seconds(Math.round((Date.now() - time) / 1000));
    const why = failure?.message ?? "The answer is overdue.";
    return alarm("Stale.", `${why} This is how things stood at ${clock(time)}, ${age} ago.`);
  }
  const silent = fleet.sources.filter((it) => it.problem);
  if (silent.length > 0) return silence(fleet, silent);
  const isOld = fleet.time > 0 && Date.now() - fleet.time > PRESENT_MILLIS;
  return isOld && notice("Not the present.", `These figures are from ${date(fleet.time)}.`);
}

/** @param {Fleet} fleet @param {Fleet["sources"]} silent */
function silence(fleet, [first, ...others]) {
  const more = others.length > 0 ? `, nor from ${count(others.length, "other endpoint")}` : "";
  const which = `No answer from ${first.name} (${first.problem})${more}.`;
  return fleet.agents.some((it) => it.state === "lost")
    ? alarm("Stale in part.", `${which} Agents marked lost are as last seen.`)
    : alarm("Incomplete.", which);
}

/** @param {string} lead @param {...Child} rest */
function notice(lead, ...rest) {
  return h("p", { class: "banner" }, h("strong", {}, lead), " ", rest);
}

/** @param {string} lead @param {...Child} rest */
function alarm(lead, ...rest) {
  return h("p", { class: "banner alarm" }, h("strong", {}, lead), " ", rest);
}
