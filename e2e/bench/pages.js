// What a visitor loads: a system's page, and search results.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

import { ROOT } from "../support/portal.js";
import { newFolder } from "../support/processes.js";
import { startOnReplay, startPortal } from "./portal.js";
import { againstNginx, call, megabytes, round, seeded, wrk } from "./tools.js";

const PAGE = "/systems/castor";

export async function pages(report) {
  const portal = await startOnReplay({ jobs: 90, nodes: 32 });
  const { share, text } = await againstNginx(portal, [{ path: PAGE }]);
  report("A system page, as a visitor", "1/2 of nginx", text, share >= 1 / 2);

  const paths = ["/", "/docs", "/search?q=gpu", "/jobs", "/jobs/new", "/usage", "/calendar", `${PAGE}/queue`, `${PAGE}/nodes`];
  await wrk(portal.url, paths.map((path) => ({ path, cookie: portal.cookie })));
  const most = megabytes(portal.pid);
  report("Memory with the example site, under load", "50 MB", `${most} MB, of which ${megabytes(portal.pid, "RssFile")} are pages of the executable`, most <= 50);

  const load = (path, encodings = "gzip, br") => call(portal.url + path, { headers: { "accept-encoding": encodings } });
  const size = async (all) => (await Promise.all(all.map((path) => load(path)))).reduce((sum, { bytes }) => sum + bytes.length / 1000, 0);
  const html = `${gunzipSync((await load(PAGE, "gzip")).bytes)}`;
  const assets = [...new Set(html.match(/(?<=(?:src|href)=")\/(?:assets|site|media)\/[^"]+/g))];
  const folder = assets.find((path) => path.startsWith("/assets/")).replace(/[^/]+$/, "");
  const [first, islands] = [await size([PAGE, ...assets.filter((path) => !path.includes("islands"))]), await size([`${folder}islands.js`, `${folder}islands.wasm`])];
  report("First view of a system page, before islands", "60 kB", `${round(first)} kB`, first <= 60);
  report("The islands", "300 kB", `${round(islands)} kB`, islands <= 300);
}

export async function search(report) {
  const [pick, site] = [seeded(3), newFolder()];
  const syllables = "ba co da fe gi ho ju ka lo mi nu pa qui ro su ta ve wi xo zu".split(" ");
  const vocabulary = Array.from({ length: 20_000 }, () => Array.from({ length: 2 + pick(3) }, () => syllables[pick(20)]).join(""));
  // As in real text, a word is about as common as one over its rank.
  const words = (count) => Array.from({ length: count }, () => vocabulary[Math.floor(20_000 ** (pick(1e6) / 1e6)) - 1]).join(" ");
  cpSync(join(ROOT, "example-site"), site, { recursive: true });
  for (let page = 0; page < 10_000; page++) {
    writeFileSync(join(site, `docs/page-${page}.md`), `+++\ntitle = "${words(4)}"\n+++\n${words(150)}\n\n## ${words(3)}\n\n${words(150)}\n`);
  }
  const portal = await startPortal("", [site]);
  const requests = Array.from({ length: 2000 }, () => ({ path: `/search?q=${words(1 + pick(3)).replaceAll(" ", "+")}` }));
  assert.match(`${(await call(`${portal.url}/search?q=${vocabulary[0]}`)).bytes}`, /docs\/page-/);
  const { share, text } = await againstNginx(portal, requests);
  report("Search over 10,000 pages", "1/50 of nginx", text, share >= 1 / 50);
}
