// A report from each of 10,000 nodes, once a minute.
import { setTimeout as sleep } from "node:timers/promises";

import { startDemo } from "../support/portal.js";
import { until } from "../support/processes.js";
import { startPortal } from "./portal.js";
import { call, cpuSeconds, getJson, round } from "./tools.js";

const NODE_COUNT = 10_000;
const MINUTE_MS = 60_000;

/** What the real probe says of one of the demo's nodes. */
async function realInventory() {
  const demo = await startDemo(2);

  try {
    const url = `${demo.url}/api/v1/systems/castor/health/nodes/castor01`;
    const headers = { authorization: `Bearer ${demo.tokens.admin}` };
    const node = await until("a report", () => getJson(url, headers).catch(() => null));
    return node.inventory;
  } finally {
    await demo.stop();
  }
}

/** Spreads the reports of all nodes over a minute. Returns the seconds until the last was answered. */
async function sendReports(portal, token, inventory) {
  const headers = { authorization: `Bearer ${token}` };
  const began = performance.now();
  const calls = [];

  for (let node = 1; node <= NODE_COUNT; node++) {
    const due = began + (node * MINUTE_MS) / NODE_COUNT;
    await sleep(due - performance.now());

    const url = `${portal.url}/api/v1/systems/castor/health/nodes/nid${node}`;
    const body = JSON.stringify({ ...inventory, load: Math.random() });
    calls.push(call(url, { method: "PUT", agent: false, headers, body }));
  }

  await Promise.all(calls);
  return (performance.now() - began) / 1000;
}

export async function probes(report) {
  const inventory = await realInventory();
  const portal = await startPortal("");
  const token = portal.run("feed-token", "health", "castor", "--nodes", `nid[1-${NODE_COUNT}]`);

  // In the first minute every node is new, so the second is measured.
  await sendReports(portal, token, inventory);

  const cpuBefore = cpuSeconds(portal.pid);
  const seconds = await sendReports(portal, token, inventory);
  const shareOfCore = (cpuSeconds(portal.pid) - cpuBefore) / seconds;

  const { nodes } = await getJson(`${portal.url}/api/v1/systems/castor/health`);
  const judged = nodes.filter((node) => node.state !== "unknown").length;

  report({
    work: "Probe reports from 10,000 nodes, once a minute",
    target: "0.25 of a core",
    measured: `${round(shareOfCore)} of a core; ${round(judged)} nodes judged, in ${round(seconds)} s`,
    isMet: shareOfCore < 0.25 && judged === NODE_COUNT && seconds < 62,
  });
}
