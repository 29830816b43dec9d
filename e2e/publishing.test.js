// Writing and reading the site's content.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { choose, follow, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { startDemo } from "./support/portal.js";

/** What to type under each label. The hostlist lacks its closing bracket. */
const FAULTY_NODE_GROUP = {
  "Group name": "Large",
  Hostlist: "pol[1-8",
  Sockets: "2",
  "Cores per socket": "32",
  "GPUs per node": "4",
  "GPU model": "MI300X",
};

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(4);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

async function visitAndInspect(page, path, name) {
  await page.goto(demo.url + path);
  await inspect(page, name);
}

test("an admin creates, previews and publishes a system, and a visitor finds it", async (t) => {
  const admin = await newPage(t, browser);
  const visitor = await newPage(t, browser);
  await signInToDemo(admin, demo, "admin");
  await visitAndInspect(admin, "/admin", "admin");

  await choose(admin, "Systems", "All systems");
  await follow(admin, "Add a system");
  await admin.getByLabel("Name", { exact: true }).fill("Pollux");
  await editor(admin, "Description").fill("It has {{gpus}} GPUs in all.");
  await press(admin, "Add: Node group");
  for (const [label, value] of Object.entries(FAULTY_NODE_GROUP)) {
    await admin.getByLabel(label, { exact: true }).fill(value);
  }

  await press(admin, "Save and preview");
  await admin.getByRole("alert").waitFor();
  await inspect(admin, "admin-editor");

  await admin.locator("[aria-invalid]").fill("pol[1-8]");
  await press(admin, "Save and preview");
  await admin.getByText("It has 32 GPUs in all.").waitFor();
  await inspect(admin, "admin-preview");

  await visitor.goto(`${demo.url}/search?q=MI300X`);
  await visitor.getByText("Nothing matches").waitFor();

  await press(admin, "Publish");
  await admin.waitForURL(`${demo.url}/systems/pollux`);
  await press(visitor, "Search");
  await follow(visitor, "Pollux");
  await visitor.getByText("512", { exact: true }).waitFor();
  await visitAndInspect(admin, "/admin/systems/history?slug=pollux", "admin-history");

  const notes = { name: "notes.md", mimeType: "text/markdown", buffer: Buffer.from("# My notes") };
  await visitAndInspect(admin, "/admin/import", "admin-import");
  await admin.getByLabel("Files").setInputFiles(notes);
  await admin.locator(".drop[data-chosen='notes.md']").waitFor();
  await press(admin, "Import");
  await admin.getByText("1 saved as drafts").waitFor();

  await visitAndInspect(admin, "/admin/docs", "admin-list");
  await visitAndInspect(admin, "/admin/uploads", "admin-uploads");
  await visitAndInspect(admin, "/docs/operations/ofed-runbook", "runbook");
});

test("a page is previewed while it is typed, also after the portal did not answer", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "admin");
  await page.goto(`${demo.url}/admin/docs/edit`);
  const preview = page.locator(".live-preview").first();

  await page.route("**/live/preview", (route) => route.abort(), { times: 1 });
  await editor(page, "Text").fill("Hello");
  await preview.getByText("The portal does not answer").waitFor();

  await editor(page, "Text").fill('## Title\n\n=== "Linux"\n\n    It has **{{castor.gpus}} GPUs**.\n');
  await preview.locator("strong", { hasText: "64 GPUs" }).waitFor();
  assert.equal(await preview.getByRole("status").textContent(), "");
  assert.equal(await page.locator("form.record").evaluate((form) => form.querySelectorAll("#title, [type=radio]").length), 1);
  await inspect(page, "admin-live-preview");
});

test("several lines that come at once change nothing else in a long page, and the preview shows them", async (t) => {
  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "admin");
  await page.goto(`${demo.url}/admin/docs/edit`);

  const text = "A paragraph.\n\n```sh\nls\n```\n\n".repeat(40);
  await editor(page, "Text").fill(text);
  await page.locator(".live-preview").getByText("A paragraph.").nth(39).waitFor();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("\n\n## Added\n\nNew words.");

  await page.locator(".live-preview").getByText("New words.").waitFor();
  assert.equal(await page.locator("textarea").first().inputValue(), `${text}\n\n## Added\n\nNew words.`);
});

test("a reader copies a command, and opens a page's script in the composer", async (t) => {
  const page = await newPage(t, browser, { permissions: ["clipboard-read", "clipboard-write"] });
  await signInToDemo(page, demo, "alice");
  await visitAndInspect(page, "/docs/running-batch-jobs", "doc");

  const block = page.locator(".code", { hasText: "#SBATCH" }).first();
  const script = await block.locator("code").textContent();
  await block.getByRole("button").click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), script);

  await follow(page, "Open in the composer");
  const scriptInComposer = await page.locator("#script").inputValue();
  assert.equal(scriptInComposer.trim(), script);
});

test("a visitor filters and compares systems, and reads the rest", async (t) => {
  const page = await newPage(t, browser);

  await visitAndInspect(page, "/systems/tribe", "tribe");
  assert.equal(await page.locator("figure.chart > svg").count(), 3);
  await visitAndInspect(page, "/compare?system=castor&system=tribe", "compare");

  for (const section of ["docs", "news", "calendar", "software"]) {
    await visitAndInspect(page, `/${section}`, section);
  }
  await visitAndInspect(page, "/news/ofed-on-the-gpu-servers", "post");
  await visitAndInspect(page, "/search?q=infiniband", "search");
});
