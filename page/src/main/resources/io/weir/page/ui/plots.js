/** @file Plots over time. Lines differ by their dashes as well as in colour. */

import { h, quiet, Widget } from "./dom.js";
import { clock, number, seconds, throughput } from "./format.js";
import uPlot from "./uplot.js";

/** @import { Sample } from "./track.js" */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {[label: string, value: (sample: Sample) => number, color?: string][]} lines
 * @property {number[]} [steps] the distances between ticks that read well
 */

/** @typedef {{chart: Chart, samples: Sample[]}} Data */

/** @type {Chart} */
export const THROUGHPUT = {
  title: "Throughput",
  format: throughput,
  lines: [["moved", (it) => it.bytes / it.span]],
  steps: Array.from({ length: 48 }, (_, power) => 2 ** power),
};
/** @type {Chart} */
const RATE = {
  title: "Transfers a second",
  format: number,
  lines: [
    ["completed", (it) => it.done / it.span],
    ["failed", (it) => it.failed / it.span, "--bad"],
  ],
};
/** @type {Chart} */
const TIME = {
  title: "Transfer time",
  format: seconds,
  lines: [
    ["p50", (it) => it.p50],
    ["p99", (it) => it.p99],
    ["mean", (it) => it.busy / it.done, "--quiet"],
  ],
};
/** @type {Chart} */
export const LONGEST_WAIT = {
  title: "Longest wait",
  format: seconds,
  lines: [["open", (it) => it.wait]],
};

const DASHES = [[], [7, 4], [2, 3]];
const HEIGHT = 140;
const LEAST_SECONDS = 30;

/** @extends {Widget<Data>} */
class Plot extends Widget {
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {Chart | undefined} */
  #chart;

  /** @override @param {Data} data */
  draw({ chart, samples }) {
    if (chart !== this.#chart) this.#clear();
    this.#chart = chart;
    const size = { width: this.clientWidth, height: HEIGHT };
    const plot = this.#plot ?? new uPlot({ ...size, ...this.#options(chart) }, [[]], this);
    this.#plot = plot;
    plot.batch(() => {
      plot.setSize(size);
      plot.setData([
        samples.map((it) => it.time),
        ...chart.lines.map(([, value]) =>
          samples.map(value).map((it) => (Number.isFinite(it) ? it : null)),
        ),
      ]);
    });
  }

  /** @override */
  disconnectedCallback() {
    super.disconnectedCallback();
    this.#clear();
  }

  #clear() {
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  /** @param {Chart} chart @returns {Omit<uPlot.Options, "width" | "height">} */
  #options({ format, lines, steps }) {
    const rule = { stroke: () => this.color("--rule"), width: 1 };
    const axis = {
      stroke: () => this.color("--quiet"),
      grid: rule,
      ticks: { show: false },
      font: "11px system-ui, sans-serif",
    };
    /**
     * Away from the pointer, the legend has the last values.
     * @param {(value: number) => string} text
     * @returns {uPlot.Series.Value}
     */
    const legend = (text) => (plot, value, series, index) => {
      const shown = index === null ? plot.data[series]?.at(-1) : value;
      return shown === null || shown === undefined ? "–" : text(shown);
    };
    /** @param {number} time */
    const timeOfDay = (time) => clock(time * 1000);
    return {
      cursor: { y: false, drag: { x: false }, sync: { key: "weir" } },
      padding: [8, 28, 0, 0],
      scales: {
        x: { range: ({ data: [times] }) => span(times[0], times[times.length - 1]) },
        y: { range: (_, _least, most) => [0, most * 1.15 || 1] },
      },
      axes: [
        { ...axis, size: 28, gap: 8, space: 90, values: (_, ticks) => ticks.map(timeOfDay) },
        {
          ...axis,
          size: 76,
          ...(steps && { incrs: steps }),
          values: (_, ticks) => ticks.map(format),
        },
      ],
      series: [
        { label: "at", value: legend(timeOfDay) },
        ...lines.map(([label, , color = "--accent"], index) => ({
          label,
          value: legend(format),
          stroke: () => this.color(color),
          width: 2,
          dash: DASHES[index].map((length) => length * devicePixelRatio),
          points: { size: 4 },
        })),
      ],
      legend: { markers: { dash: (_, series) => ["solid", "solid", "dashed", "dotted"][series] } },
    };
  }
}
customElements.define("weir-plot", Plot);

/**
 * The library would spread a lone sample over months.
 * @param {number} first
 * @param {number} last
 * @returns {uPlot.Range.MinMax}
 */
function span(first, last) {
  return [Math.min(first, last - LEAST_SECONDS), last];
}

/** @param {Sample[]} all */
export function plots(all, charts = [THROUGHPUT, RATE, TIME, LONGEST_WAIT]) {
  const samples = all.filter((it) => it.span > 0);
  if (samples.length === 0) return quiet("Plots begin with the second reading.");
  /** @param {Chart} chart */
  const figure = (chart) =>
    h("figure", {}, h("figcaption", {}, chart.title), new Plot().show({ chart, samples }));
  return h("div", { class: "plots" }, charts.map(figure));
}
