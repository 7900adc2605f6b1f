/** @file The view of agents by peers, in which a bad node is a stripe. */

import { h, quiet } from "./dom.js";
import { count, printable, seconds, throughput } from "./format.js";
import { FAILING, gridOf, isDark, SHADES } from "./grid.js";
import { Heatmap } from "./heatmap.js";
import { href, route } from "./route.js";
import { linkHref, linkName } from "./tables.js";

/** @import { Fleet } from "./fleet.js" */
/** @import { Cell, Grid, Stripe } from "./grid.js" */

const TABLE_ROWS = 16;
const TABLE_COLUMNS = 10;
/** A matrix with no more than this leaves room for a panel beside it. */
const NARROW_COLUMNS = 4;
const DARKEST = 8;

/** @param {Fleet} fleet */
export function matrix(fleet) {
  const byTime = route().by !== "throughput" || !!fleet.incident;
  const format = byTime ? seconds : throughput;
  const grid = gridOf(fleet, byTime);
  /** @param {Cell} cell */
  const text = ({ link, value, shade }) =>
    shade === FAILING ? `✕ ${link.track.recent.failed} failed` : format(value);
  /** @param {Cell} cell */
  const describe = (cell) => `${linkName(fleet, cell.link)}: ${text(cell)}`;
  /** @param {string} by @param {boolean} chosen */
  const choice = (by, chosen) =>
    h("a", { href: href({ ...route(), by }), "aria-current": chosen && "true" }, by);
  const isSmall = grid.rows.length <= TABLE_ROWS && grid.columns.length <= TABLE_COLUMNS;
  const title = h(
    "div",
    { class: "title" },
    h("h2", {}, "Agents by peers"),
    !fleet.incident &&
      h("span", { class: "choice" }, choice("time", byTime), choice("throughput", !byTime)),
  );
  if (grid.cells.length === 0) {
    const why = "No link is in use. Tapped NIXL agents and Java agents show theirs.";
    return h("section", { class: "card" }, title, quiet(why));
  }
  const size = `${count(grid.rows.length, "agent")} down and ${count(grid.columns.length, "peer")} across`;
  const what = byTime ? "mean time or longest wait" : "throughput";
  return h(
    "section",
    { class: grid.columns.length > NARROW_COLUMNS || !isSmall ? "card wide" : "card" },
    title,
    quiet(`${size}, by host. A cell is a link's ${what}. The median is ${format(grid.median)}.`),
    isSmall ? table(grid, text) : new Heatmap().show({ grid, describe }),
    h(
      "ul",
      { class: "key" },
      SHADES.map((name, shade) => h("li", {}, h("i", { class: `shade-${shade}` }), name)),
    ),
    !isSmall &&
      h(
        "div",
        { class: "darkest" },
        darkest("Worst peers", grid.columns),
        darkest("Worst agents", grid.rows),
      ),
  );
}

/** @param {Grid} grid @param {(cell: Cell) => string} text */
function table({ rows, columns, cells }, text) {
  /** @param {Stripe} stripe @param {string} scope */
  const head = ({ alias }, scope) => h("th", { scope, title: alias }, alias);
  /** @param {Stripe} row @param {Stripe} column */
  const cell = (row, column) => {
    const it = cells.findLast((one) => one.row === row && one.column === column);
    return h(
      "td",
      {},
      it && h("a", { class: `shade-${it.shade}`, href: linkHref(it.link) }, text(it)),
    );
  };
  return h(
    "div",
    { class: "scroll" },
    h(
      "table",
      { class: "matrix" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("td", {}),
          columns.map((it) => head(it, "col")),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            head(row, "row"),
            columns.map((column) => cell(row, column)),
          ),
        ),
      ),
    ),
  );
}

/**
 * Names the dark stripes.
 * @param {string} title
 * @param {Stripe[]} stripes
 */
function darkest(title, stripes) {
  const dark = stripes.filter(isDark).sort((a, b) => b.dark - a.dark);
  /** @param {Stripe} stripe */
  const item = ({ name, alias, host, dark, cells }) =>
    h(
      "li",
      {},
      h("a", { href: href({ view: "agent", agent: name }) }, alias),
      h(
        "span",
        { class: "quiet" },
        `${host && ` on ${printable(host)}`}, ${dark} of ${count(cells, "link")}`,
      ),
    );
  return (
    dark.length > 0 &&
    h(
      "div",
      {},
      h("h3", {}, title),
      h(
        "ul",
        {},
        dark.slice(0, DARKEST).map(item),
        dark.length > DARKEST && h("li", { class: "quiet" }, `and ${dark.length - DARKEST} more`),
      ),
    )
  );
}
