import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { EXECUTABLE } from "./portal.js";

const undo = [];

/** `cleanUp` takes these steps, the last first. */
export const later = (step) => undo.push(step);

export async function cleanUp() {
  while (undo.length > 0) await undo.pop()();
}

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "hpc-portal-e2e-"));
  later(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function start(program, args, options) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  const ended = once(child, "exit");
  child.stop = (signal = options?.killSignal ?? "SIGTERM") => (child.kill(signal), ended);
  later(child.stop);
  return child;
}

export async function firstLine(child) {
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${child.spawnfile} ended early`);
}

/** The limit only keeps a broken run from hanging. */
export async function until(what, ask, pause = 50) {
  for (const deadline = Date.now() + 300_000; Date.now() < deadline; await sleep(pause)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A real Slurm with no portal. */
export async function startSlurm(nodes) {
  const child = start(`${EXECUTABLE}-sandbox`, [newFolder(), `${nodes}`]);
  return { ...JSON.parse(await firstLine(child)), pid: child.pid };
}
