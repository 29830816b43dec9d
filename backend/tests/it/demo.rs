//! `hpc-portal demo`, as a process. The walk through its pages is in `e2e/`.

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

struct Demo {
    process: Child,
    details: Value,
    _printed: Lines<BufReader<ChildStdout>>,
}

fn command(state: &Path) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(["demo", "--nodes", "2", "--listen", "127.0.0.1:0", "--state"]).arg(state);
    command.env("HPC_PORTAL_LOG", "error");
    command
}

impl Demo {
    async fn start(command: Command, state: &Path) -> Self {
        let mut command = tokio::process::Command::from(command);
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut printed = BufReader::new(process.stdout.take().unwrap()).lines();
        while !printed.next_line().await.unwrap().expect("the demo ended").contains("/auth/demo/") {
        }
        let details = serde_json::from_slice(&fs::read(state.join("demo.json")).unwrap()).unwrap();
        Self { process, details, _printed: printed }
    }

    fn visitor(&self) -> Caller {
        Caller::visitor(self.details["url"].as_str().unwrap())
    }

    fn api(&self, user: &str) -> Caller {
        self.visitor().with_token(self.details["tokens"][user].as_str().unwrap())
    }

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
        let id = String::from_utf8(sbatch.output().unwrap().stdout).unwrap().trim().to_owned();
        assert!(!id.is_empty());
        let alice = self.api("alice");
        let output = format!("{JOBS}/{id}/output");
        eventually("output", async || alice.get(&output).await.text.contains("0,1").then_some(()))
            .await;
        id
    }

    async fn terminate(mut self) {
        Command::new("sh")
            .args(["-c", &format!("kill {}", self.process.id().unwrap())])
            .status()
            .unwrap();
        assert!(self.process.wait().await.unwrap().success());
    }
}

/// Daemons and jobs all see the state's folders as mounts.
fn processes_in(state: &Path) -> usize {
    let name = state.file_name().unwrap().to_str().unwrap();
    let mounts = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| fs::read_to_string(entry.path().join("mountinfo")));
    mounts.flatten().filter(|mounts| mounts.contains(name)).count()
}

#[tokio::test]
async fn it_leaves_no_process_and_recovers_from_being_killed() {
    let dir = tempfile::tempdir().unwrap();
    let state = dir.path();
    let mut demo = Demo::start(command(state), state).await;
    assert_eq!(fs::metadata(state.join("demo.json")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(demo.api("admin").get("/api/v1/me").await.json()["role"], "admin");
    demo.visitor().get("/auth/demo/guess").await.expect(404);
    assert_has(
        &String::from_utf8_lossy(&command(state).output().unwrap().stderr),
        "already running",
    );

    let first = demo.run_gpu_job().await;
    assert!(processes_in(state) > 5);
    demo.process.kill().await.unwrap();
    eventually("the cluster to end", async || (processes_in(state) == 0).then_some(())).await;

    let demo = Demo::start(command(state), state).await;
    assert_ne!(demo.run_gpu_job().await, first);
    demo.terminate().await;
    eventually("the cluster to end", async || (processes_in(state) == 0).then_some(())).await;
    assert!(!state.join("demo.json").exists());
}

#[tokio::test]
async fn it_runs_jobs_as_an_ordinary_user() {
    let dir = tempfile::tempdir().unwrap();
    let state = dir.path().join("state");
    let mut demo = command(&state);
    if hpc_portal_sandbox::has_separate_users() {
        // Root's own folders may be closed to others, so the user gets a copy and an empty cache.
        let copy = dir.path().join("hpc-portal");
        assert!(Command::new("cp").arg(EXECUTABLE).arg(&copy).status().unwrap().success());
        std::os::unix::fs::chown(dir.path(), Some(65534), Some(65534)).unwrap();
        let mut unprivileged = Command::new("setpriv");
        unprivileged
            .args(["--reuid=65534", "--regid=65534", "--clear-groups"])
            .arg(copy)
            .args(demo.get_args());
        unprivileged.current_dir(dir.path()).env("HPC_PORTAL_CACHE", dir.path().join("cache"));
        demo = unprivileged;
    }
    let demo = Demo::start(demo, &state).await;
    let id = demo.run_gpu_job().await;
    demo.api("bob").delete(&format!("{JOBS}/{id}")).await.expect(404);
    demo.api("alice").delete(&format!("{JOBS}/{id}")).await.expect(204);
    demo.terminate().await;
}

#[tokio::test]
async fn without_slurm_it_serves_the_site_and_says_why() {
    let dir = tempfile::tempdir().unwrap();
    let mut no_cache = command(dir.path());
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
