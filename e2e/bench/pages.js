// What a visitor loads: a system's page, and search results.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

import { ROOT } from "../support/portal.js";
import { newFolder } from "../support/processes.js";
import { againstNginx, wrk } from "./load.js";
import { startOnReplay, startPortal } from "./portal.js";
import { call, megabytes, round, seededRandom, sum } from "./tools.js";

const SYSTEM_PAGE = "/systems/castor";
const USER_PAGES = [
  "/",
  "/docs",
  "/search?q=gpu",
  "/jobs",
  "/jobs/new",
  "/usage",
  "/calendar",
  `${SYSTEM_PAGE}/queue`,
  `${SYSTEM_PAGE}/nodes`,
];

const SYLLABLES = "ba co da fe gi ho ju ka lo mi nu pa qui ro su ta ve wi xo zu".split(" ");
const VOCABULARY_SIZE = 20_000;

/** The size on the wire of all these paths together. */
async function kilobytes(portal, paths) {
  const headers = { "accept-encoding": "gzip, br" };
  const responses = await Promise.all(paths.map((path) => call(portal.url + path, { headers })));

  return sum(responses.map((response) => response.bytes.length)) / 1000;
}

/** The paths of the scripts, styles and pictures that a page names. */
async function assetsOf(portal, path) {
  const response = await call(portal.url + path, { headers: { "accept-encoding": "gzip" } });
  const html = gunzipSync(response.bytes).toString();

  return [...new Set(html.match(/(?<=(?:src|href)=")\/(?:assets|site|media)\/[^"]+/g))];
}

async function reportMemory(report, portal) {
  const requests = USER_PAGES.map((path) => ({ path, cookie: portal.cookie }));
  await wrk(portal.url, requests);

  const peak = megabytes(portal.pid);
  report({
    work: "Memory with the example site, under load",
    target: "50 MB",
    measured: `${peak} MB, of which ${megabytes(portal.pid, "RssFile")} are pages of the executable`,
    isMet: peak <= 50,
  });
}

async function reportIslands(report, portal) {
  const assets = await assetsOf(portal, SYSTEM_PAGE);

  const folder = assets.find((path) => path.startsWith("/assets/")).replace(/[^/]+$/, "");
  const islands = await kilobytes(portal, [`${folder}islands.js`, `${folder}islands.wasm`]);
  report({ work: "The islands", target: "300 kB", measured: `${round(islands)} kB`, isMet: islands <= 300 });
}

export async function pages(report) {
  const portal = await startOnReplay({ jobs: 90, nodes: 32 });

  const { share, text } = await againstNginx(portal, [{ path: SYSTEM_PAGE }]);
  report({ work: "A system page, as a visitor", target: "1/2 of nginx", measured: text, isMet: share >= 1 / 2 });

  await reportMemory(report, portal);
  await reportIslands(report, portal);
}

function inventWord(random) {
  const length = 2 + random.below(3);
  return Array.from({ length }, () => random.oneOf(SYLLABLES)).join("");
}

/** As in real text, a word is about as common as one over its rank. */
function pickWord(random, vocabulary) {
  const rank = Math.floor(vocabulary.length ** (random.below(1e6) / 1e6));
  return vocabulary[rank - 1];
}

export async function search(report) {
  const random = seededRandom(3);
  const vocabulary = Array.from({ length: VOCABULARY_SIZE }, () => inventWord(random));
  const words = (count) => Array.from({ length: count }, () => pickWord(random, vocabulary)).join(" ");

  const site = newFolder();
  cpSync(join(ROOT, "example-site"), site, { recursive: true });
  for (let page = 0; page < 10_000; page++) {
    const markdown = `+++\ntitle = "${words(4)}"\n+++\n${words(150)}\n\n## ${words(3)}\n\n${words(150)}\n`;
    writeFileSync(join(site, `docs/page-${page}.md`), markdown);
  }

  const portal = await startPortal("", [site]);
  const results = await call(`${portal.url}/search?q=${vocabulary[0]}`);
  assert.match(results.text(), /docs\/page-/);

  const requests = Array.from({ length: 2000 }, () => {
    const query = words(1 + random.below(3));
    return { path: `/search?q=${query.replaceAll(" ", "+")}` };
  });
  const { share, text } = await againstNginx(portal, requests);
  report({ work: "Search over 10,000 pages", target: "1/50 of nginx", measured: text, isMet: share >= 1 / 50 });
}
