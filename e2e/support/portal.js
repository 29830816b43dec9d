// Runs the built executable, as the demo or from a settings file.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EXECUTABLE = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", process.env.HPC_PORTAL_PROFILE ?? "debug", "hpc-portal");

/** The output of a tool, such as lspci. */
export const fixture = (name) => readFileSync(join(ROOT, "backend/crates/formats/fixtures", `${name}.txt`), "utf8");

async function launch(folder, args, readySign) {
  const child = spawn(EXECUTABLE, args, { cwd: folder, env: { HPC_PORTAL_LOG: "error", ...process.env }, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit");
  let printed = "";
  await new Promise((ready, failed) => {
    child.stdout.on("data", (chunk) => (printed += chunk).includes(readySign) && ready());
    ended.then(() => failed(new Error(`hpc-portal ended early: ${printed}`)));
  });
  const stop = async () => {
    child.kill("SIGTERM");
    await ended;
    rmSync(folder, { recursive: true, force: true });
  };
  return { pid: child.pid, stop };
}

export async function startDemo(nodes) {
  const folder = mkdtempSync(join(tmpdir(), "hpc-portal-e2e-"));
  const running = await launch(folder, ["demo", "--listen", "127.0.0.1:0", "--nodes", `${nodes}`], "Ctrl-C");
  const demo = JSON.parse(readFileSync(join(folder, ".demo/demo.json"), "utf8"));
  const run = (user, ...command) => execFileSync(demo.slurm, [user, ...command], { encoding: "utf8" }).trim();
  return { ...demo, ...running, run };
}

export async function startPortal(settings) {
  const folder = mkdtempSync(join(tmpdir(), "hpc-portal-e2e-"));
  writeFileSync(join(folder, "portal.toml"), settings);
  const run = (...args) => execFileSync(EXECUTABLE, args, { cwd: folder, encoding: "utf8" }).trim();
  run("import", join(ROOT, "example-site"));
  return { ...(await launch(folder, ["serve"], "Listening on")), run };
}

export function newPostgresDatabase(name) {
  const server = process.env.HPC_PORTAL_TEST_POSTGRES;
  if (!server) throw new Error("HPC_PORTAL_TEST_POSTGRES is not set: run `scripts/test browser`");
  execFileSync("psql", ["--quiet", server, "--command", `CREATE DATABASE ${name}`]);
  return Object.assign(new URL(server), { pathname: name }).href;
}
