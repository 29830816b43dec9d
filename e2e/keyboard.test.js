// A student's, an MPI user's and an admin's week, with no pointer.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { hydrated, inspect, launchBrowser, newPage, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { fixture, lspciWithNarrowLink, startDemo } from "./support/portal.js";

const MAX_TAB_PRESSES = 150;

const OUT_OF_MEMORY_SCRIPT = `#!/bin/bash
#SBATCH --time=5 --gres=gpu:3
echo 'torch.OutOfMemoryError: CUDA out of memory.'; false
`;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(4);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

function hasFocus(target) {
  return target.first().evaluate((element) => element.matches(":focus"));
}

function showsFocus(target) {
  return target.first().evaluate((element) => {
    const outlined = (element.getRootNode().host ?? element).closest(".editor") ?? element;
    return getComputedStyle(outlined).outlineStyle !== "none";
  });
}

/** Presses Tab until the target has the focus, which must then be visible. */
async function tabTo(target) {
  await target.first().waitFor();
  await hydrated(target.page());

  for (let presses = 0; !(await hasFocus(target)); presses++) {
    assert.ok(presses < MAX_TAB_PRESSES, `Tab does not reach ${target}`);
    await target.page().keyboard.press("Tab");
  }

  assert.ok(await showsFocus(target), `${target} does not show the focus`);
}

async function activate(target) {
  await tabTo(target);
  await target.page().keyboard.press("Enter");
}

/** Fills a field for a date and a time with the up arrow, which works in any locale. The third part is the year. */
async function fillDate(field, yearPresses) {
  const { keyboard } = field.page();
  await tabTo(field);

  for (const presses of [1, 1, yearPresses, 1, 1, 1]) {
    const isComplete = (await field.inputValue()) !== "";
    if (isComplete) break;

    for (let count = 0; count < presses; count++) {
      await keyboard.press("ArrowUp");
    }
    await keyboard.press("Tab");
  }
}

/** Returns the account's page, and what a user can do there with the keys. */
async function signInWithKeys(t, account) {
  const page = await newPage(t, browser);
  await page.goto(demo.sign_in_url);
  await activate(page.locator(`button[value=${account}]`));
  await page.waitForURL(`${demo.url}/`);

  return {
    page,
    press: (name) => activate(page.getByRole("button", { name, exact: true })),
    unfold: (text) => activate(page.locator("summary", { hasText: text })),
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),

    async follow(name) {
      const link = page.getByRole("link", { name, exact: true });
      await Promise.all([page.waitForEvent("load"), activate(link)]);
    },

    async choose(group, name) {
      const menu = page.getByRole("navigation", { name: "Main" });
      await activate(menu.locator("summary", { hasText: group }));
      await Promise.all([page.waitForEvent("load"), activate(menu.getByRole("link", { name, exact: true }))]);
    },

    async type(label, text) {
      await tabTo(label === "Script" ? editor(page, label) : page.getByLabel(label, { exact: true }));
      await page.keyboard.press("Control+A");
      await page.keyboard.insertText(text);
    },
  };
}

test("a student finds her way in, runs out of GPU memory, and keeps her files", async (t) => {
  const { choose, follow, press, see, type } = await signInWithKeys(t, "alice");

  await follow("Castor");
  await follow("Access");
  await see("ProxyJump alice@ela.example.org");

  await choose("Jobs", "My jobs");
  await follow("Submit a job");
  await type("Script", OUT_OF_MEMORY_SCRIPT);
  await press("Use --gres=gpu:2");
  await press("Submit job");
  await see("More --mem will not help");
  await follow("Run again");

  await choose("Data", "Storage");
  await follow("See which, and keep them");
  await press("Keep all");
  await see("Completed");
});

test("an MPI user learns why his job waits, shortens it, and asks for help", async (t) => {
  const maintenance = ["start=now+1hour", "duration=60", "nodes=all", "users=root", "flags=maint,ignore_jobs"];
  demo.run("root", "scontrol", "create", "reservation=works", ...maintenance);
  t.after(() => demo.run("root", "scontrol", "delete", "reservation=works"));

  const crash = "--wrap=echo 'Segmentation fault'; kill -SEGV $$";
  demo.run("bob", "sbatch", "--job-name=solver", "--nodes=2", "--time=2:00:00", crash);

  const { choose, follow, press, see, type, unfold } = await signInWithKeys(t, "bob");
  await choose("Jobs", "My jobs");
  await follow("solver");
  await see("maintenance");

  await unfold("Shorten…");
  await type("New time limit", "10");
  await press("Shorten it");
  await see("ended by signal 11");

  await follow("Ask for help");
  await see("Segmentation fault");
});

test("an admin publishes a note, shuts someone out, and finds both in the audit log", async (t) => {
  const carol = await newPage(t, browser);
  await signInToDemo(carol, demo, "carol");
  const { page, choose, follow, press, see, type } = await signInWithKeys(t, "admin");

  await page.goto(`${demo.url}/admin/docs/edit`);
  await type("Title", "Firmware");
  await press("Save and preview");
  await press("Publish");
  await page.waitForURL(`${demo.url}/docs/firmware`);

  await choose("Admin", "Overview");
  await follow("People Map or disable someone");
  await inspect(page, "people");

  await follow("carol");
  await type("Account", "two words");
  await press("Save the account");
  await page.getByRole("alert").waitFor();

  await press("Disable");
  await see("Let them back in");
  await inspect(page, "person");
  await carol.reload();
  await carol.getByRole("link", { name: "Sign in" }).first().waitFor();

  await choose("Admin", "Overview");
  await follow("Audit log Who did what");
  await page.getByRole("row", { name: /admin Published .*firmware/ }).waitFor();
  await page.getByRole("row", { name: /admin Disabled carol/ }).waitFor();
  await inspect(page, "audit");
});

test("an admin checks a node, freezes a baseline and announces maintenance", async (t) => {
  const { page, follow, press, see, type } = await signInWithKeys(t, "admin");

  await page.goto(`${demo.url}/systems/tribe`);
  await follow("Health");
  await follow("Paste tool output");
  await type("Paste the output", lspciWithNarrowLink());
  await type("Node", "icompute-0-3");
  await press("Judge it");
  await see("PCIe link is narrow");

  await page.goto(`${demo.url}/systems/tribe`);
  await follow("Benchmarks");
  await follow("Import");
  await type("Paste the output", fixture("hpl"));
  await press("Import");
  await see("853.38 GFlop/s");
  await Promise.all([page.waitForEvent("load"), press("Freeze as baseline")]);

  await page.goto(`${demo.url}/admin/events/edit`);
  await type("Title", "New firmware");
  await fillDate(page.getByLabel(/^Start/), 2);
  await fillDate(page.getByLabel(/^End/), 3);
  await tabTo(page.getByLabel("Tribe", { exact: true }));
  await page.keyboard.press("Space");

  await press("Save and preview");
  await press("Publish");
  await page.waitForURL(`${demo.url}/calendar/new-firmware`);
  await see("Until");
  await inspect(page, "event");
});
