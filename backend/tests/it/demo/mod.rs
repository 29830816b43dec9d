//! `hpc-portal demo`, as a process. The walk through its pages is in `e2e/`.

mod lived_in;

use std::{
    fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    path::Path,
    process::{Command, Stdio},
};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use crate::support::{
    assert_has, eventually,
    http::{Caller, JOBS},
    portal::EXECUTABLE,
};

/// The id of the user `nobody`, and of its group.
const NOBODY: u32 = 65534;

struct Demo {
    process: Child,
    /// The contents of `demo.json`.
    details: Value,
    _stdout: Lines<BufReader<ChildStdout>>,
}

fn demo_command(state: &Path) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(["demo", "--nodes", "2", "--listen", "127.0.0.1:0", "--state"]).arg(state);
    command.env("HPC_PORTAL_LOG", "error");
    command
}

/// Makes root's `demo` command run as `nobody`, who is given `folder`.
fn as_nobody(demo: &Command, folder: &Path) -> Command {
    // Root's own folders may be closed to others, so the user gets a copy and an empty cache.
    let copy = folder.join("hpc-portal");
    assert!(Command::new("cp").arg(EXECUTABLE).arg(&copy).status().unwrap().success());
    std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();

    let mut command = Command::new("setpriv");
    command.arg(format!("--reuid={NOBODY}")).arg(format!("--regid={NOBODY}"));
    command.arg("--clear-groups").arg(copy).args(demo.get_args());
    command.current_dir(folder).env("HPC_PORTAL_CACHE", folder.join("cache"));
    command
}

impl Demo {
    async fn start(command: Command, state: &Path) -> Self {
        let mut command = tokio::process::Command::from(command);
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

        // The demo is ready when it prints a link to sign in.
        let mut stdout = BufReader::new(process.stdout.take().unwrap()).lines();
        loop {
            let line = stdout.next_line().await.unwrap().expect("the demo ended");
            if line.contains("/auth/demo/") {
                break;
            }
        }

        let details = serde_json::from_slice(&fs::read(state.join("demo.json")).unwrap()).unwrap();
        Self { process, details, _stdout: stdout }
    }

    fn visitor(&self) -> Caller {
        Caller::visitor(self.details["url"].as_str().unwrap())
    }

    fn api(&self, user: &str) -> Caller {
        self.visitor().with_token(self.details["tokens"][user].as_str().unwrap())
    }

    /// Submits a job with two GPUs by sbatch, waits for its output, and returns its id.
    async fn run_gpu_job(&self) -> String {
        let script = self.details["slurm"].as_str().unwrap();
        let mut sbatch = Command::new(script);
        let owner = fs::metadata(script).unwrap();
        sbatch.uid(owner.uid()).gid(owner.gid());
        sbatch.args([
            "alice",
            "sbatch",
            "--parsable",
            "--gpus=2",
            "--wrap=srun printenv CUDA_VISIBLE_DEVICES; sleep 600",
        ]);

        let stdout = sbatch.output().unwrap().stdout;
        let id = String::from_utf8(stdout).unwrap().trim().to_owned();
        assert!(!id.is_empty());

        let alice = self.api("alice");
        let output = format!("{JOBS}/{id}/output");
        eventually("output", async || alice.get(&output).await.text.contains("0,1").then_some(()))
            .await;
        id
    }

    async fn terminate(mut self) {
        let kill = format!("kill {}", self.process.id().unwrap());
        Command::new("sh").args(["-c", &kill]).status().unwrap();

        assert!(self.process.wait().await.unwrap().success());
    }
}

/// Counts the cluster's daemons and jobs, which all see the state's folders as mounts.
fn processes_in(state: &Path) -> usize {
    let name = state.file_name().unwrap().to_str().unwrap();

    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mount_lists =
        processes.filter_map(|process| fs::read_to_string(process.path().join("mountinfo")).ok());
    mount_lists.filter(|mounts| mounts.contains(name)).count()
}

async fn wait_for_cluster_to_end(state: &Path) {
    eventually("the cluster to end", async || (processes_in(state) == 0).then_some(())).await;
}

#[tokio::test]
async fn it_leaves_no_process_and_recovers_from_being_killed() {
    let dir = tempfile::tempdir().unwrap();
    let state = dir.path();
    let mut demo = Demo::start(demo_command(state), state).await;

    let mode = fs::metadata(state.join("demo.json")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(demo.api("admin").get("/api/v1/me").await.json()["role"], "admin");
    demo.visitor().get("/auth/demo/guess").await.expect(404);

    let second_demo = demo_command(state).output().unwrap();
    assert_has(&String::from_utf8_lossy(&second_demo.stderr), "already running");

    let first_job = demo.run_gpu_job().await;
    assert!(processes_in(state) > 5);
    demo.process.kill().await.unwrap();
    wait_for_cluster_to_end(state).await;

    let demo = Demo::start(demo_command(state), state).await;
    assert_ne!(demo.run_gpu_job().await, first_job);
    demo.terminate().await;
    wait_for_cluster_to_end(state).await;
    assert!(!state.join("demo.json").exists());
}

#[tokio::test]
async fn it_runs_jobs_as_an_ordinary_user() {
    let dir = tempfile::tempdir().unwrap();
    let state = dir.path().join("state");
    let mut command = demo_command(&state);
    if hpc_portal_sandbox::has_separate_users() {
        command = as_nobody(&command, dir.path());
    }
    let demo = Demo::start(command, &state).await;

    let id = demo.run_gpu_job().await;
    demo.api("bob").delete(&format!("{JOBS}/{id}")).await.expect(404);
    demo.api("alice").delete(&format!("{JOBS}/{id}")).await.expect(204);

    demo.terminate().await;
}

#[tokio::test]
async fn without_slurm_it_serves_the_site_and_says_why() {
    let dir = tempfile::tempdir().unwrap();
    let mut no_cache = demo_command(dir.path());
    no_cache.env("HPC_PORTAL_CACHE", dir.path().join("demo.lock/cache")).stderr(Stdio::null());

    let demo = Demo::start(no_cache, dir.path()).await;
    let page = demo.visitor().get("/systems/castor").await.expect(200);
    page.has("384").has("Slurm could not start").has("set HPC_PORTAL_CACHE");
}

#[test]
fn it_listens_on_loopback_only() {
    let dir = tempfile::tempdir().unwrap();
    let output = Command::new(EXECUTABLE)
        .args(["demo", "--listen", "192.0.2.1:0", "--state"])
        .arg(dir.path())
        .output()
        .unwrap();

    assert!(!output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), "loopback only");
}
