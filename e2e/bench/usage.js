// A year's usage page, the first time and once its days are summed.
import assert from "node:assert/strict";

import { YEAR_SECONDS } from "./grown.js";
import { startOnReplay } from "./portal.js";
import { call, compareTimes, getJson, median } from "./tools.js";

async function measure(jobCount) {
  const portal = await startOnReplay({ jobs: 90, nodes: 32, finished: jobCount });
  const aYearAgo = new Date(Date.now() - YEAR_SECONDS * 1000).toISOString().slice(0, 10);
  const headers = { cookie: portal.cookie };

  async function timeView() {
    const response = await call(`${portal.url}/usage?from=${aYearAgo}`, { headers });
    return response.ms;
  }

  const firstMs = await timeView();
  const laterTimes = [];
  while (laterTimes.length < 51) {
    laterTimes.push(await timeView());
  }

  const { total, notices } = await getJson(`${portal.url}/api/v1/usage?from=${aYearAgo}`, headers);
  assert.equal(Math.round(total.core_hours * 6), jobCount, "each job took a core for ten minutes");
  assert.deepEqual(notices, []);

  await portal.stop();
  return { firstMs, laterMs: median(laterTimes) };
}

export async function usage(report) {
  const small = await measure(100_000);
  const large = await measure(1_000_000);

  report({
    work: "A year's usage over 1,000,000 jobs, against 100,000",
    target: "2 times",
    measured: compareTimes(large.laterMs, small.laterMs),
    isMet: large.laterMs <= 2 * small.laterMs,
  });
  report({
    work: "The same, the first time that a reader asks",
    target: "2 times",
    measured: compareTimes(large.firstMs, small.firstMs),
    isMet: large.firstMs <= 2 * small.firstMs,
  });
}
