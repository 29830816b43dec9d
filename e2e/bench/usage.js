// A year's usage page, the first time and once its days are summed.
import assert from "node:assert/strict";

import { YEAR } from "./grown.js";
import { startOnReplay } from "./portal.js";
import { call, percentile, round } from "./tools.js";

async function measure(finished) {
  const portal = await startOnReplay({ jobs: 90, nodes: 32, finished });
  const query = `from=${new Date(Date.now() - YEAR * 1000).toISOString().slice(0, 10)}`;
  const view = (path) => call(`${portal.url}${path}?${query}`, { headers: { cookie: portal.cookie } });
  const [first, times] = [(await view("/usage")).ms, []];
  while (times.length < 51) times.push((await view("/usage")).ms);
  const { total, notices } = (await view("/api/v1/usage")).json();
  assert.deepEqual([Math.round(total.core_hours * 6), notices], [finished, []], "each job took a core for ten minutes");
  await portal.stop();
  return { first, again: percentile(times, 0.5) };
}

export async function usage(report) {
  const [small, large] = [await measure(100_000), await measure(1_000_000)];
  for (const [key, work] of [["again", "A year's usage over 1,000,000 jobs, against 100,000"], ["first", "The same, the first time that a reader asks"]]) {
    report(work, "2 times", `${round(large[key] / small[key])} times (${round(large[key])} and ${round(small[key])} ms)`, large[key] <= 2 * small[key]);
  }
}
