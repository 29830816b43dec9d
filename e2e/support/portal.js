// Runs the built executable, as the demo or from a settings file.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const TARGET_FOLDER = process.env.CARGO_TARGET_DIR ?? "target";
const PROFILE = process.env.HPC_PORTAL_PROFILE ?? "debug";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EXECUTABLE = resolve(ROOT, TARGET_FOLDER, PROFILE, "hpc-portal");

/** The recorded output of a tool, such as lspci. */
export function fixture(name) {
  return readFileSync(join(ROOT, "backend/crates/formats/fixtures", `${name}.txt`), "utf8");
}

/** The output of lspci on a node where one card has half of its PCIe lanes. */
export function lspciWithNarrowLink() {
  return fixture("lspci").replace("x8 (down", "x4 (down");
}

/** Starts the executable in `folder`, and waits until it prints `readyText`. Stopping it removes the folder. */
async function launch(folder, args, readyText) {
  const child = spawn(EXECUTABLE, args, {
    cwd: folder,
    env: { HPC_PORTAL_LOG: "error", ...process.env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");

  await new Promise((onReady, onFailure) => {
    let printed = "";
    child.stdout.on("data", (chunk) => {
      printed += chunk;
      if (printed.includes(readyText)) {
        onReady();
      }
    });
    exited.then(() => onFailure(new Error(`hpc-portal ended early: ${printed}`)));
  });

  async function stop() {
    child.kill("SIGTERM");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }

  return { pid: child.pid, stop };
}

export async function startDemo(nodeCount, ...moreOptions) {
  const folder = mkdtempSync(join(tmpdir(), "hpc-portal-e2e-"));
  const options = ["--listen", "127.0.0.1:0", "--nodes", `${nodeCount}`, ...moreOptions];
  const running = await launch(folder, ["demo", ...options], "Ctrl-C");
  const demo = JSON.parse(readFileSync(join(folder, ".demo/demo.json"), "utf8"));

  /** Runs a command on the demo's cluster, and returns its output. */
  function run(user, ...command) {
    return execFileSync(demo.slurm, [user, ...command], { encoding: "utf8" }).trim();
  }

  return { ...demo, ...running, run };
}

export async function startPortal(settings) {
  const folder = mkdtempSync(join(tmpdir(), "hpc-portal-e2e-"));
  writeFileSync(join(folder, "portal.toml"), settings);

  /** Runs a subcommand of hpc-portal, and returns its output. */
  function run(...args) {
    return execFileSync(EXECUTABLE, args, { cwd: folder, encoding: "utf8" }).trim();
  }

  run("import", join(ROOT, "example-site"));
  const running = await launch(folder, ["serve"], "Listening on");

  return { ...running, run };
}

/** Returns the new database's URL. All test files share the server, so `name` must be unique among them. */
export function newPostgresDatabase(name) {
  const serverUrl = process.env.HPC_PORTAL_TEST_POSTGRES;
  if (!serverUrl) {
    throw new Error("HPC_PORTAL_TEST_POSTGRES is not set: run `scripts/test browser`");
  }

  execFileSync("psql", ["--quiet", serverUrl, "--command", `CREATE DATABASE ${name}`]);

  const url = new URL(serverUrl);
  url.pathname = name;
  return url.href;
}
