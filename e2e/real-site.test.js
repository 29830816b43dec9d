// One user's whole way on a site that is not tidy: the browser's job against the one from an SSH login.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { hydrated, launchBrowser, newPage, press, signInToDemo } from "./support/browser.js";
import { shownJobId } from "./support/jobs.js";
import { startDemo } from "./support/portal.js";
import { needsRoot } from "./support/processes.js";

// A stand-in for conda, hooked in where and how `conda init` does it.
const CONDA = `#!/bin/sh
echo 'conda() { :; }; export CONDA_DEFAULT_ENV=base CONDA_PREFIX=$HOME/mini PATH=$HOME/mini/bin:$PATH'
`;
const CONDA_INIT = `
# >>> conda initialize >>>
__conda_setup="$('/home/alice/mini/bin/conda' 'shell.bash' 'hook' 2> /dev/null)" && eval "$__conda_setup"
unset __conda_setup
# <<< conda initialize <<<
`;

const SCRIPT = `#!/bin/bash
#SBATCH --job-name=align --time=5 --mem=1G --qos=share --greeting=hello
set -e
echo "$GREETING $1 in $PWD, under $SLURM_JOB_QOS with $SLURM_MEM_PER_NODE MiB, in $CONDA_DEFAULT_ENV"
command -v conda
module load hello
exit 0
`;
const EXPECTED_OUTPUT = `hello sample 7.fq in /home/alice/runs, under share with 1024 MiB, in base
/home/alice/mini/bin/conda`;

/** Signs in to the demo's sshd as alice, with a terminal, and types `$0`. */
const TYPE_OVER_SSH = `set -e
  cd /etc/ssh
  ssh-keygen -q -t ed25519 -N '' -f alice
  ssh-keygen -q -s ca -I test -n alice alice.pub
  port=$(sed -n 's/^ListenAddress.*://p' sshd_config)
  printf '%s\\n' "$0" exit |
    ssh -tt -i alice -p "$port" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null alice@127.0.0.1 2>&1`;

/** Writes `$1` to the file `$0`, and makes that executable. */
const WRITE_FILE = `
  mkdir -p "$(dirname "$0")"
  printf %s "$1" >"$0"
  chmod +x "$0"`;

let browser;
let demo;

before(async () => {
  browser = await launchBrowser();
  demo = await startDemo(2);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

function writeInHome(path, text) {
  demo.run("alice", "sh", "-c", WRITE_FILE, path, text);
}

function stockFile(name) {
  return readFileSync(`/etc/skel/${name}`, "utf8");
}

function outputOf(job) {
  return demo.run("alice", "cat", `runs/slurm-${job}.out`);
}

function slurmRecordOf(job) {
  const fields = "Name,State,exit_code,QOS,tres-alloc:80,TimeLimit,WorkDir:80";
  return demo.run("alice", "squeue", "-h", "-t", "all", "-j", job, "-O", fields);
}

test("the browser gives the job that sbatch gives from an SSH login", needsRoot("sshd needs root"), async (t) => {
  writeInHome(".profile", stockFile(".profile"));
  writeInHome(".bash_logout", stockFile(".bash_logout"));
  writeInHome(".bashrc", stockFile(".bashrc") + CONDA_INIT);
  writeInHome("mini/bin/conda", CONDA);
  writeInHome("runs/align.sh", SCRIPT);

  demo.run("root", "sacctmgr", "-Qi", "add", "qos", "share", "flags=Relative", "maxtresperuser=mem=50");
  demo.run("root", "sacctmgr", "-Qi", "modify", "user", "alice", "set", "qos+=share", "defaultqos=normal");

  const page = await newPage(t, browser);
  await signInToDemo(page, demo, "alice");
  await page.goto(`${demo.url}/jobs/new?file=runs/align.sh`);
  await hydrated(page);

  await page.getByLabel("Arguments").fill("'sample 7.fq'");
  await press(page, "Submit job");
  await page.getByText("Its script ended without an error").waitFor();
  const browserJob = shownJobId(page);

  demo.run("root", "sh", "-c", TYPE_OVER_SSH, "cd runs; sbatch --parsable --wait align.sh 'sample 7.fq' >id");
  const sshJob = demo.run("alice", "cat", "runs/id");

  const browserOutput = outputOf(browserJob);
  assert.equal(browserOutput, EXPECTED_OUTPUT);
  assert.equal(browserOutput, outputOf(sshJob));
  assert.equal(slurmRecordOf(browserJob), slurmRecordOf(sshJob));
});
