// What every page shares: the search box, tables, dialogs, and the weight of a first view.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { choose, hydrated, inspect, launchBrowser, newPage, press } from "./support/browser.js";
import { startPortal } from "./support/portal.js";
import { freePort } from "./support/ports.js";

const MAX_FIRST_VIEW_BYTES = 120_000;

let browser;
let portal;
let url;

before(async () => {
  const address = `127.0.0.1:${await freePort()}`;
  url = `http://${address}`;

  browser = await launchBrowser();
  portal = await startPortal(`server.listen = "${address}"\nsite.accent = "#c8102e"`);
});

after(() => Promise.all([browser?.close(), portal?.stop()]));

async function open(t, path, options) {
  const page = await newPage(t, browser, options);
  await page.goto(url + path, { waitUntil: "networkidle" });
  return page;
}

test("the search box opens with a slash, suggests as one types, and says when it cannot", async (t) => {
  const page = await open(t, "/news");

  await page.keyboard.type("/cast");
  await page.getByRole("option", { name: /^Castor/ }).waitFor();
  await inspect(page, "suggestions");

  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.waitForURL(/\/systems\/castor/);
  await hydrated(page);

  await page.route("**/live/search*", (route) => route.abort());
  await page.keyboard.type("/a/b");
  await page.getByText("Suggestions are not available now").waitFor();
  await page.keyboard.press("Enter");
  await page.waitForURL(`${url}/search?q=a%2Fb`);
});

test("a table sorts by number and filters, and a dialog holds the focus until it is closed", async (t) => {
  const page = await open(t, "/components");
  const nodes = () => page.locator("table[data-sortable] tbody th:visible").allInnerTexts();
  await inspect(page, "components");

  await press(page, "Memory, GB");
  assert.deepEqual((await nodes()).slice(0, 2), ["node12", "node1"]);
  await press(page, "Memory, GB");
  assert.deepEqual((await nodes()).slice(0, 3), ["node3", "node4", "node10"]);

  await page.getByLabel("Filter the rows").fill("gh2 node11");
  assert.deepEqual(await nodes(), ["node11"]);
  await page.getByText("1 of 8 rows").waitFor();

  for (const close of [() => page.keyboard.press("Escape"), () => press(page, "Close")]) {
    await page.getByText("Delete…").click();
    await page.locator("dialog:modal button:focus", { hasText: "Close" }).waitFor();

    await close();
    await page.locator("details:not([open]) > summary:focus", { hasText: "Delete…" }).waitFor();
  }
});

test("a red accent colours the links, and no state", async (t) => {
  const page = await open(t, "/components");

  /** Whether the element's text has more red in it than blue. */
  const isReddish = (selector) =>
    page.locator(selector).first().evaluate((element) => {
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.fillStyle = getComputedStyle(element).color;
      canvas.fillRect(0, 0, 1, 1);

      const [red, , blue] = canvas.getImageData(0, 0, 1, 1).data;
      return red > blue;
    });

  assert.equal(await isReddish(".chart summary"), true);
  assert.equal(await isReddish(".badge.running"), false);
  assert.equal(await isReddish(".series-0"), false);
});

test("a list is filtered as one types, and says when it is not", async (t) => {
  const page = await open(t, "/systems");
  const field = page.getByLabel("Name or hardware");

  await field.pressSequentially("MI250");
  await page.getByRole("link", { name: "Castor" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "LUMI-G" }).waitFor();

  await page.route("**/systems?*", (route) => route.abort());
  await page.keyboard.type("X");
  await page.getByText("not filtered as you asked").waitFor();
  assert.equal(await field.inputValue(), "MI250X");
});

test("the menu, the search box and charts work without JavaScript", async (t) => {
  const page = await open(t, "/", { javaScriptEnabled: false });

  await choose(page, "Systems", "Benchmarks");
  await page.getByRole("link", { name: "Tribe" }).first().click();
  await page.locator("figure.chart > svg").first().waitFor();

  await page.getByLabel("Search the portal").fill("infiniband");
  await page.keyboard.press("Enter");
  await page.locator("ol.entries mark").first().waitFor();
});

test("the first view of a system's page is light, with its typeface", async (t) => {
  for (const system of ["castor", "daint", "tribe"]) {
    const page = await open(t, `/systems/${system}`);
    const files = await page.evaluate(() => {
      const entries = [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")];
      return entries.map(({ name, transferSize }) => ({ name, transferSize }));
    });
    const loads = (part) => files.some(({ name }) => name.includes(part));
    const bytes = files.reduce((sum, file) => sum + file.transferSize, 0);

    t.diagnostic(`${system}: ${bytes} bytes`);
    assert.ok(bytes < MAX_FIRST_VIEW_BYTES, `${system} takes ${bytes} bytes`);
    assert.deepEqual([loads("inter-latin"), loads("uplot"), loads("codemirror")], [true, false, false]);
  }
});

test("a live part keeps ticks, focus, typed text and open dialogs while its rows come, go and move", async (t) => {
  const page = await open(t, "/news");
  const row = (key) => `<li data-key="${key}"><input type="checkbox" aria-label="Tick ${key}" value="${key}">
    <details class="popover"><summary class="button">Rename ${key}…</summary>
    <dialog open><input aria-label="Name of ${key}"></dialog></details></li>`;

  async function show(keys, notice = "") {
    const html = `${notice}<ul class="rows">${[...keys].map(row).join("")}</ul>`;
    await page.evaluate(async (markup) => {
      const { patchChildren } = await import(new URL("patch.js", document.querySelector("script[type=module]").src));
      const fresh = document.createElement("template");
      fresh.innerHTML = markup;
      patchChildren(document.querySelector("main"), fresh.content);
    }, html);
  }
  const values = (selector) => page.locator(selector).evaluateAll((boxes) => boxes.map((box) => box.value).join(""));

  await show("abcd");
  await page.getByLabel("Tick b").check();
  await page.getByLabel("Tick d").check();
  await page.getByText("Rename c…").click();
  await page.locator("dialog:modal input").fill("half a na");

  for (const [keys, ticked] of [["ecdab", "db"], ["abdec", "bd"], ["cfd", "d"], ["bcd", "d"]]) {
    await show(keys, keys.includes("e") ? "<ul class='notice'></ul>" : "");

    assert.equal(await values("main [type=checkbox]"), keys);
    assert.equal(await values("main :checked"), ticked);
    assert.equal(await values("dialog:modal input:focus"), "half a na");
  }
});
