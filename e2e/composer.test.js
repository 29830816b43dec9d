// Writing, checking and steering jobs.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { hydrated, inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { editor } from "./support/editor.js";
import { startDemo } from "./support/portal.js";

const FAULTY_SCRIPT = `#!/bin/bash
# my note
#SBATCH -t 2:00:00 # enough
#SBATCH --gres=gpu:3
#SBATCH --mem=1.5G
hostname
#SBATCH -c 2
`;

const MENDED_SCRIPT = `#!/bin/bash
# my note
#SBATCH -t 1:30:00 # enough
#SBATCH --gres=gpu:m2090:2
#SBATCH --mem=1536M
#SBATCH -c 2
#SBATCH --account=biology
hostname
`;

/** Of its first eleven tasks, three fail and eight complete. The others run until they are cancelled. */
const ARRAY_SCRIPT = `#!/bin/bash
#SBATCH -J sweep -t 20 --array=1-40%6
case $SLURM_ARRAY_TASK_ID in
  3 | 9) echo "RuntimeError: CUDA out of memory." >&2; exit 1 ;;
  7) echo "KeyError: 'lr'" >&2; exit 1 ;;
  ? | 1[01]) ;;
  *) sleep 900 ;;
esac
`;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(4);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

function scriptField(page) {
  return editor(page, "Script");
}

function finding(page, text) {
  return page.locator(".checks li", { hasText: text });
}

function waitForScript(page, text) {
  return page.waitForFunction((expected) => document.querySelector("#script").value.includes(expected), text);
}

function endSignIn(page) {
  return page.context().clearCookies({ name: "hpc_portal_login" });
}

function sbatch(...options) {
  return demo.run("alice", "sbatch", "--parsable", ...options, "--wrap=true");
}

async function openComposer(t, { javaScriptEnabled = true } = {}) {
  const page = await newPage(t, browser, { javaScriptEnabled });
  await signInToDemo(page, demo, "alice");

  await page.goto(`${demo.url}/jobs/new`);
  if (javaScriptEnabled) {
    await hydrated(page);
  }
  return page;
}

test("form and script follow each other, and checks offer fixes", async (t) => {
  const page = await openComposer(t);
  await scriptField(page).fill(FAULTY_SCRIPT);
  assert.equal(await page.getByLabel("GPUs per node").inputValue(), "3");
  await finding(page, "Line 4: No node can ever fit this").waitFor();
  await page.locator(".cm-lintRange-error", { hasText: "--gres=gpu:3" }).waitFor();
  await page.locator(".cm-lint-marker-error").first().waitFor();
  await inspect(page, "composer-problems");

  await press(page, "Use --gres=gpu:2");
  await page.locator("#checks-heading:focus").waitFor();
  await press(page, "Use 1536M");
  await press(page, "Move it up");

  await scriptField(page).press("Control+z");
  await finding(page, "Move it up").waitFor();
  await scriptField(page).press("Control+y");

  await page.getByLabel("Time limit").fill("");
  await page.getByLabel("Time limit").pressSequentially("1:30:00");
  await page.getByLabel("GPU type").selectOption({ label: "m2090 · 6 GB · 8 free" });
  await page.getByLabel("Project").selectOption("biology");
  assert.equal(await page.locator("#script").inputValue(), MENDED_SCRIPT);
  await page.getByText("it uses 3 core-hours and 3 GPU-hours, or 33 example credits").waitFor();

  await page.getByLabel("Submit from").fill("new/run");
  await finding(page, "/home/alice/new/run does not exist").getByRole("button", { name: "Make it" }).click();
  await page.getByText("No problems").waitFor();

  await page.getByText("Work interactively instead").click();
  await page.getByText("salloc --time=1:30:00 --gres=gpu:m2090:2").waitFor();
  await page.getByText("It could start right now").waitFor();
  await inspect(page, "composer");

  await press(page, "Submit job");
  await page.getByText("/home/alice/new/run/slurm-").waitFor();

  await page.getByRole("link", { name: "Run again" }).click();
  await waitForScript(page, "# my note");
});

test("the editor completes options, projects and modules, and a text area does without it", async (t) => {
  const page = await openComposer(t);
  await scriptField(page).fill("#!/bin/bash\n");

  for (const [typed, offered] of [["#SBATCH --acc", "--account"], ["b", "biology"], ["\nml hel", "hello/1.0"]]) {
    await page.keyboard.type(typed);
    await page.getByRole("listbox").getByRole("option", { name: offered }).first().click();
  }
  assert.equal(await page.locator("#script").inputValue(), "#!/bin/bash\n#SBATCH --account=biology\nml hello/1.0");
  assert.equal(await page.getByLabel("Project").inputValue(), "biology");

  await page.route("**/codemirror.js", () => assert.fail("A build without libraries has no such file"));
  await page.route("**/jobs/new*", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: (await response.text()).replace(" data-libraries", "") });
  });
  await page.reload();
  await waitForScript(page, "biology");
  await page.getByLabel("Script", { exact: true }).fill("#!/bin/bash\n#SBATCH -N 2\n");
  assert.equal(await page.getByLabel("Nodes").inputValue(), "2");
});

test("an uploaded draft survives a reload and an ended sign-in", async (t) => {
  const page = await openComposer(t);
  const buffer = Buffer.from("\ufeff#!/bin/bash\r\n#SBATCH -t 7\r\necho kept\r\n");
  const expected = "#!/bin/bash\n#SBATCH -t 7\n#SBATCH --job-name=run.sh\necho kept\n";

  await page.getByLabel("Upload a script").setInputFiles({ name: "run.sh", mimeType: "text/plain", buffer });
  await waitForScript(page, expected);
  await page.getByText("run.sh has Windows line ends").waitFor();

  await page.reload();
  await waitForScript(page, expected);

  await endSignIn(page);
  await page.getByLabel("Nodes").fill("2");
  await page.getByRole("link", { name: "sign in again" }).click();
  await page.locator("button[value=alice]").click();
  await waitForScript(page, "#SBATCH --nodes=2\necho kept");

  await press(page, "Start afresh");
  await waitForScript(page, "my-job");
});

test("a script that was sent after its sign-in ended can be had back", async (t) => {
  const page = await openComposer(t);
  await scriptField(page).fill("#!/bin/bash\necho sent too late\n");

  await endSignIn(page);
  await press(page, "Submit job");
  await page.getByText("Your sign-in has ended").first().waitFor();
  await hydrated(page);

  demo.run("alice", "sh", "-c", "printf '#!/bin/sh\\necho another\\n' > ~/another.sh");
  await signInToDemo(page, demo, "alice");
  await page.goto(`${demo.url}/jobs/new?system=castor&file=/home/alice/another.sh`);
  await press(page, "Bring it back");
  await waitForScript(page, "sent too late");
});

test("fields and fixes work without JavaScript", async (t) => {
  const page = await openComposer(t, { javaScriptEnabled: false });

  await page.getByLabel("Cores per task").fill("56");
  await press(page, "Check again");
  await press(page, "Use --cpus-per-task=12");

  await page.getByText("No problems").waitFor();
  assert.match(await page.locator("#script").inputValue(), /^#SBATCH --cpus-per-task=12$/m);
});

test("a script becomes a template with a typed parameter", async (t) => {
  const page = await openComposer(t);
  await scriptField(page).fill('#!/bin/bash\n#SBATCH -J sweep\n#SBATCH -c {{cores}}\necho "$cores"\n');
  await press(page, "Save as a template");
  await press(page, "Save for me");
  await page.getByRole("alert").getByText("which is not a parameter").waitFor();

  await press(page, "Add: Parameter");
  await page.getByLabel("Name", { exact: true }).fill("cores");
  await page.getByLabel("Type").selectOption("number");
  await page.getByLabel("Most").fill("12");
  await inspect(page, "template-editor");
  await press(page, "Save for me");

  await page.getByLabel("cores").fill("13");
  await press(page, "Open in the composer");
  await page.getByText("write a whole number from 0 to 12").waitFor();

  await page.getByLabel("cores").fill("4");
  await press(page, "Open in the composer");
  await waitForScript(page, "#SBATCH -c 4\ncores=4\n");

  await page.goto(`${demo.url}/jobs/templates`);
  await inspect(page, "templates");
  await page.getByRole("link", { name: "PyTorch" }).click();
  await inspect(page, "template");
});

test("jobs are held, released, shortened and cancelled together", async (t) => {
  const page = await openComposer(t);
  const firstJob = sbatch("--begin=now+1day", "-t60");
  const secondJob = sbatch("--begin=now+1day", "-t60");
  const thirdJob = sbatch("--begin=now+1day", "-t60");

  await page.goto(`${demo.url}/systems/castor/jobs/${firstJob}`);
  await press(page, "Hold");
  await press(page, "Release");
  await page.getByRole("button", { name: "Hold" }).waitFor();

  await page.getByText("Shorten…").click();
  await page.getByLabel("New time limit").fill("0:20:00");
  await inspect(page, "job-controls");
  await press(page, "Shorten it");
  await page.getByText("has its new time limit: 20 min.").waitFor();
  await page.getByText("20 min", { exact: true }).waitFor();

  await page.goto(`${demo.url}/jobs`);
  await hydrated(page);
  await page.getByLabel(`Tick job ${firstJob}`).check();
  await page.getByLabel(`Tick job ${thirdJob}`).check();

  // A new row moves the others down, and the ticks must move with them.
  const laterJob = sbatch("--hold");
  await page.getByLabel(`Tick job ${laterJob}`).waitFor();

  // A filter swaps the list, and the rows that stay keep their ticks.
  await page.getByLabel("State").selectOption("waiting");
  await page.waitForURL(/state=waiting/);

  await page.getByText("Cancel the ticked jobs…").click();
  await page.getByText("You have ticked 2 jobs.").waitFor();
  await press(page, "Yes, cancel them");
  await page.getByLabel(`Tick job ${thirdJob}`).waitFor({ state: "detached" });
  await page.waitForURL(/state=waiting/);

  const remainingJobs = demo.run("alice", "squeue", "-h", "-o%i", "-Si").split("\n");
  assert.deepEqual(remainingJobs, [secondJob, laterJob]);

  // No drawing of the list has the reason for a refusal, and it must outlast them.
  await page.getByText("Cancel the ticked jobs…").click();
  await press(page, "Yes, cancel them");
  const lastJob = sbatch("--hold");
  await page.getByLabel(`Tick job ${lastJob}`).waitFor();
  assert.ok(await page.getByText("Tick the jobs that you want to cancel.").isVisible());
});

test("a job's dialog stays open, with what was typed, when the job starts", async (t) => {
  const page = await openComposer(t);
  const job = demo.run("alice", "sbatch", "--parsable", "--hold", "-t10", "--wrap=sleep 600");
  t.after(() => demo.run("alice", "scancel", job));

  await page.goto(`${demo.url}/systems/castor/jobs/${job}`);
  await hydrated(page);
  await page.getByText("Shorten…").click();
  await page.getByLabel("New time limit").fill("0:05");

  demo.run("alice", "scontrol", "release", job);
  await page.locator(".job-state .badge.running").waitFor();
  assert.equal(await page.locator("dialog:modal input:focus").inputValue(), "0:05");
});

test("the form says what it read, and an unsent draft can be had back", async (t) => {
  const page = await openComposer(t);
  const earlierJob = sbatch("--hold", "-J", "earlier");

  await page.getByLabel("Memory per node").fill("16");
  await page.getByLabel("Time limit").fill("2:00");
  await page.locator(".field small").getByText("16 MiB").waitFor();
  await page.locator(".field small").getByText("2 min").waitFor();
  await page.getByLabel("Arguments").fill("unsent.fq");

  await page.goto(`${demo.url}/jobs/templates/openmp`);
  await press(page, "Open in the composer");
  await page.getByText("A draft that you had not submitted is put aside").waitFor();

  await page.goto(`${demo.url}/systems/castor/jobs/${earlierJob}`);
  await page.getByRole("link", { name: "Run again" }).click();
  await press(page, "Bring it back");
  await waitForScript(page, "--mem=16");
  assert.equal(await page.getByLabel("Arguments").inputValue(), "unsent.fq");
  await page.getByText("put aside").waitFor({ state: "hidden" });

  await page.getByLabel("GPUs per node").fill("3");
  await page.getByRole("button", { name: "Submit anyway" }).waitFor();
  await inspect(page, "composer-anyway");
  await press(page, "Submit anyway");
  await page.getByRole("alert").getByText("Slurm said").waitFor();

  demo.run("alice", "scancel", earlierJob);
});

test("no draft is lost to a second tab or to several scripts in a row", async (t) => {
  const page = await openComposer(t);
  await page.getByLabel("Arguments").fill("first");

  const otherTab = await page.context().newPage();
  await otherTab.goto(page.url());
  await otherTab.getByText("the script that you last had open").waitFor();
  await otherTab.getByLabel("Arguments").fill("second");
  await page.getByLabel("Arguments").fill("first again");

  await otherTab.reload();
  await otherTab.getByText("the script that you last had open").waitFor();
  assert.equal(await otherTab.getByLabel("Arguments").inputValue(), "second");
  await otherTab.close();

  await page.goto(`${demo.url}/jobs/templates/openmp`);
  await press(page, "Open in the composer");

  await press(page, "Bring the next one back");
  assert.equal(await page.getByLabel("Arguments").inputValue(), "second");
  await press(page, "Bring it back");
  assert.equal(await page.getByLabel("Arguments").inputValue(), "first again");
});

test("an array has a page of its own, which follows its tasks", async (t) => {
  const page = await openComposer(t);
  await scriptField(page).fill(ARRAY_SCRIPT);
  await press(page, "Submit job");

  await page.getByText("40 tasks: 6 running, 23 waiting, 3 failed, 8 completed").waitFor();
  const outOfMemory = page.locator(".task-failures li", { hasText: "CUDA out of memory" });
  await outOfMemory.getByRole("link", { name: "Task 9" }).waitFor();
  await inspect(page, "array");

  await page.getByRole("link", { name: "Task 7: failed" }).click();
  await page.getByRole("link", { name: "All tasks of this array" }).click();

  await page.getByText("Cancel…").click();
  await press(page, "Cancel the whole array");
  await page.getByText("40 tasks: 3 failed, 29 cancelled, 8 completed").waitFor();
});
