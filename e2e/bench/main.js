// Runs the parts that were named, and prints one row for each target.
import { cpus, totalmem } from "node:os";

import { cleanUp } from "../support/processes.js";
import { files } from "./files.js";
import { pages, search } from "./pages.js";
import { probes } from "./probes.js";
import { queue } from "./queue.js";
import { slurm, submit } from "./slurm.js";
import { streams } from "./streams.js";
import { machineTicks } from "./tools.js";
import { usage } from "./usage.js";

const PARTS = { pages, search, queue, streams, slurm, submit, probes, usage, files };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !Object.hasOwn(PARTS, name));
if (unknown) {
  console.error(`error: no part is called '${unknown}'; choose from ${Object.keys(PARTS).join(", ")}`);
  process.exit(1);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => cleanUp().then(() => process.exit(1)));
process.on("uncaughtException", (error) => (console.error(error), cleanUp().then(() => process.exit(1))));

console.log(`${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`);
console.log("| Work | Target | Measured | Met |\n|---|---|---|---|");
const report = (work, target, measured, isMet) => console.log(`| ${work} | ${target} | ${measured} | ${isMet ? "yes" : "**no**"} |`);
const before = machineTicks();
for (const name of chosen) await PARTS[name](report).finally(cleanUp);
const after = machineTicks();
console.log(`\nThe host took ${Math.round((100 * (after.stolen - before.stolen)) / (after.all - before.all))}% of the CPU time for others.`);
