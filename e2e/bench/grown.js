// Recorded replies of Slurm 24.11, grown to the size of a large centre.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT } from "../support/portal.js";
import { seeded } from "./tools.js";

export const USERS = 500;
export const NAMES = ["train", "relax", "md-run", "cfd", "align", "sweep", "qcd", "infer"];
export const YEAR = 365 * 86400;

const replies = JSON.parse(readFileSync(join(ROOT, "backend/tests/replies/v0.0.42.json"), "utf8"));
export const recorded = (name) => replies[name].body;
const number = (value) => ({ set: true, infinite: false, number: value });
const now = Math.floor(Date.now() / 1000);

export function queuedJobs(count, nodes) {
  const [pick, model] = [seeded(1), recorded("job_running").jobs[0]];
  return Array.from({ length: count }, (_, index) => {
    const [id, user, cores, gpus] = [1_000_000 + index, `user${pick(USERS)}`, 1 << pick(8), pick(3)];
    const state = ["RUNNING", "RUNNING", "RUNNING", "COMPLETED", "FAILED"][pick(12)] ?? "PENDING";
    const [waits, isTask, submitted] = [state === "PENDING", index % 100 < 10, now - 4000 - pick(200_000)];
    const tres = `cpu=${cores},mem=${cores * 2}G,node=1,billing=${cores}${gpus ? `,gres/gpu=${gpus}` : ""}`;
    const owner = isTask ? `user${Math.floor(index / 100) % USERS}` : user;
    const directory = `/scratch/${owner}/${NAMES[pick(8)]}/case-${pick(1000)}`;
    return {
      ...model,
      job_id: id,
      ...(isTask && { array_job_id: number(id - (index % 100)), array_task_id: number(index % 100) }),
      name: `${NAMES[pick(8)]}-${pick(5000)}`,
      user_name: owner,
      account: `project${owner.slice(4) % 60}`,
      partition: gpus ? "gpu" : "cpu",
      job_state: [state],
      state_reason: waits ? ["Priority", "Resources", "Dependency", "QOSMaxJobsPerUserLimit"][pick(4)] : "None",
      priority: number(100_000 + pick(800_000)),
      submit_time: number(submitted),
      start_time: number(waits ? 0 : submitted + pick(3000)),
      end_time: number(waits ? 0 : now - 60),
      cpus: number(cores),
      nodes: waits ? "" : `nid${pick(nodes)}`,
      tres_req_str: tres,
      tres_alloc_str: waits ? "" : tres,
      tres_per_node: "",
      command: `${directory}/job.sh`,
      current_working_directory: directory,
      standard_output: `${directory}/slurm-${id}.out`,
      standard_error: `${directory}/slurm-${id}.out`,
    };
  });
}

export function nodes(count) {
  const [pick, model] = [seeded(2), recorded("nodes").nodes[0]];
  return Array.from({ length: count }, (_, index) => {
    const [used, hasGpus] = [pick(9), index % 2 === 0];
    return {
      ...model,
      name: `nid${index}`,
      state: [{ 0: "IDLE", 8: "ALLOCATED" }[used] ?? "MIXED"],
      alloc_cpus: used,
      partitions: [hasGpus ? "gpu" : "cpu"],
      ...(hasGpus && { gres: "gpu:a100:4", gres_used: `gpu:a100:${used >> 1}` }),
    };
  });
}

/** Those of one user's `count` jobs of the last year that overlap a period, as JSON. */
export function* finishedJobs(count, from, to) {
  const model = { ...recorded("db_job").jobs[0], user: "user0", steps: [], job_id: "@id" };
  const parts = JSON.stringify({ ...model, time: { ...model.time, elapsed: 600, start: "@", submission: "@", end: "@" } }).split(/"@\w*"/);
  const [first, gap] = [now - YEAR, (YEAR - 1000) / count];
  for (let index = Math.max(0, Math.ceil((from - 600 - first) / gap)); index < count && first + index * gap < to; index++) {
    const start = Math.floor(first + index * gap);
    yield `${parts[0]}${start + 600}${parts[1]}${start}${parts[2]}${start}${parts[3]}${index + 1}${parts[4]}`;
  }
}
