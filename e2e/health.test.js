// Health, status and benchmarks.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { downloadFrom, hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { fixture, lspciWithNarrowLink, startDemo } from "./support/portal.js";
import { until } from "./support/processes.js";

const DAY_MS = 86_400_000;
const BENCHMARK_TIMEOUT_MS = 120_000;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(8);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

/** Without an account, the page is a visitor's. */
async function open(t, account, path) {
  const page = await newPage(t, browser);
  if (account) {
    await signInToDemo(page, demo, account);
  }

  await page.goto(demo.url + path);
  await hydrated(page);
  return page;
}

async function countFindings(page) {
  const response = await page.request.get(`${demo.url}/api/v1/systems/castor/health`);
  const health = await response.json();
  return health.findings.length;
}

async function runNetpipe(page) {
  await press(page, "Run now");
  await page.getByText("NetPIPE bandwidth by message size").first().waitFor({ timeout: BENCHMARK_TIMEOUT_MS });
}

/** Where a point of a bandwidth chart is drawn, and the values that it stands for. */
async function readPoint(chart, index) {
  const point = chart.locator(".point").nth(index);
  const path = await point.getAttribute("d");
  const [, x, y] = path.match(/^M([\d.]+) ([\d.]+)/);

  const tooltip = await point.textContent();
  const numberAt = (pattern) => Number(tooltip.match(pattern)[1].replaceAll(",", ""));

  return { x: Number(x), y: Number(y), bytes: numberAt(/at ([\d,]+)/), bandwidth: numberAt(/: ([\d,.]+)/) };
}

/** Moves the pointer to a share of the way across a chart. */
async function pointAt(chart, share) {
  const area = chart.locator(".u-over");
  const { width } = await area.boundingBox();
  await area.hover({ position: { x: 1 + share * (width - 2), y: 40 } });
}

async function dragAcross(chart, from, to) {
  await pointAt(chart, from);
  await chart.page().mouse.down();
  await pointAt(chart, to);
  await chart.page().mouse.up();
}

/** The message sizes that a chart reads out at its left edge and its right. */
async function sizesAtBothEnds(chart) {
  const sizes = [];

  for (const share of [0, 1]) {
    await pointAt(chart, share);
    const readout = await chart.locator("output").textContent();
    sizes.push(readout.split("\n")[0]);
  }
  return sizes;
}

/** How far the middle one of three numbers is along the way from the first to the last. */
function shareOfWay([first, middle, last]) {
  return (middle - first) / (last - first);
}

/** On a log axis, distances are as the logarithms of the ratios. */
function assertLogAxis(points, axis, quantity) {
  const drawn = shareOfWay(points.map((point) => point[axis]));
  const expected = shareOfWay(points.map((point) => Math.log(point[quantity])));

  assert.ok(Math.abs(drawn - expected) < 0.01, JSON.stringify(points));
}

test("the demo shows its three faults, each with its next step", async (t) => {
  const page = await open(t, "admin", "/status");
  await until("three findings", async () => (await countFindings(page)) >= 3, 500);
  await page.reload();
  await inspect(page, "status");

  await page.getByRole("link", { name: "Health of its nodes" }).click();
  const findings = page.locator(".findings > li");
  const texts = await findings.allTextContents();
  assert.equal(texts.length, 3);
  assert.match(texts[0], /castor07.*narrow.*x8.*x4.*Reseat the card/);
  assert.match(texts[1], /castor19.*BIOS version differs.*1\.16.*1\.09.*Drain/);
  assert.match(texts[2], /castor23.*outside any job.*xhpl \(pid 4242\) of bob.*End it/);
  await page.getByText("Simulated hardware").waitFor();
  await inspect(page, "health");

  const visitor = await open(t, null, "/systems/castor/health");
  assert.doesNotMatch(await visitor.content(), /xhpl/);

  const inThreeDays = new Date(Date.now() + 3 * DAY_MS).toISOString().slice(0, 10);
  await findings.getByRole("link", { name: "castor07" }).click();
  await page.getByLabel("Note, for staff").fill("A riser is on order");
  await page.getByLabel("Until").fill(inThreeDays);
  await inspect(page, "health-node");
  await press(page, "Acknowledge");
  await page.getByText("admin: A riser is on order").waitFor();

  await visitor.getByText("Acknowledged: 1").waitFor();
  await visitor.getByRole("link", { name: "Earlier" }).click();
  await visitor.getByText("This is how things were").waitFor();
  await inspect(visitor, "health-past");

  const job = demo.run("alice", "sbatch", "--parsable", "-w", "castor07", "--wrap=false");
  const alice = await open(t, "alice", `/systems/castor/jobs/${job}`);
  await alice.getByText("Its nodes had trouble at the time.").waitFor();
  await inspect(alice, "job-health");
});

test("an admin pastes tool output and makes a token", async (t) => {
  const page = await open(t, "admin", "/systems/tribe/health");
  await inspect(page, "health-empty");

  await page.getByRole("link", { name: "Paste tool output" }).click();
  await page.getByLabel("Paste the output").fill(lspciWithNarrowLink() + fixture("ibstat"));
  await press(page, "Judge it");
  await page.getByRole("alert").waitFor();
  await inspect(page, "health-paste");

  await page.getByLabel("Node", { exact: true }).fill("icompute-0-3");
  await press(page, "Judge it");
  await page.getByText("PCIe link is narrow").waitFor();

  await page.getByText("Forget this node's report").click();
  await press(page, "Forget icompute-0-3");
  await page.getByText("The report of icompute-0-3 is forgotten.").waitFor();

  await page.goto(`${demo.url}/admin/feeds`);
  await page.getByLabel("Name").fill("Rack 1");
  await page.getByLabel("Nodes, for health").fill("n[1-8]");
  await press(page, "Create token");
  await page.getByText("hpcf_").waitFor();
  await inspect(page, "feeds");
});

test("Run now sends NetPIPE through Slurm, and its curve appears", async (t) => {
  const page = await open(t, "admin", "/systems/castor/benchmarks");
  await runNetpipe(page);
  await inspect(page, "benchmark-run");
  await press(page, "Freeze as baseline");

  await runNetpipe(page);
  await press(page, "Freeze as baseline");

  const file = { name: "hpl.out", mimeType: "text/plain", buffer: Buffer.from(fixture("hpl")) };
  await page.getByRole("link", { name: "Import" }).click();
  await page.getByLabel("Or choose files").setInputFiles(file);
  await inspect(page, "benchmark-import");
  await press(page, "Import");
  await page.getByText("853.38 GFlop/s").waitFor();

  await page.goto(`${demo.url}/systems/castor/benchmarks`);
  await inspect(page, "benchmarks");
});

test("a chart zooms, and gives its values to the pointer, the keys and a spreadsheet", async (t) => {
  const page = await open(t, null, "/systems/tribe/benchmarks");
  const chart = page.locator("figure").first();

  await chart.locator(".plot").focus();
  await page.keyboard.press("ArrowRight");
  assert.match(await chart.locator("output").textContent(), /^2 bytes\n[^]*QLogic MPI: 3.6084 MB\/s/);

  assert.deepEqual(await sizesAtBothEnds(chart), ["1 bytes", "2,097,152 bytes"]);
  await dragAcross(chart, 0.32, 0.68);
  assert.deepEqual(await sizesAtBothEnds(chart), ["128 bytes", "16,384 bytes"]);
  await page.keyboard.press("0");
  assert.deepEqual(await sizesAtBothEnds(chart), ["1 bytes", "2,097,152 bytes"]);
  await inspect(page, "benchmarks-tribe");

  await chart.getByText("Show as a table").click();
  await chart.getByRole("cell", { name: "3.6084", exact: true }).waitFor();

  const points = await Promise.all([1, 4, 15].map((index) => readPoint(chart, index)));
  assertLogAxis(points, "x", "bytes");
  assertLogAxis(points, "y", "bandwidth");

  const download = await downloadFrom(page, () => chart.getByRole("link", { name: "CSV" }).click());
  const csv = readFileSync(await download.path(), "utf8");
  assert.equal(csv.trim().split("\n").length, 45);
});
