import { hydrated, press } from "./browser.js";

/** Submits a job for one GPU from the form, and waits until its page shows which it got. */
export async function runGpuJob(page, url) {
  await page.goto(`${url}/jobs/new`);
  await hydrated(page);
  await page.locator("textarea[name=script]").fill('#!/bin/bash\n#SBATCH --gpus=1 --time=5\necho "$USER has GPU $CUDA_VISIBLE_DEVICES"\n');
  await press(page, "Submit job");
  await page.getByText(/alice has GPU \d/).waitFor();
  return page.url().split("/").at(-1);
}
