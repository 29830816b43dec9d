//! The bubblewrap command that gives the cluster's processes their file system and host name.

use std::{env::consts::ARCH, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{Machine, has_separate_users};

/// Folders of the state, and where every cluster sees them.
const MOUNTS: [(&str, &str); 7] = [
    ("etc", "/etc"),
    ("run", "/run"),
    ("opt", "/opt/cluster"),
    ("bin", "/usr/local/bin"),
    ("var", "/var/lib/cluster"),
    ("project", "/project"),
    ("store", "/store"),
];

/// A bubblewrap command line, less the program that it runs.
pub struct Bubblewrap {
    words: Vec<String>,
}

impl Bubblewrap {
    pub fn new(tree: &Path, state: &Path, machine: Machine) -> Result<Self> {
        let libraries = tree.join(format!("usr/lib/{ARCH}-linux-gnu"));
        let loader = fs::read_dir(&libraries)?
            .filter_map(Result::ok)
            .find(|entry| entry.file_name().to_string_lossy().starts_with("ld-linux"))
            .with_context(|| format!("{} is damaged; delete it", tree.display()))?;

        // The tree's own bubblewrap, on the tree's own libc: the host needs neither.
        let mut words = vec![
            path_text(&loader.path())?,
            "--library-path".into(),
            path_text(&libraries)?,
            path_text(&tree.join("usr/bin/bwrap"))?,
        ];

        words.extend(root_options(tree, machine)?);

        let storage = [("home", machine.homes()), ("scratch", machine.scratch_mount())];
        for (folder, mount) in MOUNTS.into_iter().chain(storage) {
            words.extend(["--bind".into(), path_text(&state.join(folder))?, mount.into()]);
        }

        let mut add = |options: &str| words.extend(options.split(' ').map(str::to_owned));
        // /tmp is the host's, so that people can hand a file to `sbatch`.
        add("--bind /tmp /tmp --dev-bind /dev /dev --ro-bind /sys /sys --tmpfs /sys/fs/cgroup");
        add("--unshare-uts --hostname localhost --chdir / --clearenv --setenv LANG C.UTF-8");
        add("--setenv PATH /usr/local/bin:/usr/bin:/usr/sbin");
        if !has_separate_users() {
            add("--unshare-user --uid 0 --gid 0 --cap-add ALL");
        }

        Ok(Self { words })
    }

    /// The command that starts the cluster's first process.
    pub fn supervisor_command(&self, environment: &[(&str, u16)]) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);

        for (name, value) in environment {
            command.args(["--setenv", name, &value.to_string()]);
        }
        command.args(["--unshare-pid", "--as-pid-1", "--proc", "/proc", "--new-session"]);
        command.arg("/opt/cluster/supervise");
        command
    }

    /// The text of a script that takes `USER COMMAND...`, and runs the command on the cluster.
    pub fn login_script(&self) -> Result<String> {
        let words = shlex::try_join(self.words.iter().map(String::as_str))?;
        Ok(format!(
            "#!/bin/sh\n# Runs a command on the cluster: slurm USER COMMAND...\n\
             exec {words} --bind /proc /proc /opt/cluster/login \"$@\"\n"
        ))
    }
}

/// The options that make the tree the cluster's root.
fn root_options(tree: &Path, machine: Machine) -> Result<Vec<String>> {
    if machine == Machine::Castor {
        return Ok(vec!["--ro-bind".into(), path_text(tree)?, "/".into()]);
    }

    // The tree is read-only and has only Castor's mount points, so this root is made of its parts.
    let mut words = Vec::new();
    for folder in ["opt", "usr", "var"] {
        words.extend(["--ro-bind".into(), path_text(&tree.join(folder))?, format!("/{folder}")]);
    }
    for link in ["bin", "lib", "lib64", "sbin"] {
        words.extend(["--symlink".into(), format!("usr/{link}"), format!("/{link}")]);
    }

    // Bubblewrap would close the folders above a mount point to all but root.
    words.extend(["--dir".into(), machine.scratch_mount().into()]);
    Ok(words)
}

fn path_text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).context("a path is not UTF-8")
}
