// Chromium, and the checks that every page must pass.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { ROOT } from "./portal.js";

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page with cookies of its own. The test fails if a script on it throws or the policy blocks something. */
export async function newPage(t, browser, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, locale: "en-GB", timezoneId: "Europe/Zurich", ...options });
  context.setDefaultTimeout(30_000);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => {
    // Chromium also logs each refusal and each lost connection, and tests cause both.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) faults.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

export const hydrated = (page) => page.locator("html[data-hydrated]").waitFor({ state: "attached" });

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export async function signInToDemo(page, demo, account) {
  await page.goto(demo.sign_in_url);
  await page.locator(`button[value=${account}]`).click();
  await page.waitForURL(`${demo.url}/`);
}

/** Runs axe-core and saves a screenshot, wide and at 375 px, light and dark. */
export async function inspect(page, name) {
  await hydrated(page);
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [[375, "dark"], [375, "light"], [1280, "dark"], [1280, "light"]]) {
    const look = `${name}-${width}-${colorScheme}`;
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(ROOT, "e2e/screenshots", `${look}.png`), fullPage: true, caret: "initial" });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html)}`), [], look);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${look} scrolls sideways`);
    const [brand, account] = await Promise.all([".brand", ".account"].map((part) => page.locator(`.masthead ${part}`).boundingBox()));
    assert.ok(account.y < brand.y + brand.height, `${look} has the account below the site's name`);
  }
}
