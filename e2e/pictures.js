// Takes the README's pictures. `scripts/pictures` builds the portal, and runs this.
import { join } from "node:path";

import { hydrated, launchBrowser, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { ROOT, startDemo } from "./support/portal.js";

const TIMEOUT_MS = 120_000;

const FAULTY_SCRIPT = `#!/bin/bash
#SBATCH --job-name=train
#SBATCH --time=2:00:00
#SBATCH --nodes=2
#SBATCH --gpus-per-node=9

module load python
srun python train.py --epochs 40 --out "$SCRATCH/run-$SLURM_JOB_ID"
`;

/** Each picture's page, and what must happen on it first. */
const PICTURES = {
  dashboard: {
    path: "/",
    prepare: (page) => page.getByText("Five things to try").click(),
  },
  composer: {
    path: "/jobs/new?system=daint",
    async prepare(page) {
      await editor(page, "Script").fill(FAULTY_SCRIPT);
      await page.locator(".cm-lint-marker-error").waitFor();
    },
  },
  failure: {
    path: "/jobs?state=failed&q=large-batch",
    async prepare(page) {
      await page.getByRole("link", { name: "surrogate-large-batch" }).first().click();
      await page.locator(".diagnosis").first().waitFor();
    },
  },
  health: {
    path: "/systems/castor/health",
    prepare: (page) => page.getByText("PCIe link is narrow").first().waitFor(),
  },
  benchmarks: {
    path: "/systems/daint/benchmarks?test=NCCL+all_reduce+bus+bandwidth",
    colorScheme: "dark",
    prepare: (page) => page.locator(".plot canvas").first().waitFor(),
  },
};

const browser = await launchBrowser();
const demo = await startDemo(32, "--lived-in");

try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: "en-GB", timezoneId: "Europe/Zurich" });
  page.setDefaultTimeout(TIMEOUT_MS);
  await signInToDemo(page, demo, "alice");

  // The dashboard is last, when the first jobs have ended.
  for (const [name, { path, prepare, colorScheme = "light" }] of Object.entries(PICTURES).reverse()) {
    await page.emulateMedia({ colorScheme });
    await page.goto(demo.url + path);
    await hydrated(page);
    await prepare(page);

    await page.mouse.move(0, 0);
    await page.screenshot({ path: join(ROOT, "docs/images", `${name}.png`), caret: "initial" });
  }
} finally {
  await Promise.all([browser.close(), demo.stop()]);
}
