// What processes cost, and the load generator.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";

import { freePort } from "../support/ports.js";
import { newFolder, start, until } from "../support/processes.js";

const SECONDS = 5;
const TICKS = Number(execFileSync("getconf", ["CLK_TCK"]));

/** The body stays as it was on the wire. */
export async function call(url, { body, ...options } = {}) {
  const began = performance.now();
  // slurmrestd writes a stray header after its last answer, which Node takes for an error.
  const [response] = await once(request(url, options).on("error", () => {}).end(body), "response");
  const bytes = Buffer.concat(await response.toArray());
  assert(response.statusCode < 400, `${url}: ${response.statusCode} ${bytes}`);
  return { headers: response.headers, bytes, json: () => JSON.parse(bytes), ms: performance.now() - began };
}

export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) / TICKS;
}

/** The machine's CPU time so far, and the part that its host gave to others. */
export function machineTicks() {
  const ticks = readFileSync("/proc/stat", "utf8").split(/\s+/).slice(1, 9).map(Number);
  return { all: ticks.reduce((sum, it) => sum + it), stolen: ticks[7] };
}

/** `VmHWM` is the most that was ever resident. */
export const megabytes = (pid, field = "VmHWM") =>
  Math.round((readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s+(\\d+)`)[1] * 1024) / 1e6);

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const round = (value) => Number(value.toPrecision(value < 10 ? 2 : 3)).toLocaleString("en");

/** The same numbers in each run, from 0 up to `limit`. */
export function seeded(seed) {
  return (limit) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}

/** Sends `requests`, each a path and a cookie, in turn. `stop` ends it early. */
export async function wrk(url, requests, { connections = 32, stop } = {}) {
  const script = join(newFolder(), "load.lua");
  const headers = (cookie) => `{["Accept-Encoding"]="gzip"${cookie ? `, Cookie="${cookie}"` : ""}}`;
  writeFileSync(
    script,
    `local all, at = {}, 0
     function init() ${requests.map(({ path, cookie }) => `all[#all+1] = wrk.format("GET", "${path}", ${headers(cookie)})`).join("\n")} end
     function request() at = at % #all + 1; return all[at] end
     function done(sum, latency)
       local e = sum.errors
       print(string.format("\\nRESULT %d %d %d %d", sum.requests, sum.duration, latency:percentile(99), e.status + e.connect + e.read + e.write + e.timeout))
     end`,
  );
  const child = start("wrk", ["-t1", `-c${connections}`, `-d${stop ? 600 : SECONDS}`, "--timeout=30", "-s", script, url]);
  stop?.finally(() => child.kill("SIGINT"));
  const [count, micros, p99, errors] = (await child.stdout.toArray()).join("").split("RESULT ")[1].split(" ").map(Number);
  assert.equal(errors, 0, `${url} failed some requests`);
  return { count, rate: (count / micros) * 1e6, p99: p99 / 1000 };
}

/** Serves as files what the portal answered to some of the requests. */
async function nginxLike(url, requests) {
  const [folder, port, files] = [newFolder(), await freePort(), []];
  chmodSync(folder, 0o755);
  for (const { path, cookie = "" } of requests.slice(0, 200)) {
    const { bytes, headers } = await call(url + path, { headers: { cookie, "accept-encoding": "gzip" } });
    assert.equal(headers["content-encoding"], "gzip");
    writeFileSync(join(folder, `${files.length}.html.gz`), bytes);
    files.push({ path: `/${files.length}.html`, cookie });
  }
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ");
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; worker_processes auto; pid pid; events {}
     http { access_log off; keepalive_requests 1000000; open_file_cache max=1000; gzip_static always; ${temporary}
            server { listen 127.0.0.1:${port}; root ${folder}; } }`,
  );
  start("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  await until("nginx", () => call(`http://127.0.0.1:${port}/0.html`).catch(() => null));
  return { url: `http://127.0.0.1:${port}`, files };
}

/** The two take turns, three times. The figures are the medians. */
export async function againstNginx(portal, requests) {
  const [nginx, turns] = [await nginxLike(portal.url, requests), []];
  await wrk(portal.url, requests);
  while (turns.length < 3) {
    const [theirs, before] = [await wrk(nginx.url, nginx.files), cpuSeconds(portal.pid)];
    const ours = await wrk(portal.url, requests);
    turns.push({ share: ours.rate / theirs.rate, ours: ours.rate, theirs: theirs.rate, cpuMs: ((cpuSeconds(portal.pid) - before) * 1000) / ours.count });
  }
  const [share, ours, theirs, cpuMs] = ["share", "ours", "theirs", "cpuMs"].map((key) => percentile(turns.map((turn) => turn[key]), 0.5));
  return { share, cpuMs, text: `1/${round(1 / share)} (${round(ours)} and ${round(theirs)} a second)` };
}
