// Turns a figure's `data-chart` into columns for uPlot, and its values into words.

/**
 * @typedef {{label: string, log: boolean, time: boolean}} Axis
 * @typedef {{title: string, x: Axis, y: Axis, series: {name: string, points: [number, number][]}[]}} Lines
 * @typedef {{title: string, least_top: number, bars: [string, number | null][], starts: string[]}} Bars
 *
 * @typedef {object} Model
 * @property {string} title
 * @property {Axis} x
 * @property {Axis} y
 * @property {number[]} xValues In rising order.
 * @property {(number | null)[][]} columns Each series' value at each x.
 * @property {number} [barWidth] On the x axis. A chart of lines has none.
 * @property {number} leastTop
 * @property {(index: number) => string} describeX
 * @property {(series: number, value: number) => string} describeValue
 */

const PREFIXES = ["", " k", " M", " G", " T"];
const BINARY_PREFIXES = ["", " Ki", " Mi", " Gi", " Ti"];
const HOUR_SECONDS = 3600;

/**
 * The unit in an axis's label: `MB/s`, from `Bandwidth (MB/s)`.
 * @param {Axis} axis
 */
function unitOf(axis) {
  return axis.label.split("(").at(-1)?.replace(/\)$/, "") ?? "";
}

/**
 * Whether the values are powers of two, as message sizes are.
 * @param {number[]} values
 */
export function areBinary(values) {
  return values.every((value) => value >= 1 && Number.isInteger(Math.log2(value)));
}

/**
 * A tick's label, such as `16`, `64 Ki` or `10 k`.
 * @param {number} tick
 * @param {boolean} isBinary
 */
export function tickLabel(tick, isBinary) {
  const base = isBinary ? 1024 : 1000;
  const prefixes = isBinary ? BINARY_PREFIXES : PREFIXES;
  const power = Math.max(0, prefixes.filter((_, index) => Math.abs(tick) >= base ** index).length - 1);

  return `${Number((tick / base ** power).toPrecision(6))}${prefixes[power]}`;
}

/**
 * Puts all series on one list of x values. An x stands as often as a series has points at it.
 * @param {Lines["series"]} series
 */
function align(series) {
  /** @type {Map<number, number[][]>} */
  const valuesByX = new Map();
  for (const [index, { points }] of series.entries()) {
    for (const [x, y] of points) {
      const values = valuesByX.get(x) ?? series.map(() => /** @type {number[]} */ ([]));
      values[index].push(y);
      valuesByX.set(x, values);
    }
  }

  const rows = [...valuesByX]
    .sort(([left], [right]) => left - right)
    .flatMap(([x, values]) => {
      const length = Math.max(...values.map((atX) => atX.length));
      return Array.from({ length }, (_, repeat) => ({ x, values: values.map((atX) => atX[repeat] ?? null) }));
    });

  return {
    xValues: rows.map((row) => row.x),
    columns: series.map((_, index) => rows.map((row) => row.values[index])),
  };
}

/**
 * @param {Lines} lines
 * @returns {Model}
 */
function fromLines({ title, x, y, series }) {
  const { xValues, columns } = align(series);

  /** @param {number} index */
  function describeX(index) {
    if (!x.time) return `${xValues[index].toLocaleString("en", { maximumSignificantDigits: 15 })} ${unitOf(x)}`;

    const time = new Date(xValues[index] * 1000);
    return `${time.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" })} UTC`;
  }

  return {
    title,
    x,
    y,
    xValues,
    columns,
    leastTop: 0,
    describeX,
    describeValue: (index, value) => `${series[index].name}: ${value} ${unitOf(y)}`,
  };
}

/**
 * @param {Bars} chart
 * @returns {Model}
 */
function fromBars({ title, least_top: leastTop, bars, starts }) {
  const xValues = starts.map((start) => Date.parse(start) / 1000);

  return {
    title,
    x: { label: "", log: false, time: true },
    y: { label: "", log: false, time: false },
    xValues,
    columns: [bars.map(([, value]) => value)],
    barWidth: xValues.length > 1 ? xValues[1] - xValues[0] : 24 * HOUR_SECONDS,
    leastTop,
    describeX: (index) => bars[index][0],
    describeValue: (_, value) => value.toLocaleString("en", { maximumSignificantDigits: 4 }),
  };
}

/**
 * @param {HTMLElement} figure
 * @returns {Model}
 */
export function readModel(figure) {
  const data = JSON.parse(figure.dataset.chart ?? "");
  return "bars" in data ? fromBars(data) : fromLines(data);
}
