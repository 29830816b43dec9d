// A refused form comes back with what was typed, and a saved one says so.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { startDemo } from "./support/portal.js";

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(2);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

for (const javaScriptEnabled of [true, false]) {
  test(`a time limit is refused twice and then taken, ${javaScriptEnabled ? "with" : "without"} scripts`, async (t) => {
    const page = await newPage(t, browser, { javaScriptEnabled });
    await signInToDemo(page, demo, "alice");

    const job = demo.run("alice", "sbatch", "--parsable", "--hold", "--time=20", "--wrap=true");
    const jobUrl = `${demo.url}/systems/castor/jobs/${job}`;
    await page.goto(jobUrl);
    await page.getByText("Shorten…").click();

    const limitField = page.getByLabel("New time limit");
    for (const typed of ["soon", "later"]) {
      await limitField.fill(typed);
      await press(page, "Shorten it");
      await page.getByRole("alert").filter({ hasText: typed }).waitFor();
      assert.equal(await limitField.inputValue(), typed);
    }
    if (javaScriptEnabled) {
      await page.locator("dialog:modal input:focus").waitFor();
      await inspect(page, "form-refused");
      assert.equal(page.url(), jobUrl);
    }

    await limitField.fill("0:05:00");
    await press(page, "Shorten it");
    const outcome = page.getByText(`Job ${job} has its new time limit: 5 min.`);
    await outcome.waitFor();
    if (javaScriptEnabled) {
      await page.locator(".outcome:focus").waitFor();
      await inspect(page, "form-saved");
    }

    await page.reload();
    assert.equal(await outcome.count(), 0);
  });
}

test("a dialog that is opened before the islands have loaded does not stop them", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "alice");
  const job = demo.run("alice", "sbatch", "--parsable", "--hold", "--wrap=true");

  const islands = new Promise((resolve) => page.route("**/islands.wasm", resolve));
  await page.goto(`${demo.url}/systems/castor/jobs/${job}`, { waitUntil: "domcontentloaded" });
  await page.getByText("Cancel job…").click();
  await page.locator("dialog:modal button:focus", { hasText: "Close" }).waitFor();

  await (await islands).continue();
  await hydrated(page);
  await press(page, "Close");

  demo.run("alice", "scancel", job);
  await page.getByText("Cancelled", { exact: true }).first().waitFor();
});

test("the focus stays in a list when the row that had it goes", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "alice");
  const job = demo.run("alice", "sbatch", "--parsable", "--hold", "--wrap=true");

  await page.goto(`${demo.url}/systems/castor/queue?state=waiting`);
  await page.locator(`a[href$="/jobs/${job}"]`).first().focus();

  demo.run("alice", "scancel", job);
  await page.locator("live-part:focus").waitFor({ state: "attached" });
});

test("a range of days and a file's name come back", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "alice");

  await page.goto(`${demo.url}/usage`);
  await page.getByLabel("From").fill("2026-03-01");
  await page.getByLabel("To", { exact: true }).fill("2026-01-01");
  await press(page, "Show");
  await page.getByRole("alert").waitFor();
  assert.equal(await page.getByLabel("From").inputValue(), "2026-03-01");
  await inspect(page, "form-refused-days");

  demo.run("alice", "sh", "-c", "mkdir ~/first ~/second");
  await page.goto(`${demo.url}/files?system=castor&path=/home/alice/first`);
  await page.getByText("Rename", { exact: true }).click();
  await page.getByLabel("New name").fill("second");
  await press(page, "Rename it");
  await page.getByRole("alert").waitFor();
  assert.equal(await page.getByLabel("New name").inputValue(), "second");
  await inspect(page, "form-refused-name");
});
