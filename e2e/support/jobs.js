// Steps that several tests take with jobs.
import { hydrated, press } from "./browser.js";
import { editor } from "./editor.js";

const GPU_SCRIPT = `#!/bin/bash
#SBATCH --gpus=1 --time=5
echo "$USER has GPU $CUDA_VISIBLE_DEVICES"
`;

/** The id of the job whose page is open. */
export function shownJobId(page) {
  return page.url().split("/").at(-1);
}

/** Submits a job for one GPU from the form, and waits until its page shows which it got. Returns the job's id. */
export async function runGpuJob(page, url) {
  await page.goto(`${url}/jobs/new`);
  await hydrated(page);

  const hasEditor = (await page.locator("html[data-libraries]").count()) > 0;
  await (hasEditor ? editor(page, "Script") : page.locator("#script")).fill(GPU_SCRIPT);
  await press(page, "Submit job");
  await page.getByText(/alice has GPU \d/).waitFor();

  return shownJobId(page);
}
