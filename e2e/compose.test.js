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
import { cleanUp, needsRoot, newFolder, onCleanUp, start, until } from "./support/processes.js";
import { connected, openForm, runInTerminal, startAndOpen } from "./support/sessions.js";

const YAML_TO_JSON = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)";
const ACCOUNTS = `hpc-portal:x:61100:61100::/:
hpc-portal-signer:x:61101:61100::/:
hpc-portal-registrar:x:61102:61100::/:
`;

const services = readServices();

after(cleanUp);

function readServices() {
  const yaml = execFileSync("docker-compose", ["config"], { cwd: ROOT });
  const json = execFileSync("/usr/bin/python3", ["-c", YAML_TO_JSON], { input: yaml });

  return JSON.parse(json).services;
}

/** The sorted names of the services that meet the condition. */
function servicesWhere(condition) {
  const names = Object.keys(services).filter((name) => condition(services[name]));
  return names.sort();
}

/** Makes a folder that stands for the volumes and the images, and picks the stack's ports. */
async function newStack() {
  const folder = newFolder();
  chmodSync(folder, 0o755);
  for (const name of ["bin", "feeds", "keys", "registrar", "secrets", "settings", "slurm", "socket"]) {
    mkdirSync(join(folder, name));
  }

  // These are copied as the Dockerfile does it. Other users may not be able to enter the checkout.
  cpSync(join(ROOT, "deploy/compose"), join(folder, "compose"), { recursive: true });
  execFileSync("npm", ["ci", "--omit=dev", "--no-audit", "--no-fund"], { cwd: join(folder, "compose") });
  copyFileSync(EXECUTABLE, join(folder, "bin/hpc-portal"));
  for (const helper of ["connector", "probe", "sandbox"]) {
    copyFileSync(`${EXECUTABLE}-${helper}`, join(folder, `bin/hpc-portal-${helper}`));
  }
  copyFileSync(process.execPath, join(folder, "bin/node"));
  writeFileSync(join(folder, "passwd"), readFileSync("/etc/passwd", "utf8") + ACCOUNTS);

  const portalPort = await freePort();
  const providerPort = await freePort();
  return { folder, portalPort, providerPort };
}

/** Puts the stack's paths and ports in place of the containers'. */
function adapt(stack, text) {
  return text
    .replaceAll("/stack", stack.folder)
    .replace("/opt/compose", join(stack.folder, "compose"))
    .replace(":8080", `:${stack.portalPort}`)
    .replace(":8081", `:${stack.providerPort}`);
}

function environmentOf(stack, service) {
  const cacheHome = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
  const environment = {
    ...process.env,
    PATH: `${stack.folder}/bin:/usr/bin:/usr/sbin`,
    STACK: stack.folder,
    BIND: "127.0.0.1",
    NODES: 2,
    PORTAL_PORT: stack.portalPort,
    PROVIDER_PORT: stack.providerPort,
    HPC_PORTAL_CACHE: process.env.HPC_PORTAL_CACHE ?? join(cacheHome, "hpc-portal"),
    HPC_PORTAL_LOG: "error",
  };

  for (const [name, value] of Object.entries(service.environment ?? {})) {
    environment[name] = adapt(stack, value);
  }
  return environment;
}

/** The arguments with which `unshare` runs a command as a service's user. */
function unshareArguments(stack, name, command) {
  const user = services[name].user ?? "0:0";
  const [uid, gid] = user.split(":");
  const mountAccounts = `mount --bind ${stack.folder}/passwd /etc/passwd`;
  const becomeUser = `exec setpriv --reuid=${uid} --regid=${gid} --clear-groups "$@"`;
  const words = command.map((word) => adapt(stack, word));

  return ["--mount", "sh", "-c", `${mountAccounts} && ${becomeUser}`, name, ...words];
}

/** Waits until the service is healthy or, if it has no health check, until it has ended well. */
async function startService(stack, name) {
  const service = services[name];
  const options = { cwd: stack.folder, env: environmentOf(stack, service) };
  const child = start("unshare", unshareArguments(stack, name, service.command), options);

  if (!service.healthcheck) {
    assert.deepEqual(await once(child, "exit"), [0, null]);
    return;
  }

  function isHealthy() {
    assert.equal(child.exitCode, null, `${name} ended`);

    const check = unshareArguments(stack, name, service.healthcheck.test.slice(1));
    return spawnSync("unshare", check, options).status === 0;
  }
  await until(name, isHealthy, 300);
}

test("ports are on loopback, only Slurm and the signer have the keys, and each server has a health check", () => {
  const ports = Object.values(services).flatMap((service) => service.ports ?? []);
  const addresses = ports.map((port) => port.host_ip ?? port.split(":")[0]);
  assert.deepEqual(addresses, ["127.0.0.1", "127.0.0.1"]);

  const withKeys = servicesWhere((service) => JSON.stringify(service.volumes).includes("/stack/keys"));
  assert.deepEqual(withKeys, ["signer", "slurm"]);

  const withoutHealthCheck = servicesWhere((service) => !service.healthcheck);
  assert.deepEqual(withoutHealthCheck, ["secrets"]);

  const isSecret = (variable) => /(PASSWORD|SECRET)$/.test(variable);
  const withSecretVariables = servicesWhere((service) => Object.keys(service.environment ?? {}).some(isSecret));
  assert.deepEqual(withSecretVariables, []);
});

test("the services' commands make a stack that runs a GPU job and a measured terminal", needsRoot("separate users need root"), async (t) => {
  const stack = await newStack();

  // The tests' PostgreSQL stands in for the image. Its socket is in a private folder.
  const databaseUrl = newPostgresDatabase(`compose_${process.pid}`);
  chmodSync(new URL(databaseUrl).searchParams.get("host"), 0o755);
  writeFileSync(join(stack.folder, "secrets/database-url"), databaseUrl);

  for (const name of ["secrets", "slurm", "provider", "signer", "registrar", "portal"]) {
    await startService(stack, name);
  }

  const browser = await launchBrowser();
  onCleanUp(() => browser.close());
  const page = await newPage(t, browser);
  const url = `http://127.0.0.1:${stack.portalPort}`;

  await page.goto(`${url}/account`);
  await page.getByLabel("Password").fill("a guess");
  await press(page, "Sign in");
  await page.getByText("That is not the password").waitFor();

  const password = readFileSync(join(stack.folder, "secrets/people"), "utf8").trim();
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
  await page.waitForURL(`${url}/account`);

  await runGpuJob(page, url);

  await openForm(page, url, "Terminal");
  const terminal = await startAndOpen(page, "Terminal");
  await connected(terminal);
  await runInTerminal(terminal, "echo $USER-$((6 * 7))", "alice-42");

  await page.goto(`${url}/jobs?state=running`);
  await page.locator(".job-list tbody th a").click();
  await page.locator(".use-chart", { hasText: "Memory" }).waitFor({ timeout: 90_000 });

  const options = { cwd: stack.folder, env: environmentOf(stack, services.portal), encoding: "utf8" };
  const doctor = spawnSync("unshare", unshareArguments(stack, "portal", ["hpc-portal", "doctor"]), options);
  assert.match(doctor.stdout, /^ok +castor registrar:/m);

  const examplePage = await page.goto(`${url}/systems/tribe`);
  assert.equal(examplePage.status(), 200);
});
