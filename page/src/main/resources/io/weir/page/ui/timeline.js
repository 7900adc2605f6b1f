/** @file The view of past incidents, the latest first, each with a bar for its time. */

import { h, quiet } from "./dom.js";
import { kind, notes } from "./findings.js";
import { count, date, seconds } from "./format.js";
import { href } from "./route.js";

/** @import { Answer, Incident } from "./server.js" */

const MOST_INCIDENTS = 200;
/** In percent of the axis, so that a minute's incident still shows in a week. */
const LEAST_BAR = 0.8;

/** @param {Answer} history */
export function timeline({ incidents, notes: texts }) {
  const shown = incidents.slice(-MOST_INCIDENTS).reverse();
  const from = Math.min(...shown.map((it) => Date.parse(it.began)));
  const to = Math.max(...shown.map((it) => Date.parse(it.last_seen)), from + 1);
  /** @param {string} time */
  const at = (time) => ((100 - LEAST_BAR) * (Date.parse(time) - from)) / (to - from);
  /** @param {Incident} it */
  const row = (it) =>
    h(
      "li",
      {},
      h(
        "a",
        { href: href({ incident: it.id }) },
        h("span", {}, kind(it.finding), h("span", { class: "when" }, when(it))),
        h(
          "svg",
          { "aria-hidden": "true" },
          h("rect", {
            x: `${at(it.began)}%`,
            width: `${at(it.last_seen) - at(it.began) + LEAST_BAR}%`,
            height: "100%",
            rx: "3",
          }),
        ),
        h("span", { class: "message" }, it.message),
      ),
    );
  const earlier = incidents.length - shown.length;
  return [
    h(
      "section",
      { class: "card timeline" },
      h(
        "h2",
        {},
        shown.length > 0 ? count(incidents.length, "incident") : "No incident in the history",
      ),
      shown.length > 0 && [
        h("p", { class: "axis quiet" }, h("span", {}, date(from)), h("span", {}, date(to))),
        h("ol", {}, shown.map(row)),
      ],
      earlier > 0 && quiet(`weir doctor lists ${count(earlier, "earlier one")}.`),
    ),
    ...notes(texts),
  ];
}

/** @param {Incident} incident */
export function when({ began, ended, last_seen }) {
  const length = seconds(Math.round((Date.parse(last_seen) - Date.parse(began)) / 1000) || 1);
  return `${date(Date.parse(began))}, for ${length}${ended ? "" : ", with no end on record"}`;
}
