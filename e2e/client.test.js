// The same week as week.test.js, with the command `hpc`.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";

import { inspect, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { EXECUTABLE, startDemo } from "./support/portal.js";
import { cleanUp, newFolder, start, until } from "./support/processes.js";
import { FILES, GRID, hurry, makeProject } from "./support/project.js";

const HPC = join(dirname(EXECUTABLE), "hpc");

let browser;
let demo;
let project;
let env;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(2);
  project = makeProject();
  env = { PATH: process.env.PATH, HPC_CONFIG_DIR: newFolder() };
});

after(() => Promise.all([browser?.close(), demo?.stop(), cleanUp()]));

/** Runs a command in the project's folder. Its words are cut at spaces. */
function run(line, { input = "", variables = {} } = {}) {
  return new Promise((resolve) => {
    const options = { cwd: project, env: { ...env, ...variables } };
    const child = execFile(HPC, line.split(" "), options, (error, out, said) => resolve({ code: error?.code ?? 0, out: out.trim(), said }));

    // A command that reads no input may have ended already.
    child.stdin.on("error", (error) => assert.equal(error.code, "EPIPE"));
    child.stdin.end(input);
  });
}

/** What a command prints. It must exit with `code`. */
async function hpc(line, code = 0) {
  const outcome = await run(line);
  assert.equal(outcome.code, code, `${line}: ${outcome.said}`);
  return outcome.out;
}

function shell(line) {
  return demo.run("alice", "bash", "-c", `cd digits && ${line}`);
}

test("a sign-in needs the terminal's code in the browser", async (t) => {
  assert.match((await run("jobs")).said, /run `hpc login URL` first/);

  const login = start(HPC, ["login", demo.url], { env, stdio: "pipe" });
  let said = "";
  login.stderr.on("data", (chunk) => (said += chunk));
  const [, address, code] = await until("its code", () => said.match(/(http\S+)[^]*code (\S+)\./));

  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "alice");
  await page.goto(address);
  await inspect(page, "connect");

  await page.getByLabel("The code in your terminal").fill("AAAA-AAAA");
  await press(page, "Approve");
  await page.getByText("That is not the code").first().waitFor();
  await page.getByLabel("The code in your terminal").fill(code.toLowerCase());
  const [[exitCode]] = await Promise.all([once(login, "exit"), press(page, "Approve")]);

  assert.equal(exitCode, 0, said);
  assert.equal(statSync(join(env.HPC_CONFIG_DIR, "login.json")).mode & 0o777, 0o600);
  assert.match((await run("jobs", { variables: { HPC_URL: "http://localhost:1" } })).said, /run `hpc login http:\/\/localhost:1/);
  assert.equal((await run("jobs", { variables: { HPC_CONFIG_DIR: newFolder(), HPC_URL: demo.url, HPC_TOKEN: demo.tokens.bob } })).code, 0);
});

test("a researcher's week", async () => {
  const copyUp = async () => JSON.parse(await hpc("cp -r --exclude .git ../digits castor: --json"));
  assert.deepEqual(await copyUp(), { copied: 9, skipped: 0, failures: [] });
  appendFileSync(join(project, "README.md"), "More.\n");
  assert.deepEqual(await copyUp(), { copied: 1, skipped: 8, failures: [] });

  const grid = Object.entries(GRID).map(([name, values]) => `--grid ${name}=${values}`);
  const started = await run(`sweep start sweep.sh -D digits ${grid.join(" ")}`);
  assert.match(started.said, /It has 12 points\. If each runs to its time limit, they use 1 core-hour/);
  const sweep = started.out;
  assert.equal((await hpc(`sweep show ${sweep} --wait`, 1)).match(/FAILED/g).length, 2);

  shell("touch data/mended");
  assert.match((await run(`sweep retry ${sweep}`)).said, /Submitted 2 points again/);
  assert.match((await hpc(`sweep show ${sweep} --wait --sort loss`)).split("\n")[1], /^6 .* COMPLETED +0\.01 +64 +0\.06563/);
  assert.equal(shell("ls slurm-*_*.out | wc -l"), "14");

  const pipeline = await hpc("pipeline start -D digits steps/prepare.sh steps/train.sh steps/evaluate.sh");
  assert.match(await hpc(`pipeline show ${pipeline} --wait`, 1), /because train did not succeed/);
  shell("touch data/labels");
  await hpc(`pipeline retry ${pipeline} train`);
  await hpc(`pipeline show ${pipeline} --wait`);

  const [log] = await Promise.all([hpc("submit --follow --continue 2 -D digits long.sh"), hurry(demo, "long.sh")]);
  assert.match(log, /run 1 of at most 3[^]*run 2 of at most 3\.\nresumed from the checkpoint, and done$/);

  await hpc("cp --zip castor:digits/results results.zip");
  const model = execFileSync("unzip", ["-p", join(project, "results.zip"), "results/model"], { encoding: "utf8" });
  assert.equal(model, "prepared\ntrained\nevaluated\n");

  const back = newFolder();
  assert.equal(JSON.parse(await hpc(`cp -r castor:digits/data ${back} --json`)).copied, 3);
  assert.equal(JSON.parse(await hpc(`cp -r castor:digits/data ${back} --json`)).skipped, 3);

  // A target that the first copy made is not copied into by the second.
  for (const line of ["data castor:renamed", `castor:renamed ${join(newFolder(), "renamed")}`]) {
    assert.equal(JSON.parse(await hpc(`cp -r ${line} --json`)).copied, 1);
    assert.equal(JSON.parse(await hpc(`cp -r ${line} --json`)).skipped, 1);
  }
  assert.ok(readFileSync(join(back, "data/digits é.bin")).equals(FILES["data/digits é.bin"]));
});

test("a job is checked, followed to its exit code, explained and cancelled", async () => {
  const failed = await run("submit --follow - one", { input: '#!/bin/bash\r\necho "got $1"\r\nnot-there\r\nexit 7\r\n' });
  assert.equal(failed.code, 7, failed.said);
  assert.match(failed.out, /^got one\n.*not-there: command not found$/);
  assert.match(await hpc(`logs ${failed.said.match(/job (\d+)/)[1]}`), /^got one/);

  assert.match((await run("check long.sh -o gpus=99 --continue 1")).said, /error: .*GPUs/);
  await hpc("check sweep.sh -o partition=nope", 1);
  assert.equal(JSON.parse(await hpc("submit sweep.sh -o partition=nope --json", 125)).code, "job_refused");

  const held = await hpc("submit sweep.sh -o hold");
  const next = await hpc(`submit sweep.sh --after ${held}`);
  await until("its reason", async () => (await hpc(`why ${next}`)).includes(`Job ${held} has to succeed first.`), 500);
  assert.match(await hpc("jobs"), new RegExp(`^${held} +castor +sweep.sh +PENDING`, "m"));

  await hpc(`cancel ${next} 987654 ${held}`, 1);
  await hpc(`logs -f ${held}`, 1);
  assert.match(await hpc("completions zsh"), /#compdef hpc/);
});

test("a shell opens on a node, is left running, and is taken up again", async () => {
  const inTerminal = () => start("script", ["--quiet", "--return", "--command", `${HPC} shell`, "/dev/null"], { env, stdio: "pipe" });

  async function talk(steps) {
    const child = inTerminal();
    let shown = "";
    child.stdout.on("data", (chunk) => (shown += chunk));
    const exited = once(child, "exit");

    for (const [awaited, typed] of steps) {
      await until(awaited, () => shown.includes(awaited) || child.exitCode !== null);
      assert.ok(shown.includes(awaited), shown);
      child.stdin.write(typed);
    }
    assert.deepEqual(await exited, [0, null], shown);
    return shown;
  }

  assert.match(await talk([["alice@", "kept=$((6 * 7)); echo on $SLURMD_NODENAME\r"], ["on castor0", "\x1d"]]), /The session goes on/);
  assert.match(await hpc("session list"), /terminal +castor +\d+ +Ready/);
  assert.match(await talk([["on castor0", "echo $kept-kept\r"], ["42-kept", "exit\r"]]), /The app was closed/);
});

test("the template for a Python environment builds one, and adds to it", async () => {
  // A node of the demo may have no package index, so the packages are the wheels that Debian ships.
  for (const [index, name] of ["setuptools", "pip"].entries()) {
    const wheel = demo.run("alice", "bash", "-c", `ls /usr/share/python-wheels/${name}-*.whl`);
    const headers = { authorization: `Bearer ${demo.tokens.alice}`, "content-type": "application/json" };
    const body = JSON.stringify({ environment: "~/my env", packages: wheel });
    const filled = await fetch(`${demo.url}/api/v1/templates/python-environment/fill`, { method: "POST", headers, body });

    const script = join(newFolder(), `build-${index}.sh`);
    writeFileSync(script, (await filled.json()).script);
    const outcome = await run(`submit --follow ${script}`, { variables: { HPC_URL: demo.url, HPC_TOKEN: demo.tokens.alice } });
    assert.match(outcome.out, /The environment is ready/, outcome.said);
  }

  assert.match(demo.run("alice", "my env/bin/python3", "-c", "import setuptools; print(setuptools.__file__)"), /my env/);
});
