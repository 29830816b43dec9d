// How uPlot draws a chart: its scales, axes and series, in the page's own colours.

import { areBinary, tickLabel } from "./chart-data.js";
import uPlot from "./uplot.js";

/** @typedef {import("./chart-data.js").Model} Model */

/** Series differ by their dashes too. `8-charts.css` gives the legend the same. */
const DASHES = [[], [6, 3], [2, 3], [9, 3, 2, 3]];
const MIN_BARS_SHOWN = 5;
const DAYS_BETWEEN_TICKS = [1, 2, 4, 7, 15, 30, 61, 91, 122, 183, 365];
const FONT = "12px Inter, system-ui, sans-serif";
const DAY_SECONDS = 86_400;
const YEAR_SECONDS = 365 * DAY_SECONDS;

/**
 * A canvas knows no CSS, so the colour is read from the server's drawing at each redraw.
 * @param {Element | null} element
 * @param {"color" | "fill" | "stroke"} property
 */
function colourOf(element, property) {
  return () => (element ? getComputedStyle(element)[property] : "grey");
}

/**
 * @param {number[]} ticks
 * @param {number} step
 * @param {string} timeZone
 */
function timeLabels(ticks, step, timeZone) {
  const spansYears = ticks[ticks.length - 1] - ticks[0] > YEAR_SECONDS;

  /** @type {Intl.DateTimeFormatOptions} */
  const date = spansYears ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" };
  const dateFormat = new Intl.DateTimeFormat("en-GB", { ...date, timeZone });
  const timeFormat = new Intl.DateTimeFormat("en-GB", { timeStyle: step < 60 ? "medium" : "short", timeZone });

  return ticks.map((tick, index) => {
    const day = dateFormat.format(tick * 1000);
    if (step >= DAY_SECONDS) return day;

    const isNewDay = index === 0 || day !== dateFormat.format(ticks[index - 1] * 1000);
    return timeFormat.format(tick * 1000) + (isNewDay ? `\n${day}` : "");
  });
}

/**
 * A log axis has far more ticks than labels, and a line at each would hide the data.
 * @type {uPlot.Axis.Filter}
 */
function labelledTicks(plot, ticks, axisIndex, space, step) {
  return plot.axes[axisIndex].filter?.(plot, ticks, axisIndex, space, step) ?? ticks;
}

/**
 * A linear scale includes zero, so that small differences do not look large.
 * @param {Model} model
 * @returns {uPlot.Scale}
 */
function yScale(model) {
  if (model.y.log) return { distr: 3 };

  return {
    range(_, low, high) {
      const top = Math.max(high * 1.08, model.leastTop, 0);
      const bottom = Math.min(low * 1.08, 0);
      return [bottom, top > bottom ? top : 1];
    },
  };
}

/**
 * The ends of the x axis when all is shown, with room for the outer bars or for a lone point.
 * @param {Model} model
 */
export function wholeRange({ xValues, barWidth, x }) {
  const low = xValues[0];
  const high = xValues[xValues.length - 1];

  let margin = (barWidth ?? 0) / 2;
  if (low === high && !barWidth) {
    margin = x.time ? DAY_SECONDS : Math.abs(low) / 2 || 1;
  }
  return { min: low - margin, max: high + margin };
}

/**
 * @param {Model} model
 * @param {boolean} isBinary
 * @returns {uPlot.Scale}
 */
function xScale(model, isBinary) {
  const whole = wholeRange(model);
  const leastSpan = Math.min((model.barWidth ?? 0) * MIN_BARS_SHOWN, whole.max - whole.min);

  /** @type {uPlot.Range.Function} */
  function range(_, low, high) {
    if (high - low >= leastSpan) return [low, high];

    const start = Math.min(Math.max((low + high - leastSpan) / 2, whole.min), whole.max - leastSpan);
    return [start, start + leastSpan];
  }

  /** @type {uPlot.Scale} */
  const linear = { ...whole, time: model.x.time, range };

  return model.x.log ? { ...linear, distr: 3, log: isBinary ? 2 : 10 } : linear;
}

/**
 * @param {HTMLElement} figure
 * @param {Model} model
 * @returns {uPlot.Series[]}
 */
function seriesOf(figure, model) {
  const lines = figure.querySelectorAll(":scope > svg > g");

  return model.columns.map((_, index) => {
    if (model.barWidth) {
      const fill = colourOf(figure.querySelector(".bar"), "fill");
      return { fill, stroke: fill, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.78, 48] }) };
    }

    const stroke = colourOf(lines[index], "color");
    const dash = DASHES[index % DASHES.length].map((length) => length * devicePixelRatio);
    return { stroke, dash, width: 2, spanGaps: true, points: { size: 5, space: 6, fill: stroke } };
  });
}

/**
 * Shades each bar that was not measured, so that it does not pass for zero.
 * @param {uPlot} plot
 * @param {Model} model
 */
function shadeGaps(plot, model) {
  const { ctx: canvas, bbox: area } = plot;
  const halfWidth = (model.barWidth ?? 0) * 0.39;

  canvas.save();
  canvas.beginPath();
  canvas.rect(area.left, area.top, area.width, area.height);
  canvas.clip();
  canvas.fillStyle = "#8882";

  for (const [index, x] of model.xValues.entries()) {
    if (model.columns[0][index] === null) {
      const left = plot.valToPos(x - halfWidth, "x", true);
      canvas.fillRect(left, area.top, plot.valToPos(x + halfWidth, "x", true) - left, area.height);
    }
  }
  canvas.restore();
}

/**
 * @param {HTMLElement} figure
 * @param {Model} model
 * @returns {Omit<uPlot.Options, "width" | "height">}
 */
export function optionsFor(figure, model) {
  // Bars are the centre's days and hours. The axes of lines say that they are in UTC.
  const timeZone = (model.barWidth && document.body.dataset.zone) || "UTC";
  const isBinary = model.x.log && areBinary(model.xValues);

  /** @type {uPlot.Axis.Grid} */
  const grid = { stroke: colourOf(figure.querySelector(".grid"), "stroke"), width: 1, filter: labelledTicks };
  const axis = { font: FONT, stroke: colourOf(figure.querySelector("text"), "fill"), grid, ticks: { show: false } };

  /** @type {(isBinaryAxis: boolean) => uPlot.Axis.DynamicValues} */
  const numberLabels = (isBinaryAxis) => (_, ticks) => ticks.map((tick) => (tick === null ? "" : tickLabel(tick, isBinaryAxis)));
  /** @type {uPlot.Axis.DynamicValues} */
  const xLabels = model.x.time ? (_, ticks, _axis, _space, step) => timeLabels(ticks, step, timeZone) : numberLabels(isBinary);

  // A bar that stands for a day has no time of day. A day is an hour shorter when the clocks go forward.
  const isDaily = (model.barWidth ?? 0) > DAY_SECONDS / 2;
  const xSteps = isDaily ? { incrs: DAYS_BETWEEN_TICKS.map((days) => days * DAY_SECONDS) } : {};

  return {
    legend: { show: false },
    cursor: { y: false, points: { size: 9 } },
    padding: [10, 22, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), timeZone),
    scales: { x: xScale(model, isBinary), y: yScale(model) },
    axes: [
      { ...axis, ...xSteps, values: xLabels, size: model.x.time ? 42 : 28, space: 64, grid: { ...grid, show: !model.barWidth } },
      { ...axis, values: numberLabels(false), size: 46, space: 36 },
    ],
    series: [{}, ...seriesOf(figure, model)],
    hooks: { drawAxes: model.barWidth ? [(plot) => shadeGaps(plot, model)] : [] },
  };
}
