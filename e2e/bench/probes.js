// A report from each of 10,000 nodes, once a minute.
import { setTimeout as sleep } from "node:timers/promises";

import { startDemo } from "../support/portal.js";
import { until } from "../support/processes.js";
import { startPortal } from "./portal.js";
import { call, cpuSeconds, round } from "./tools.js";

const NODES = 10_000;

/** What the real probe says of one of the demo's nodes. */
async function realReport() {
  const demo = await startDemo(2);
  const ask = () => call(`${demo.url}/api/v1/systems/castor/health/nodes/castor01`, { headers: { authorization: `Bearer ${demo.tokens.admin}` } });
  return (await until("a report", () => ask().catch(() => null)).finally(demo.stop)).json().inventory;
}

export async function probes(report) {
  const [inventory, portal] = [await realReport(), await startPortal("")];
  const headers = { authorization: `Bearer ${portal.run("feed-token", "health", "castor", "--nodes", `nid[1-${NODES}]`)}` };
  async function minute() {
    const [began, sent] = [performance.now(), []];
    for (let node = 1; node <= NODES; node++) {
      await sleep(began + (node * 60_000) / NODES - performance.now());
      const body = JSON.stringify({ ...inventory, load: Math.random() });
      sent.push(call(`${portal.url}/api/v1/systems/castor/health/nodes/nid${node}`, { method: "PUT", agent: false, headers, body }));
    }
    await Promise.all(sent);
    return (performance.now() - began) / 1000;
  }
  await minute();
  const [before, seconds] = [cpuSeconds(portal.pid), await minute()];
  const share = (cpuSeconds(portal.pid) - before) / seconds;
  const { nodes } = (await call(`${portal.url}/api/v1/systems/castor/health`)).json();
  const judged = nodes.filter((node) => node.state !== "unknown").length;
  const measured = `${round(share)} of a core; ${round(judged)} nodes judged, in ${round(seconds)} s`;
  report("Probe reports from 10,000 nodes, once a minute", "0.25 of a core", measured, share < 0.25 && judged === NODES && seconds < 62);
}
