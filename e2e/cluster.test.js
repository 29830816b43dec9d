// The live cluster: queue, nodes, explanations, usage and notices.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { startDemo } from "./support/portal.js";

/** It prints a long log, waits for the file `go`, and then calls a command whose module is not loaded. */
const FAILING_SCRIPT = `#!/bin/bash
#SBATCH -t5 -G1 -J greet -e errors
seq 30000
printf '\\e[32mready\\e[0m at https://example.org/run.\\n'
until [ -e go ]; do sleep 0.2; done
echo Ready again
hello
`;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(8);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

function sbatch(user, ...options) {
  return demo.run(user, "sbatch", "--parsable", "--time=20", ...options);
}

async function open(t, account, path) {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, account);

  await page.goto(demo.url + path);
  await hydrated(page);
  return page;
}

/** Headless Chromium calls every tab visible, so a test must say which one is in front. */
function setVisible(tab, isVisible) {
  return tab.evaluate((isHidden) => {
    Object.defineProperty(document, "hidden", { value: isHidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, !isVisible);
}

test("the queue and the node map follow the cluster", async (t) => {
  const queue = await open(t, "alice", "/systems/castor/queue");
  const nodes = await open(t, "admin", "/systems/castor/nodes");

  sbatch("alice", "-J", "sweep", "--array=1-20%3", "--gpus=2", "-c6", "--wrap=sleep 900");
  sbatch("bob", "--exclusive", "--wrap=sleep 900");
  await queue.getByText("20 tasks: 3 running, 17 waiting").waitFor();

  const wideJob = sbatch("alice", "-J", "wide", "-N8", "--exclusive", "--wrap=true");
  await queue.getByRole("link", { name: "wide" }).waitFor();
  await inspect(queue, "queue");

  await queue.getByLabel("Name, id or project").fill("wide");
  await press(queue, "Filter");
  await queue.waitForURL(/q=wide/);
  assert.equal(await queue.locator("tbody tr").count(), 1);

  await queue.getByRole("link", { name: "wide" }).click();
  await queue.getByText("That is only an estimate").waitFor();
  await inspect(queue, "job-waiting");
  demo.run("alice", "scancel", wideJob);

  demo.run("root", "scontrol", "update", "node=castor08", "state=drain", "reason=A fan has failed");
  await nodes.getByText("A fan has failed").waitFor();
  await inspect(nodes, "nodes");

  await nodes.getByRole("link", { name: "castor08: Drained" }).click();
  await nodes.getByText("NodeName=castor08 State=RESUME").waitFor();
  await inspect(nodes, "node");
});

test("a failure is explained and told, and runs again with its fix", async (t) => {
  const page = await open(t, "alice", "/jobs/new");
  await editor(page, "Script").fill(FAILING_SCRIPT);
  await press(page, "Submit job");
  await press(page, "Notify me");
  await page.getByRole("button", { name: "Stop notifying me" }).waitFor();

  const log = page.locator(".output").first();
  await log.locator(".ansi-green", { hasText: "ready" }).waitFor();
  assert.equal(await log.locator("samp a").getAttribute("href"), "https://example.org/run");
  await log.getByLabel("Search the output").fill("ready");
  await log.getByText("1 of 1").waitFor();

  demo.run("alice", "touch", "go");
  await log.getByText("1 of 2").waitFor();
  await log.getByLabel("Previous match").click();
  await log.getByText("2 of 2").waitFor();
  await page.getByText("A command was not found").waitFor();
  await page.locator(".output", { hasText: "Errors" }).getByText("hello: command not found").waitFor();
  await page.getByRole("button", { name: "Stop notifying me" }).waitFor({ state: "hidden" });
  await inspect(page, "job-diagnosis");
  const jobUrl = page.url();

  await page.getByRole("link", { name: "Load earlier" }).click();
  await page.getByRole("link", { name: "Start" }).click();
  assert.match(await page.locator("samp").textContent(), /^1\n2\n/);
  await page.goto(page.url().replace(/before=\d+/, "before=100"));
  await page.getByLabel("Search the output").fill("23");
  await page.getByRole("link", { name: "Line 23" }).click();
  await page.waitForURL(/#stdout-23$/);
  await inspect(page, "job-output");

  await page.goto(jobUrl);
  await page.getByRole("link", { name: "Run again with “module load hello/1.0”" }).click();
  await press(page, "Submit job");
  await page.getByText("Its script ended without an error").waitFor();

  await page.goto(`${demo.url}/notices`);
  await page.getByText("“greet” failed").waitFor();
  await inspect(page, "notices");

  await page.goto(`${demo.url}/usage`);
  await inspect(page, "usage");
  await page.goto(`${demo.url}/systems/castor/utilisation`);
  await inspect(page, "utilisation");
});

test("ten tabs all keep working", async (t) => {
  const firstTab = await open(t, "bob", "/jobs");
  const tabs = [firstTab];

  while (tabs.length < 10) {
    await setVisible(tabs.at(-1), false);

    const tab = await firstTab.context().newPage();
    await tab.goto(`${demo.url}/systems/castor/queue`);
    await hydrated(tab);
    tabs.push(tab);
  }

  sbatch("bob", "--hold", "-J", "latest", "--wrap=true");
  for (const tab of tabs) {
    await setVisible(tab, true);
    await tab.getByRole("link", { name: "latest" }).waitFor();
    await setVisible(tab, false);
  }
});
