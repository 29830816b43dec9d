// A real Slurm with 10,000 queued jobs: how fresh pages are, what that costs, and a submit.
import { execFile } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { later, startSlurm, until } from "../support/processes.js";
import { castor, startPortal } from "./portal.js";
import { openStream } from "./streams.js";
import { call, megabytes, percentile, round, seeded } from "./tools.js";

const SCRIPT = "#!/bin/bash\n#SBATCH --hold --time=5\ntrue\n";
/** Long enough to hold a read of the whole queue. */
const WATCH_MS = 420_000;

/** slurmrestd counts as busy while a call to it is open. */
async function timingProxy(socket) {
  let [open, since, busy] = [0, 0, 0];
  const server = createServer((client) => {
    if (open++ === 0) since = performance.now();
    const slurm = connect(socket).on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => (slurm.destroy(), --open === 0 && (busy += performance.now() - since)));
    client.pipe(slurm).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  later(() => server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, busyMs: () => busy + (open > 0 ? performance.now() - since : 0) };
}

function descendants(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? []);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

async function freshness(report, { login, portal, proxy, cookie, slurmrestd }) {
  const [pick, delays, stream] = [seeded(5), [], await openStream(portal, "systems/castor/queue?state=ended&sort=newest", cookie)];
  let shown = "";
  stream.on("data", (chunk) => (shown += chunk));
  const [began, busyBefore, memoryBefore] = [performance.now(), proxy.busyMs(), megabytes(slurmrestd)];
  for (let job = 100; performance.now() < began + WATCH_MS; job++) {
    await sleep(pick(4000));
    await promisify(execFile)(login, ["alice", "scancel", `${job}`]);
    const changed = performance.now();
    delays.push(until(`job ${job}`, () => shown.includes(`"id":"${job}"`), 20).then(() => (performance.now() - changed) / 1000));
  }
  const [p95, busy] = [percentile(await Promise.all(delays), 0.95), (proxy.busyMs() - busyBefore) / (performance.now() - began)];
  const memory = megabytes(slurmrestd);
  report("Real Slurm, 10,000 jobs: a changed state reaches the page (p95)", "5 s", `${round(p95)} s, of ${delays.length} changes`, p95 <= 5);
  report("slurmrestd is busy meanwhile", "20%", `${round(busy * 100)}%`, busy <= 0.2);
  report("Its most memory, after that and after the first read", "bounded", `${round(memory)} and ${round(memoryBefore)} MB`, memory <= 1.25 * memoryBefore);
}

async function submits(report, { portal, proxy, cookie, key }) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const claims = `${encode({ alg: "HS256", typ: "JWT" })}.${encode({ sun: "alice", exp: Math.floor(Date.now() / 1000) + 600 })}`;
  const jwt = `${claims}.${createHmac("sha256", readFileSync(key)).update(claims).digest("base64url")}`;
  const post = (url, headers, body) => call(url, { method: "POST", agent: false, headers: { ...headers, "content-type": "application/json" }, body: JSON.stringify(body) });
  const job = { script: SCRIPT, hold: true, time_limit: 5, current_working_directory: "/home/alice", environment: ["PATH=/bin"] };
  const [authorization, ours, theirs] = [`Bearer ${await portal.token(cookie)}`, [], []];
  while (ours.length < 60) {
    theirs.push((await post(`${proxy.url}/slurm/v0.0.42/job/submit`, { "x-slurm-user-name": "alice", "x-slurm-user-token": jwt }, { job })).ms);
    await sleep(100);
    ours.push((await post(`${portal.url}/api/v1/systems/castor/jobs`, { authorization }, { script: SCRIPT })).ms);
    await sleep(100);
  }
  const [through, direct] = [percentile(ours, 0.5), percentile(theirs, 0.5)];
  report("A submit, checks included, against a direct call", "3 times", `${round(through / direct)} times (${round(through)} and ${round(direct)} ms)`, through <= 3 * direct);
}

async function startWithLongQueue() {
  const { login, socket, jwt_key_file: key, pid } = await startSlurm(2);
  await promisify(execFile)(login, ["alice", "sh", "-c", "seq 10000 | xargs -P4 -I{} sbatch -Q --begin=now+1day -J job-{} --wrap=true"]);
  const [proxy, slurmrestd] = [await timingProxy(socket), descendants(pid).find((it) => readFileSync(`/proc/${it}/comm`, "utf8") === "slurmrestd\n")];
  const sftp = `sftp_command = ${JSON.stringify([login, "{user}", "/usr/lib/openssh/sftp-server"])}`;
  const portal = await startPortal(`${castor(proxy.url, key)}${sftp}\ndefault_partition = "gpu"`);
  const cookie = await portal.signIn("alice");
  await until("the queue", async () => (await portal.queue(cookie)).total === 10_000, 500);
  return { login, portal, proxy, cookie, key, slurmrestd };
}

export const slurm = async (report) => freshness(report, await startWithLongQueue());
export const submit = async (report) => submits(report, await startWithLongQueue());
