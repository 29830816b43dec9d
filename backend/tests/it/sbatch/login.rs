//! A user's login profile, and what a job gets of it.

use std::{collections::BTreeSet, fs};

use hpc_portal_sandbox::{Cluster, Release, has_separate_users};
use serde_json::{Value, json};

use super::{Outcome, outcome};
use crate::support::{
    assert_has,
    cluster::{self, Commands},
    http::Caller,
    on_both_releases,
    portal::{Portal, castor},
    with_more_as_root,
};

with_more_as_root!(a_script_gets_what_sbatch_gives_it_from_a_login);

on_both_releases!(no_profile_can_keep_a_script_from_running_unnoticed);

const FOLDER: &str = "/home/alice/proj/run1";
const COMPLETED: &str = "JobState=COMPLETED ExitCode=0:0";

/// The name and text of each start-up file in a home folder.
type StartupFiles<'a> = &'a [(&'a str, &'a str)];

const ZSH_FILES: StartupFiles = &[
    (".zprofile", "cd other; export FROM=zprofile"),
    (".zshrc", "export PATH=~/mini/bin:$PATH FROM=$FROM,zshrc"),
];
const TCSH_FILES: StartupFiles = &[
    (".cshrc", "if (! $?prompt) exit\nsetenv PATH ~/mini/bin:$PATH"),
    (".login", "cd other; setenv FROM login"),
];

/// Gives alice this login shell, and these start-up files alone.
fn set_login(cluster: &Cluster, shell: &str, files: StartupFiles) {
    cluster.sh("root", &format!("sed -i '/^alice:/s,[^:]*$,{shell},' /etc/passwd"));
    cluster.sh("alice", &format!("rm -rf .[a-z]*; mkdir -p other {FOLDER}"));

    for (name, text) in files {
        fs::write(cluster.home_on_host("alice").join(name), format!("{text}\n")).unwrap();
    }
}

fn set_bash_profile(cluster: &Cluster, profile: &str) {
    set_login(cluster, "/bin/bash", &[(".bash_profile", profile)]);
}

/// Starts an sshd that lets alice in, and returns its port. There is none without separate users.
fn start_sshd_for_alice(cluster: &Cluster) -> Option<u16> {
    if !has_separate_users() {
        return None;
    }

    let port = cluster.start_sshd().unwrap().port;
    cluster.sh("root", "cd /etc/ssh; ssh-keygen -q -t ed25519 -N '' -f alice; ssh-keygen -q -s ca -I test -n alice alice.pub");
    Some(port)
}

/// Types the line at an interactive login, which is a real one over SSH where there is an sshd.
fn type_at_login(cluster: &Cluster, ssh_port: Option<u16>, shell: &str, line: &str) {
    let login = match ssh_port {
        Some(port) => format!(
            "ssh -tt -p {port} -i /etc/ssh/alice -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null alice@127.0.0.1"
        ),
        None => format!("SHELL={shell} {shell} -l -i"),
    };

    let user = if ssh_port.is_some() { "root" } else { "alice" };
    let typing = format!("printf '%s\\n' \"$0\" exit exit | TERM=xterm timeout 60 {login}");
    cluster.run(user, &["bash", "-c", &typing, line]).unwrap();
}

/// Whether a line of `env` tells of one job, one terminal or one connection, or counts the shells on
/// the way.
fn is_incidental(line: &str) -> bool {
    let name = line.split('=').next().unwrap_or_default();
    ["SLURM_", "SRUN_", "SSH_"].iter().any(|start| name.starts_with(start))
        || ["_", "OLDPWD", "MAIL", "LANG", "LC_CTYPE", "SHLVL", "REMOTEHOST"].contains(&name)
}

fn comparable_lines(output: &str) -> BTreeSet<&str> {
    output.lines().filter(|line| !is_incidental(line)).collect()
}

async fn a_script_gets_what_sbatch_gives_it_from_a_login() {
    let cluster = cluster::own("login", Release::V24_11, 2, &[]);
    let ssh_port = start_sshd_for_alice(&cluster);

    // The sandbox's /etc/profile keeps the PATH that a login starts with.
    let path = if ssh_port.is_some() {
        "/usr/local/bin:/usr/bin:/bin:/usr/games"
    } else {
        "/usr/local/bin:/usr/bin:/usr/sbin"
    };
    let settings = castor(&cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&format!("{settings}environment.PATH = '{path}'")).await;
    let alice = portal.api("alice").await;

    let skeleton = |name: &str| fs::read_to_string(format!("/etc/skel/{name}")).unwrap();
    let bashrc = skeleton(".bashrc")
        + "export PATH=~/mini/bin:$PATH TMPDIR=/scratch/castor/alice/tmp TWO='a\nb'; umask 027; ulimit -s 16000; cd other";
    let debian = [
        (".profile", &skeleton(".profile")),
        (".bash_logout", &skeleton(".bash_logout")),
        (".bashrc", &bashrc),
    ];
    let debian = debian.map(|(name, text)| (name, text.as_str()));

    let sh = "echo \"$# $1 $PWD $LINENO ${0##*/} $(head -c 9 $0)\"; mytool; umask; ulimit -s; env; set -e; exit";
    let csh = "echo \"$#argv $1 $cwd\"; mytool; env; exit";
    let python = "import os, sys\nprint(sys.argv[1:], os.getcwd(), sys._getframe().f_lineno, flush=True)\nos.system('mytool; env')\nsys.exit(3)";
    let mut cases = vec![
        ("/bin/bash", &debian[..], format!("#!/bin/bash\nmodule load hello\n{sh} 0")),
        ("/bin/bash", &debian, format!("#!/bin/bash -l\n{sh} 0")),
        ("/bin/bash", &debian, format!("#!/bin/zsh\n{sh} 3")),
        ("/bin/bash", &debian, format!("#!/bin/tcsh\n{csh} 3")),
        ("/bin/bash", &debian, format!("#!/usr/bin/env python3\n{python}")),
        ("/bin/zsh", ZSH_FILES, format!("#!/bin/zsh\n{sh} 0")),
    ];
    // tcsh is an interactive login shell only at a terminal.
    if ssh_port.is_some() {
        cases.push(("/bin/tcsh", TCSH_FILES, format!("#!/bin/tcsh -f\n{csh} 0")));
    }

    for (shell, files, script) in cases {
        set_login(&cluster, shell, files);
        cluster.sh("alice", "mkdir -p mini/bin; printf '#!/bin/sh\\necho mytool ran\\n' >mini/bin/mytool; chmod +x mini/bin/mytool");
        let text = format!("{script}\n");
        fs::write(cluster.home_on_host("alice").join("job"), &text).unwrap();

        let draft = json!({ "script": text, "directory": FOLDER, "arguments": ["a b", ""] });
        let ours = run_draft(&cluster, &alice, &draft).await;
        assert_eq!(cluster.sh("alice", "ls -A | grep -c hist || true"), "0");

        let sbatch = format!("cd {FOLDER}; sbatch --parsable ~/job 'a b' '' >~/id");
        type_at_login(&cluster, ssh_port, shell, &sbatch);
        let their_id = cluster.sh("alice", "cat id; rm id");
        let theirs = outcome(&cluster, &their_id, FOLDER).await;

        assert_has(&ours.output, "mytool ran");
        let our_lines = comparable_lines(&ours.output);
        let their_lines = comparable_lines(&theirs.output);
        let unshared_lines: Vec<_> = our_lines
            .symmetric_difference(&their_lines)
            .map(|line| (our_lines.contains(line), line))
            .collect();
        assert_eq!((ours.ending, unshared_lines), (theirs.ending, vec![]), "{shell}: {script}");
    }
}

async fn run_draft(cluster: &Cluster, caller: &Caller, draft: &Value) -> Outcome {
    let id = caller.submit_draft(draft).await;
    outcome(cluster, &id, FOLDER).await
}

fn completed_with(output: &str) -> Outcome {
    Outcome { ending: COMPLETED.to_owned(), output: output.to_owned() }
}

/// A job that prints its folder, the variable `MINE` and its argument.
fn reporting_draft(first_lines: &str) -> Value {
    json!({
        "script": format!("{first_lines}\necho \"in $PWD with $MINE, $1\"\n"),
        "directory": FOLDER,
        "arguments": ["it's $1"],
    })
}

async fn no_profile_can_keep_a_script_from_running_unnoticed(release: Release) {
    let cluster = cluster::own("profiles", release, 2, &[]);
    let settings = castor(&cluster, &cluster.slurmrestd_url());
    let portal = Portal::start(&settings).await;
    let alice = portal.api("alice").await;

    odd_profiles_let_the_script_run(&cluster, &alice).await;
    a_profile_that_ends_interactive_shells_gets_a_warning(&cluster, &alice).await;
    a_signal_during_the_profile_reaches_the_script(&cluster, &alice).await;
    a_script_that_never_starts_fails_and_says_why(&cluster, &alice, &settings).await;
}

async fn odd_profiles_let_the_script_run(cluster: &Cluster, alice: &Caller) {
    for (profile, first_lines, mine) in [
        ("cd ~/other", "#!/bin/bash", ""),
        ("export MINE=kept; exec /bin/dash", "#!/bin/bash", "kept"),
        ("echo 'export MINE=zshrc' >.zshrc; exec zsh", "#!/bin/bash", "zshrc"),
        (
            "set -euxC; export SHELLOPTS MINE=strict; echo Welcome; echo news >&2",
            "#!/bin/bash\nfalse",
            "strict",
        ),
        ("read -p 'Go on? ' answer; cat; export MINE=asked", "#!/bin/bash", "asked"),
        (
            "sleep 900 & exec >/dev/null; export PATH=/nowhere MINE=odd",
            "#!/bin/bash # my job",
            "odd",
        ),
        ("export MINE=profile", "#!/bin/bash\n#SBATCH --export=ALL,MINE=given", "given"),
        ("[[ $- != *i* ]] || export MINE=interactive", "#!/bin/bash\n#SBATCH --export=NONE", ""),
    ] {
        set_bash_profile(cluster, profile);
        let ended = run_draft(cluster, alice, &reporting_draft(first_lines)).await;
        assert_eq!(
            ended,
            completed_with(&format!("in {FOLDER} with {mine}, it's $1")),
            "{profile}"
        );
    }
}

async fn a_profile_that_ends_interactive_shells_gets_a_warning(cluster: &Cluster, alice: &Caller) {
    set_bash_profile(cluster, "export MINE=plain; [[ $- != *i* ]] || exit");

    let Outcome { ending, output } = run_draft(cluster, alice, &reporting_draft("#!/bin/sh")).await;

    assert_eq!(ending, COMPLETED);
    assert!(
        output.starts_with("hpc-portal: warning: your login profile")
            && output.contains("with plain")
    );
}

async fn a_signal_during_the_profile_reaches_the_script(cluster: &Cluster, alice: &Caller) {
    set_bash_profile(cluster, "touch ~/in-profile; sleep 4");
    let trapping =
        "#!/bin/bash\ntrap 'echo warned; exit' USR1\nfor _ in {1..100}; do sleep 0.3; done";
    let id = alice.submit_draft(&json!({ "script": trapping, "directory": FOLDER })).await;

    let signal = format!("until rm in-profile; do sleep 0.2; done; scancel -b -s USR1 {id}");
    cluster.sh("alice", &signal);

    assert_eq!(outcome(cluster, &id, FOLDER).await, completed_with("warned"));
}

async fn a_script_that_never_starts_fails_and_says_why(
    cluster: &Cluster,
    alice: &Caller,
    settings: &str,
) {
    let hasty_portal = Portal::start(&format!("{settings}login_seconds = 5")).await;
    let hurried = hasty_portal.api("alice").await;

    for (caller, profile, first_line, cause, message) in [
        (alice, "echo Goodbye; exit 0", "#!/bin/bash", "login_profile", "profile: Goodbye"),
        (alice, "exec /bin/dash", "#!/bin/bash -l", "login_profile", "before it reads the script"),
        (&hurried, "sleep 900", "#!/bin/bash", "login_profile", "did not finish in 5 seconds"),
        (alice, "", "#!/opt/gone/python", "not_executable", "bad interpreter"),
    ] {
        set_bash_profile(cluster, profile);
        let id = caller.submit_draft(&reporting_draft(first_line)).await;

        let Outcome { ending, output } = outcome(cluster, &id, FOLDER).await;
        assert_eq!(ending, "JobState=FAILED ExitCode=78:0", "{profile}");
        assert_has(&output, message);
        assert_eq!(caller.diagnosis(&id, cause).await["is_guess"], false);
    }
}
