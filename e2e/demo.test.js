// The demo, used as a newcomer would.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { follow, hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { shownJobId } from "./support/jobs.js";
import { startDemo } from "./support/portal.js";

/** The test opens each gate in turn, so that no state can pass unseen. */
const GATED_SCRIPT = `#!/bin/bash
echo "CUDA_VISIBLE_DEVICES=$CUDA_VISIBLE_DEVICES"
until [ -e gate-1 ]; do sleep 0.1; done
echo "<b>second</b> line"
until [ -e gate-2 ]; do sleep 0.1; done`;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(32);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

function waitForState(page, state) {
  return page.locator(".job-state .badge", { hasText: state }).waitFor();
}

function waitForOutput(page, text) {
  return page.locator(".output pre", { hasText: text }).waitFor();
}

/** Returns the job's id. */
async function submitWithTwoGpus(page, name, script) {
  await page.goto(`${demo.url}/jobs/new`);
  await hydrated(page);

  await editor(page, "Script").fill(script);
  await page.getByLabel("Job name").fill(name);
  await page.getByLabel("GPUs per node").fill("2");
  await press(page, "Submit job");

  await page.waitForURL(/\/jobs\/\d+$/);
  return shownJobId(page);
}

async function apiStatusWith(token) {
  const response = await fetch(`${demo.url}/api/v1/me`, { headers: { authorization: `Bearer ${token}` } });
  return response.status;
}

test("a visitor reads about Castor, and sees what is free change", async (t) => {
  const page = await newPage(t, browser);
  await page.goto(demo.url);
  await inspect(page, "home-visitor");

  await page.getByRole("link", { name: "All systems" }).click();
  await inspect(page, "systems");

  await page.getByRole("link", { name: "Castor" }).click();
  await page.getByText("64 of 64 free").waitFor();
  const text = await page.locator("main").innerText();
  for (const fact of ["384", "768 GB", "42.56 TFlop/s", "/scratch", "/project", "/store", "ela.example.org"]) {
    assert.ok(text.includes(fact), fact);
  }
  await inspect(page, "castor");

  demo.run("root", "scontrol", "update", "node=castor32", "state=drain", "reason=test");
  t.after(() => demo.run("root", "scontrol", "update", "node=castor32", "state=resume"));
  await page.getByText("62 of 64 free, 2 unavailable").waitFor();

  await page.goto(`${demo.url}/systems/nothing`);
  await inspect(page, "not-found");

  await page.goto(`${demo.url}/jobs`);
  await page.getByText("Open the link that the demo printed").waitFor();
});

test("alice runs a two-GPU job, watches it without reloading, and cancels a second", async (t) => {
  const page = await newPage(t, browser);
  await page.goto(demo.sign_in_url);
  await inspect(page, "sign-in");

  await signInToDemo(page, demo, "alice");
  await follow(page, "Castor");
  await page.getByText("/scratch/castor/alice").waitFor();
  await page.getByRole("link", { name: "Submit a job" }).click();
  await page.getByLabel("Job name").waitFor();
  await inspect(page, "new-job");

  // The job waits for as long as its partition is down.
  demo.run("root", "scontrol", "update", "partition=gpu", "state=down");
  await submitWithTwoGpus(page, "two-gpus", GATED_SCRIPT);
  await waitForState(page, "Pending");
  await page.evaluate(() => {
    window.wasNotReloaded = true;
  });

  demo.run("root", "scontrol", "update", "partition=gpu", "state=up");
  await waitForState(page, "Running");
  await waitForOutput(page, "CUDA_VISIBLE_DEVICES=0,1");

  demo.run("alice", "touch", "gate-1");
  await waitForOutput(page, "<b>second</b> line");
  await inspect(page, "job");

  demo.run("alice", "touch", "gate-2");
  await waitForState(page, "Completed");
  assert.equal(await page.evaluate(() => window.wasNotReloaded), true);

  const secondJob = await submitWithTwoGpus(page, "to-cancel", "#!/bin/bash\nsleep 600");
  await waitForState(page, "Running");
  await page.getByText("Cancel job…").click();
  await press(page, "Yes, cancel it");
  await waitForState(page, "Cancelled");
  assert.match(demo.run("alice", "scontrol", "show", "job", secondJob), /JobState=CANCELLED/);

  await page.goto(`${demo.url}/jobs`);
  demo.run("alice", "sbatch", "--job-name=over-ssh", "--hold", "--wrap=true");
  await page.getByRole("link", { name: "over-ssh" }).waitFor();
  await inspect(page, "my-jobs");

  // A browser has six connections to a site, so each filter must close the stream of the one before.
  for (const typed of ["o", "ov", "ove", "over", "over-", "over-s", "over-ss"]) {
    await page.getByLabel("Name, id or project").fill(typed);
    await page.waitForURL((url) => url.searchParams.get("q") === typed);
  }
  demo.run("alice", "sbatch", "--job-name=over-ssh-again", "--hold", "--wrap=true");
  await page.getByRole("link", { name: "over-ssh-again" }).waitFor();
  assert.deepEqual(await page.locator("tbody th a").allInnerTexts(), ["over-ssh-again", "over-ssh"]);

  await page.locator("h1").click();
  await page.keyboard.type("/two-gp");
  await page.getByRole("option", { name: /two-gpus.*completed/ }).click();
  await waitForState(page, "Completed");

  await page.goto(demo.url);
  await inspect(page, "home");
});

test("a job can be submitted and cancelled without JavaScript", async (t) => {
  const page = await newPage(t, browser, { javaScriptEnabled: false });
  await signInToDemo(page, demo, "bob");

  await page.getByRole("link", { name: "Submit a job" }).first().click();
  await page.getByLabel("Job name").fill("no-scripts");
  await press(page, "Submit job");

  await page.getByText("Cancel job…").click();
  await press(page, "Yes, cancel it");
  await waitForState(page, /Cancelled|Completing/);

  const queue = demo.run("bob", "squeue", "--me", "--states=all", "--format=%j %T");
  assert.match(queue, /no-scripts (CANCELLED|COMPLETING)/);
});

test("a token made on the account page works until it is revoked", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "carol");

  await page.goto(`${demo.url}/account`);
  await page.getByLabel("What is it for?").fill("laptop");
  await press(page, "Create token");
  const token = await page.locator(".command code").first().innerText();
  assert.equal(await apiStatusWith(token), 200);
  await inspect(page, "account");

  await press(page, "Revoke laptop");
  await page.getByRole("row", { name: /laptop/ }).waitFor({ state: "detached" });
  assert.equal(await apiStatusWith(token), 401);
});
