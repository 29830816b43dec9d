// The live cluster: queue, nodes, explanations, usage and notices.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { startDemo } from "./support/portal.js";

let browser, demo;
before(async () => ([browser, demo] = [await launchBrowser(), await startDemo(8)]));
after(() => Promise.all([browser?.close(), demo?.stop()]));

const sbatch = (user, ...options) => demo.run(user, "sbatch", "--parsable", "--time=20", ...options);

async function open(t, account, path) {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, account);
  await page.goto(demo.url + path);
  await hydrated(page);
  return page;
}

test("the queue and the node map follow the cluster", async (t) => {
  const [queue, nodes] = [await open(t, "alice", "/systems/castor/queue"), await open(t, "admin", "/systems/castor/nodes")];
  sbatch("alice", "-J", "sweep", "--array=1-20%3", "--gpus=2", "-c6", "--wrap=sleep 900");
  sbatch("bob", "--exclusive", "--wrap=sleep 900");
  await queue.getByText("20 tasks: 3 running, 17 waiting").waitFor();
  const wide = sbatch("alice", "-J", "wide", "-N8", "--exclusive", "--wrap=true");
  await queue.getByRole("link", { name: "wide" }).waitFor();
  await inspect(queue, "queue");
  await queue.getByLabel("Name, id or project").fill("wide");
  await press(queue, "Filter");
  await queue.waitForURL(/q=wide/);
  assert.equal(await queue.locator("tbody tr").count(), 1);
  await queue.getByRole("link", { name: "wide" }).click();
  await queue.getByText("That is only an estimate").waitFor();
  await inspect(queue, "job-waiting");
  demo.run("alice", "scancel", wide);

  demo.run("root", "scontrol", "update", "node=castor08", "state=drain", "reason=A fan has failed");
  await nodes.getByText("A fan has failed").waitFor();
  await inspect(nodes, "nodes");
  await nodes.getByRole("link", { name: "castor08: Drained" }).click();
  await nodes.getByText("NodeName=castor08 State=RESUME").waitFor();
  await inspect(nodes, "node");
});

test("a failure is explained and told, and runs again with its fix", async (t) => {
  const page = await open(t, "alice", "/jobs/new");
  await page.getByLabel("Script", { exact: true }).fill("#!/bin/bash\n#SBATCH -t5 -G1 -J greet -e errors\nseq 30000\nuntil [ -e go ]; do sleep 0.2; done\nhello\n");
  await press(page, "Submit job");
  await press(page, "Notify me");
  await page.getByRole("button", { name: "Stop notifying me" }).waitFor();
  demo.run("alice", "touch", "go");
  await page.getByText("A command was not found").waitFor();
  await page.locator(".output", { hasText: "Errors" }).getByText("hello: command not found").waitFor();
  await page.getByRole("button", { name: "Stop notifying me" }).waitFor({ state: "hidden" });
  await inspect(page, "job-diagnosis");
  const jobPage = page.url();

  await page.getByRole("link", { name: "Load earlier" }).click();
  await page.getByRole("link", { name: "Start" }).click();
  assert.match(await page.locator("samp").textContent(), /^1\n2\n/);
  await page.goto(page.url().replace(/before=\d+/, "before=100"));
  await inspect(page, "job-output");
  await page.goto(jobPage);
  await page.getByRole("link", { name: "Run again with “module load hello/1.0”" }).click();
  await press(page, "Submit job");
  await page.getByText("Its script ended without an error").waitFor();

  await page.goto(`${demo.url}/notices`);
  await page.getByText("“greet” failed").waitFor();
  await inspect(page, "notices");
  for (const path of ["usage", "systems/castor/utilisation"]) {
    await page.goto(`${demo.url}/${path}`);
    await inspect(page, path.split("/").pop());
  }
});

test("ten tabs all keep working", async (t) => {
  const first = await open(t, "bob", "/jobs");
  // Headless Chromium calls every tab visible, so the test says which one is in front.
  const show = (page, isShown) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, !isShown);
  const tabs = [first];
  while (tabs.length < 10) {
    await show(tabs.at(-1), false);
    tabs.push(await first.context().newPage());
    await tabs.at(-1).goto(`${demo.url}/systems/castor/queue`);
    await hydrated(tabs.at(-1));
  }
  sbatch("bob", "--hold", "-J", "latest", "--wrap=true");
  for (const tab of tabs) {
    await show(tab, true);
    await tab.getByRole("link", { name: "latest" }).waitFor();
    await show(tab, false);
  }
});
