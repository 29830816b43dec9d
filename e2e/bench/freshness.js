// How soon a changed state reaches an open page, also while the whole queue is read.
import { setTimeout as sleep } from "node:timers/promises";

import { until } from "../support/processes.js";
import { startOnReplay } from "./portal.js";
import { openStream } from "./streams.js";
import { percentile, round, seededRandom } from "./tools.js";

const CALM_MS = 120_000;

/** Returns a function that gives the seconds from its call until the stream has shown a job. */
export function timerOn(stream) {
  let received = "";
  stream.on("data", (chunk) => {
    received += chunk;
  });

  return async (job) => {
    const began = performance.now();
    await until(`job ${job}`, () => received.includes(`/jobs/${job}\\"`), 20);
    return (performance.now() - began) / 1000;
  };
}

export function reportDelays(report, work, maxSeconds, delays) {
  const p95 = percentile(delays, 0.95);
  const measured = `${round(p95)} s, of ${delays.length} changes`;

  report({ work, target: `${maxSeconds} s`, measured, isMet: p95 <= maxSeconds });
}

export async function freshness(report) {
  const portal = await startOnReplay({ jobs: 100_000, nodes: 10_000 });
  const stream = await openStream(portal, "systems/castor/queue?state=ended&q=watched&sort=newest", portal.cookie);
  const secondsUntilShown = timerOn(stream);
  const random = seededRandom(5);

  async function cancelJobsWhile(goesOn) {
    const delays = [];
    while (await goesOn()) {
      await sleep(random.below(4000));
      delays.push(secondsUntilShown(await portal.control("cancel")));
    }
    return Promise.all(delays);
  }

  const calmEnd = performance.now() + CALM_MS;
  const calm = await cancelJobsWhile(() => performance.now() < calmEnd);
  reportDelays(report, "100,000 jobs, replayed: a changed state reaches the page (p95)", 15, calm);

  const countCalls = async () => (await portal.control("calls")).filter((name) => name === "slurm/jobs").length;
  const callsBefore = await countCalls();
  const queuesBefore = await portal.control("queuesSent");
  await portal.control("prepare");
  await portal.control("switch");
  await until("a whole read", async () => (await countCalls()) > callsBefore, 500);

  const busy = await cancelJobsWhile(async () => (await portal.control("queuesSent")) === queuesBefore);
  reportDelays(report, "The same, while the whole queue is read", 15, busy);
}
