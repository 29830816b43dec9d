// Single requests, what processes cost, and arithmetic.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";

const TICKS_PER_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));

/** Makes one request, which must succeed, and times it. The body stays as it was on the wire. */
export async function call(url, { body, ...options } = {}) {
  const began = performance.now();
  const outgoing = request(url, options);
  // slurmrestd writes a stray header after its last answer, which Node takes for an error.
  outgoing.on("error", () => {});
  outgoing.end(body);

  const [response] = await once(outgoing, "response");
  const bytes = Buffer.concat(await response.toArray());
  assert.ok(response.statusCode < 400, `${url}: ${response.statusCode} ${bytes}`);

  return {
    headers: response.headers,
    bytes,
    text: () => bytes.toString(),
    json: () => JSON.parse(bytes),
    ms: performance.now() - began,
  };
}

export async function getJson(url, headers) {
  const response = await call(url, { headers });
  return response.json();
}

export function cpuSeconds(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const fieldsAfterName = stat.split(") ").at(-1).split(" ");
  const userTicks = Number(fieldsAfterName[11]);
  const systemTicks = Number(fieldsAfterName[12]);

  return (userTicks + systemTicks) / TICKS_PER_SECOND;
}

/** The machine's CPU time so far, and the part that its host gave to others. */
export function machineTicks() {
  const ticks = readFileSync("/proc/stat", "utf8").split(/\s+/).slice(1, 9).map(Number);
  return { all: sum(ticks), stolen: ticks[7] };
}

/** A figure of a process's memory. `VmHWM` is the most that was ever resident. */
export function megabytes(pid, field = "VmHWM") {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const kibibytes = Number(status.match(`${field}:\\s+(\\d+)`)[1]);

  return Math.round((kibibytes * 1024) / 1e6);
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function percentile(values, share) {
  const sorted = values.toSorted((left, right) => left - right);
  return sorted[Math.ceil(values.length * share) - 1];
}

export function median(values) {
  return percentile(values, 0.5);
}

/** Writes a number with two significant digits, or with three from 10 on. */
export function round(value) {
  const digits = value < 10 ? 2 : 3;
  return Number(value.toPrecision(digits)).toLocaleString("en");
}

/** Writes a comparison of two durations, such as "2 times (8 and 4 ms)". */
export function compareTimes(measuredMs, baselineMs) {
  return `${round(measuredMs / baselineMs)} times (${round(measuredMs)} and ${round(baselineMs)} ms)`;
}

/** A source of random choices that are the same in each run. */
export function seededRandom(seed) {
  let state = seed;

  /** A whole number that is at least 0 and less than `limit`. */
  function below(limit) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  }

  function oneOf(choices) {
    return choices[below(choices.length)];
  }

  return { below, oneOf };
}
