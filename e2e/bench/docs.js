// Importing a site of MkDocs, beside building it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { EXECUTABLE } from "../support/portal.js";
import { newFolder } from "../support/processes.js";
import { round, seededRandom } from "./tools.js";

const SECTIONS = 20;
const PAGES_PER_SECTION = 50;
const PARTS_PER_PAGE = 6;
const WORDS = "the a job node queue memory module file project runs needs takes on with each every storage limit".split(" ");

const SETTINGS = `site_name: Benchmark
theme: material
markdown_extensions: [admonition, attr_list, pymdownx.details, pymdownx.highlight, pymdownx.superfences, pymdownx.tabbed]
`;

/** About 1.2 kB of a page: prose with a link, a call-out, tabs with code, and a table. */
function part(random, number) {
  const prose = (length) => Array.from({ length }, () => random.oneOf(WORDS)).join(" ");
  const target = `../section-${random.below(SECTIONS)}/page-${random.below(PAGES_PER_SECTION)}.md#part-0`;

  return `## Part ${number}

${prose(80)}, as [another page](${target}) says of \`--mem\`.

!!! warning "${prose(3)}"
    ${prose(40)}.

=== "Slurm"
    \`\`\`bash
    #!/bin/bash
    #SBATCH --time=${random.below(60) + 1}
    module load gcc
    srun ./${prose(1)} "$SCRATCH"
    \`\`\`

=== "Output"
    ${prose(20)}.

| Option | Meaning |
|---|---|
| \`--nodes\` | ${prose(8)} |
`;
}

function writeSite(folder) {
  const random = seededRandom(16);
  writeFileSync(join(folder, "mkdocs.yml"), SETTINGS);

  for (let section = 0; section < SECTIONS; section++) {
    const sectionFolder = join(folder, `docs/section-${section}`);
    mkdirSync(sectionFolder, { recursive: true });

    for (let page = 0; page < PAGES_PER_SECTION; page++) {
      const parts = Array.from({ length: PARTS_PER_PAGE }, (_, number) => part(random, number));
      writeFileSync(join(sectionFolder, `page-${page}.md`), `# Page ${section}.${page}\n\n${parts.join("\n")}`);
    }
  }
}

/** Runs a command that must succeed. Returns its time, its most memory, and what it printed. */
function measure(folder, ...command) {
  const outcome = spawnSync("/usr/bin/time", ["-f", "%e %M", ...command], { cwd: folder, encoding: "utf8" });
  assert.equal(outcome.status, 0, outcome.stderr);

  const [seconds, kibibytes] = outcome.stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return { seconds, megabytes: Math.round((kibibytes * 1024) / 1e6), printed: outcome.stdout };
}

export async function docs(report) {
  const site = newFolder();
  const portal = newFolder();
  writeSite(site);
  writeFileSync(join(portal, "portal.toml"), "");

  const imported = measure(portal, EXECUTABLE, "import", site, "--publish");
  assert.match(imported.printed, /^Read 1,001 items: 1001 published/);
  const built = measure(site, "mkdocs", "build", "--quiet", "--site-dir", newFolder());

  report({
    work: "Importing 1,000 pages, against building them with MkDocs",
    target: "1/5",
    measured: `1/${round(built.seconds / imported.seconds)} (${round(imported.seconds)} and ${round(built.seconds)} s)`,
    isMet: imported.seconds < built.seconds / 5,
  });
  report({
    work: "Memory of that import",
    target: "300 MB",
    measured: `${imported.megabytes} MB`,
    isMet: imported.megabytes < 300,
  });
}
