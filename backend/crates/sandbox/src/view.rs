//! The file system and host name that the cluster's processes see.

use std::{env::consts::ARCH, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::has_separate_users;

/// Folders of the state, and where the cluster sees them.
const MOUNTS: [(&str, &str); 9] = [
    ("etc", "/etc"),
    ("run", "/run"),
    ("opt", "/opt/cluster"),
    ("bin", "/usr/local/bin"),
    ("var", "/var/lib/cluster"),
    ("home", "/home"),
    ("scratch", "/scratch"),
    ("project", "/project"),
    ("store", "/store"),
];

/// A bubblewrap command line, less the program that it runs.
pub struct View(Vec<String>);

impl View {
    pub fn new(tree: &Path, state: &Path) -> Result<Self> {
        let text = |path: &Path| path.to_str().map(str::to_owned).context("a path is not UTF-8");
        let libraries = tree.join(format!("usr/lib/{ARCH}-linux-gnu"));
        let loader = fs::read_dir(&libraries)?
            .filter_map(Result::ok)
            .find(|entry| entry.file_name().to_string_lossy().starts_with("ld-linux"))
            .with_context(|| format!("{} is damaged; delete it", tree.display()))?;

        // The tree's own bubblewrap, on the tree's own libc: the host needs neither.
        let mut words = vec![text(&loader.path())?, "--library-path".into(), text(&libraries)?];
        words.extend([
            text(&tree.join("usr/bin/bwrap"))?,
            "--ro-bind".into(),
            text(tree)?,
            "/".into(),
        ]);
        for (folder, mount) in MOUNTS {
            words.extend(["--bind".into(), text(&state.join(folder))?, mount.into()]);
        }
        let mut add = |options: &str| words.extend(options.split(' ').map(str::to_owned));
        // /tmp is the host's, so that people can hand a file to `sbatch`.
        add("--bind /tmp /tmp --dev-bind /dev /dev --ro-bind /sys /sys --tmpfs /sys/fs/cgroup");
        add("--unshare-uts --hostname localhost --chdir / --clearenv --setenv LANG C.UTF-8");
        add("--setenv PATH /usr/local/bin:/usr/bin:/usr/sbin");
        if !has_separate_users() {
            add("--unshare-user --uid 0 --gid 0 --cap-add ALL");
        }
        Ok(Self(words))
    }

    /// The command that starts the cluster's first process.
    pub fn supervisor(&self, environment: &[(&str, u16)]) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        for (name, value) in environment {
            command.args(["--setenv", name, &value.to_string()]);
        }
        command.args(["--unshare-pid", "--as-pid-1", "--proc", "/proc", "--new-session"]);
        command.arg("/opt/cluster/supervise");
        command
    }

    /// A script that takes `USER COMMAND...`.
    pub fn login_script(&self) -> Result<String> {
        let words = shlex::try_join(self.0.iter().map(String::as_str))?;
        Ok(format!(
            "#!/bin/sh\n# Runs a command on the cluster: slurm USER COMMAND...\n\
             exec {words} --bind /proc /proc /opt/cluster/login \"$@\"\n"
        ))
    }
}
