// docker-compose.yml without Docker: each service's own command and health check, as its own user.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { launchBrowser, newPage, press } from "./support/browser.js";
import { runGpuJob } from "./support/jobs.js";
import { EXECUTABLE, newPostgresDatabase, ROOT } from "./support/portal.js";
import { freePort } from "./support/ports.js";
import { cleanUp, later, newFolder, start, until } from "./support/processes.js";

after(cleanUp);

const yaml = execFileSync("docker-compose", ["config"], { cwd: ROOT });
const { services } = JSON.parse(execFileSync("/usr/bin/python3", ["-c", "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"], { input: yaml }));

test("ports are on loopback, only Slurm and the signer have the keys, and each server has a health check", () => {
  const all = Object.entries(services);
  const ports = all.flatMap(([, { ports = [] }]) => ports.map((it) => it.host_ip ?? it.split(":")[0]));
  assert.deepEqual(ports, ["127.0.0.1", "127.0.0.1"]);
  const named = (isSo) => all.filter(([, service]) => isSo(service)).map(([name]) => name).sort();
  assert.deepEqual(named(({ volumes }) => JSON.stringify(volumes).includes("/stack/keys")), ["signer", "slurm"]);
  assert.deepEqual(named(({ healthcheck }) => !healthcheck), ["secrets"]);
  assert.deepEqual(named(({ environment = {} }) => Object.keys(environment).some((name) => /(PASSWORD|SECRET)$/.test(name))), []);
});

test("the services' commands make a stack that runs a GPU job", { skip: process.getuid() !== 0 && "separate users need root" }, async (t) => {
  const [stack, PORTAL_PORT, PROVIDER_PORT] = [newFolder(), await freePort(), await freePort()];
  chmodSync(stack, 0o755);
  for (const folder of ["bin", "keys", "secrets", "settings", "slurm", "socket"]) mkdirSync(join(stack, folder));
  // As the Dockerfile does. Other users may not be able to enter the checkout.
  cpSync(join(ROOT, "deploy/compose"), join(stack, "compose"), { recursive: true });
  execFileSync("npm", ["ci", "--omit=dev", "--no-audit", "--no-fund"], { cwd: join(stack, "compose") });
  for (const [name, file] of [["hpc-portal", EXECUTABLE], ["hpc-portal-sandbox", `${EXECUTABLE}-sandbox`], ["node", process.execPath]]) copyFileSync(file, join(stack, "bin", name));
  writeFileSync(join(stack, "passwd"), `${readFileSync("/etc/passwd")}hpc-portal:x:61100:61100::/:\nhpc-portal-signer:x:61101:61100::/:\n`);

  const here = (word) => word.replaceAll("/stack", stack).replace("/opt/compose", join(stack, "compose")).replace(":8080", `:${PORTAL_PORT}`).replace(":8081", `:${PROVIDER_PORT}`);
  const HPC_PORTAL_CACHE = process.env.HPC_PORTAL_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "hpc-portal");
  const shared = { ...process.env, PATH: `${stack}/bin:/usr/bin:/usr/sbin`, STACK: stack, BIND: "127.0.0.1", NODES: 2, PORTAL_PORT, PROVIDER_PORT, HPC_PORTAL_CACHE, HPC_PORTAL_LOG: "error" };
  async function up(name) {
    const { command, user = "0:0", environment = {}, healthcheck } = services[name];
    const [uid, gid] = user.split(":");
    const asUser = ["--mount", "sh", "-c", `mount --bind ${stack}/passwd /etc/passwd && exec setpriv --reuid=${uid} --regid=${gid} --clear-groups "$@"`, name];
    const options = { cwd: stack, env: { ...shared, ...Object.fromEntries(Object.entries(environment).map(([key, value]) => [key, here(value)])) } };
    const child = start("unshare", [...asUser, ...command.map(here)], options);
    if (!healthcheck) return assert.deepEqual(await once(child, "exit"), [0, null]);
    const isHealthy = () => spawnSync("unshare", [...asUser, ...healthcheck.test.slice(1).map(here)], options).status === 0;
    await until(name, () => (assert.equal(child.exitCode, null, `${name} ended`), isHealthy()), 300);
  }
  // The tests' PostgreSQL stands in for the image. Its socket is in a private folder.
  const database = newPostgresDatabase(`compose_${process.pid}`);
  chmodSync(new URL(database).searchParams.get("host"), 0o755);
  writeFileSync(join(stack, "secrets/database-url"), database);
  for (const name of ["secrets", "slurm", "provider", "signer", "portal"]) await up(name);

  const [url, browser] = [`http://127.0.0.1:${PORTAL_PORT}`, await launchBrowser()];
  later(() => browser.close());
  const page = await newPage(t, browser);
  await page.goto(`${url}/account`);
  for (const password of ["a guess", readFileSync(join(stack, "secrets/people"), "utf8").trim()]) {
    await page.getByLabel("Password").fill(password);
    await press(page, "Sign in");
    if (password === "a guess") await page.getByText("That is not the password").waitFor();
  }
  await page.waitForURL(`${url}/account`);
  await runGpuJob(page, url);
  assert.equal((await page.goto(`${url}/systems/tribe`)).status(), 200);
});
