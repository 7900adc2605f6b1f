/** @file Draws a grid that is too large for a table. */

import { quiet, Widget } from "./dom.js";
import { isDark, SHADES } from "./grid.js";
import { linkHref } from "./tables.js";

/** @import { Cell, Grid } from "./grid.js" */
/** @typedef {{grid: Grid, describe: (cell: Cell) => string}} Data */

const MOST_HEIGHT = 460;
const MOST_CELL = 28;
/** A shaded cell is never thinner, so that one bad agent among a thousand is still a stripe. */
const LEAST_SHADED = 3;
const HINT = "Point at a cell to name it, and click to open its link.";

/** @extends {Widget<Data>} */
export class Heatmap extends Widget {
  #canvas = document.createElement("canvas");
  #caption = quiet(HINT);

  /** @override @param {Data} data */
  draw({ grid, describe }) {
    const canvas = this.#canvas;
    if (!canvas.isConnected) this.append(canvas, this.#caption);
    const width = Math.min(MOST_CELL * 2, this.clientWidth / grid.columns.length);
    const height = Math.min(MOST_CELL, MOST_HEIGHT / grid.rows.length);
    canvas.role = "img";
    canvas.ariaLabel = "Agents by peers. The darkest are listed below.";
    canvas.style.width = `${width * grid.columns.length}px`;
    canvas.style.height = `${height * grid.rows.length}px`;
    canvas.width = width * grid.columns.length * devicePixelRatio;
    canvas.height = height * grid.rows.length * devicePixelRatio;
    this.#paint(grid, width, height);

    /**
     * Cells may be smaller than a pixel, so the darkest that is near counts.
     * @param {MouseEvent} event
     */
    const under = ({ offsetX, offsetY }) =>
      grid.cells.findLast(
        ({ row, column }) =>
          Math.abs((column.index + 0.5) * width - offsetX) <= Math.max(width / 2, LEAST_SHADED) &&
          Math.abs((row.index + 0.5) * height - offsetY) <= Math.max(height / 2, LEAST_SHADED),
      );
    canvas.onmousemove = (event) => {
      const cell = under(event);
      this.#caption.textContent = cell ? describe(cell) : HINT;
    };
    canvas.onclick = (event) => {
      const cell = under(event);
      if (cell) location.hash = linkHref(cell.link);
    };
  }

  /** @param {Grid} grid @param {number} width of a cell @param {number} height */
  #paint(grid, width, height) {
    const context = this.#canvas.getContext("2d");
    if (!context) return;
    const colors = SHADES.map((_, shade) => this.color(`--shade-${shade}`));
    /** @param {number} index @param {number} size @param {number} shade */
    const extent = (index, size, shade) => {
      const length = Math.max(
        size - (size > 6 ? 1 : 0),
        shade > 0 ? LEAST_SHADED : LEAST_SHADED - 1,
      );
      const start = (index + 0.5) * size - length / 2;
      return [Math.round(start * devicePixelRatio), Math.round(length * devicePixelRatio)];
    };
    // In a sparse grid a stripe is only some dots, so a band joins them.
    context.fillStyle = this.color("--band");
    for (const { index } of grid.columns.filter(isDark)) {
      const [x, across] = extent(index, width, 1);
      context.fillRect(x, 0, across, this.#canvas.height);
    }
    for (const { index } of grid.rows.filter(isDark)) {
      const [y, down] = extent(index, height, 1);
      context.fillRect(0, y, this.#canvas.width, down);
    }
    for (const { row, column, shade } of grid.cells) {
      const [x, across] = extent(column.index, width, shade);
      const [y, down] = extent(row.index, height, shade);
      context.fillStyle = colors[shade];
      context.fillRect(x, y, across, down);
    }
  }
}
customElements.define("weir-heatmap", Heatmap);
