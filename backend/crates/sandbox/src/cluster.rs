//! Starting, steering and stopping one cluster.

use std::{
    net::{Ipv4Addr, TcpStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};

use crate::{
    Accounting, Machine, Options, Setup, Sshd, accounts, bubblewrap::Bubblewrap,
    has_separate_users, ports::Ports, sshd, state::State, supervisor::Supervisor,
};

const START_TIMEOUT: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A running cluster. Dropping it ends its processes at once; `stop` lets them save first.
pub struct Cluster {
    // Declared first, so the processes end before the lock and the ports are given up.
    supervisor: Mutex<Supervisor>,
    state: State,
    ports: Ports,
}

impl Cluster {
    /// Fetches Slurm if need be, and returns when every node is up.
    pub fn start(options: &Options) -> Result<Self> {
        Self::start_with(options, Setup::default(), |_| Ok(()))
    }

    /// The same as [`Self::start`]. `give_past` runs while accounting is up and the controller is not.
    pub fn start_with(
        options: &Options,
        setup: Setup,
        give_past: impl FnOnce(&Accounting) -> Result<()>,
    ) -> Result<Self> {
        let cluster = Self::spawn(options, setup)?;
        cluster.start_munge()?;
        cluster.start_accounting()?;

        give_past(&Accounting::new(&cluster, &cluster.state, options.release))?;

        cluster.start_scheduling(options.nodes)?;
        Ok(cluster)
    }

    /// Makes a cluster's state as far as its accounting database, and leaves nothing running.
    /// That is most of the work of a first start, so clusters start sooner from copies of it.
    pub fn initialise(options: &Options) -> Result<()> {
        let cluster = Self::spawn(options, Setup::default())?;
        cluster.start_munge()?;
        cluster.start_accounting()?;

        for daemon in ["slurmdbd", "mariadbd"] {
            cluster.stop_daemon(daemon)?;
        }
        Ok(cluster.state.mark_initialised()?)
    }

    /// Prepares the state, and starts the supervisor but no daemon.
    fn spawn(options: &Options, setup: Setup) -> Result<Self> {
        ensure!((2..=32).contains(&options.nodes), "a cluster has 2 to 32 nodes");

        let tree = options.release.fetch()?;
        let state = State::open(options, setup)?;
        let ports = Ports::claim()?;
        state.prepare(options, &ports)?;

        let bubblewrap = Bubblewrap::new(&tree, &state.dir, setup.machine)?;
        state.write_file("slurm", &bubblewrap.login_script()?, 0o700, 0)?;

        let environment =
            [("MARIADB_PORT", ports.mariadb()), ("SLURMRESTD_PORT", ports.slurmrestd())];
        let command = bubblewrap.supervisor_command(&environment);
        let supervisor = Supervisor::spawn(command, &state.dir.join("var/log"))?;

        Ok(Self { supervisor: Mutex::new(supervisor), state, ports })
    }

    fn start_scheduling(&self, nodes: u16) -> Result<()> {
        self.start_daemon("slurmctld")?;
        for number in 1..=nodes {
            self.start_daemon(&self.machine().node_name(number))?;
        }
        self.start_daemon("slurmrestd")?;
        self.wait_for("slurmctld", || self.are_all_nodes_up())?;

        Ok(self.state.mark_initialised()?)
    }

    /// Starts root's munged. Where the accounts share one user, each needs its own to vouch for it.
    fn start_munge(&self) -> Result<()> {
        let daemon_count = if has_separate_users() { 1 } else { usize::MAX };

        for account in self.state.setup.accounts().take(daemon_count) {
            let daemon = format!("munged-{}", account.name);
            let folder =
                if account.uid == 0 { "munge".into() } else { format!("munge-{}", account.name) };
            let socket = self.state.dir.join("run").join(folder).join("munge.socket.2");

            self.supervisor().send("start", &daemon)?;
            self.wait_for(&daemon, || socket.exists())?;
        }
        Ok(())
    }

    /// Starts MariaDB and slurmdbd. A new cluster also gets its database and its projects.
    fn start_accounting(&self) -> Result<()> {
        if self.state.is_new() {
            self.supervisor().send("start", "install-db")?;
            self.supervisor().send("finish", "install-db")?;
        }

        self.start_daemon("mariadbd")?;
        // MariaDB listens before it has run the file that grants slurmdbd access.
        self.wait_for("mariadbd", || {
            self.supervisor().log_tail("mariadbd").contains("ready for connections")
        })?;

        self.start_daemon("slurmdbd")?;
        if self.state.is_new() {
            self.run("root", &["sh", "-c", &accounts::registration_script()])?;
        }
        if self.state.setup.has_residents {
            self.run("root", &["sh", "-c", &accounts::residents_script()])?;
        }
        Ok(())
    }

    fn are_all_nodes_up(&self) -> bool {
        let partition = self.machine().default_partition();
        let sinfo = ["sinfo", "--noheader", "--Node", "--partition", partition, "--format=%t"];
        let Ok(states) = self.run("root", &sinfo) else { return false };

        states.lines().all(|state| !state.contains('*') && state != "unk")
    }

    /// Starts `mariadbd`, `slurmdbd`, `slurmctld`, `slurmrestd`, or a node's slurmd by the node's name.
    pub fn start_daemon(&self, daemon: &str) -> Result<()> {
        self.supervisor().send("start", daemon)?;

        let port = match daemon {
            "mariadbd" => self.ports.mariadb(),
            "slurmdbd" => self.ports.slurmdbd(),
            "slurmctld" => self.ports.slurmctld(),
            "sshd" => self.ports.sshd(),
            "slurmrestd" => self.ports.slurmrestd(),
            _ => return Ok(()),
        };
        self.wait_for(daemon, || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())
    }

    /// Starts the cluster's sshd. It needs separate users, and so root.
    pub fn start_sshd(&self) -> Result<Sshd> {
        ensure!(has_separate_users(), "sshd cannot become each user without root");

        let setup = sshd::setup_script(self.ports.sshd());
        let host_key = self.run("root", &["sh", "-c", &setup])?.trim().to_owned();
        self.start_daemon("sshd")?;

        Ok(Sshd {
            port: self.ports.sshd(),
            ca_key_file: self.state.dir.join("etc/ssh/ca"),
            host_key,
        })
    }

    /// Makes the account that coordinates the portal's projects.
    pub fn add_registrar(&self) -> Result<()> {
        self.run("root", &["sh", "-c", &accounts::registrar_script()]).map(drop)
    }

    pub fn stop_daemon(&self, daemon: &str) -> Result<()> {
        self.supervisor().send("stop", daemon)
    }

    /// Freezes or thaws a daemon. A frozen daemon takes connections and answers none.
    pub fn set_frozen(&self, daemon: &str, frozen: bool) -> Result<()> {
        self.supervisor().send(if frozen { "freeze" } else { "thaw" }, daemon)
    }

    /// Cancels the running jobs, which cannot outlive their nodes, and lets the daemons save.
    pub fn stop(&self) -> Result<()> {
        // The partitions close first, or waiting jobs would start in the others' place.
        let drain = "for p in $(sinfo -ho %R); do scontrol update partition=$p state=down; done
                     scancel --state=running; while squeue -ht R,CG | grep -q .; do sleep 0.1; done";
        self.run("root", &["timeout", "5", "sh", "-c", drain]).ok();

        for daemon in ["slurmrestd", "slurmctld", "slurmdbd", "mariadbd"] {
            self.stop_daemon(daemon)?;
        }
        Ok(())
    }

    /// Runs a command as `user` in that account's home, and returns what it printed.
    pub fn run(&self, user: &str, command: &[&str]) -> Result<String> {
        // Through `sh`: a script that was only just written can be "busy" in a threaded program.
        let mut login = Command::new("sh");
        let output =
            login.arg(self.login_script()).arg(user).args(command).stdin(Stdio::null()).output()?;

        let printed = String::from_utf8_lossy(&output.stdout);
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} failed: {errors}{printed}", command.join(" "));
        Ok(printed.into_owned())
    }

    /// The path of a script that takes `USER COMMAND...`, and runs the command on the cluster.
    pub fn login_script(&self) -> PathBuf {
        self.state.dir.join("slurm")
    }

    /// The command that gives an SFTP session as `{user}`.
    pub fn sftp_command(&self) -> Vec<String> {
        let script = self.login_script().to_string_lossy().into_owned();
        vec!["sh".into(), script, "{user}".into(), "/usr/lib/openssh/sftp-server".into()]
    }

    /// The cluster's own `/proc`, as this machine sees it. It lists only the cluster's processes.
    pub fn proc_on_host(&self) -> Result<PathBuf> {
        Ok(self.root_on_host()?.join("proc"))
    }

    /// Where the host finds the nodes' root folder.
    pub fn root_on_host(&self) -> Result<PathBuf> {
        Ok(PathBuf::from(format!("/proc/{}/root", self.supervisor().first_process()?)))
    }

    pub fn slurmrestd_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.ports.slurmrestd())
    }

    pub fn slurmrestd_socket(&self) -> PathBuf {
        self.state.dir.join("run/slurmrestd.sock")
    }

    pub fn jwt_key_file(&self) -> PathBuf {
        self.state.dir.join("etc/slurm/jwt.key")
    }

    pub fn passwd_file(&self) -> PathBuf {
        self.state.dir.join("etc/passwd")
    }

    pub fn machine(&self) -> Machine {
        self.state.setup.machine
    }

    pub fn state_dir(&self) -> &Path {
        &self.state.dir
    }

    /// Where this machine keeps what the cluster sees as a user's home.
    pub fn home_on_host(&self, user: &str) -> PathBuf {
        self.state.dir.join("home").join(user)
    }

    fn supervisor(&self) -> MutexGuard<'_, Supervisor> {
        self.supervisor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_for(&self, daemon: &str, is_ready: impl Fn() -> bool) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while !is_ready() {
            self.supervisor().send("check", daemon)?;
            if Instant::now() > deadline {
                bail!("{daemon} did not become ready: {}", self.supervisor().log_tail(daemon));
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}
