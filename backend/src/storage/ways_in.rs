//! One person's way into one system: their first steps, SSH settings and commands.

use hpc_portal_api_types::{
    people::Person,
    storage::{AccessCommands, AccessGuide, FirstStep, HostKeyFingerprint},
};
use hpc_portal_base::host_key::HostKey;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    system::Access,
    words,
};

use super::{reader::Reader, store::submissions, tiers};
use crate::{
    app::App,
    content::{
        Published,
        records::system::{facts, tier_rules},
    },
};

/// How far a reader has come on a system.
struct Progress {
    has_account: bool,
    /// Their projects, or `None` if Slurm cannot say.
    projects: Option<Vec<ProjectName>>,
    /// Whether they have run a job, or `None` if that is unknown.
    has_run_a_job: Option<bool>,
}

impl Progress {
    async fn read(reader: Reader<'_>, system: &SystemName) -> Self {
        let user = reader.cluster_user(system);
        let takes_jobs = reader.app.clusters.contains_key(system);
        let has_account = if takes_jobs { user.is_some() } else { reader.unix_name().is_some() };

        let Some((user, person)) = user.zip(reader.person) else {
            return Self { has_account, projects: None, has_run_a_job: None };
        };

        let has_run_a_job = has_run_a_job(reader.app, &user, person).await;
        let projects = user.known_projects().await;
        Self { has_account, projects, has_run_a_job }
    }

    fn project_step_is_done(&self) -> Option<bool> {
        if !self.has_account {
            return Some(false);
        }
        self.projects.as_ref().map(|projects| !projects.is_empty())
    }

    fn job_step_is_done(&self) -> Option<bool> {
        if self.has_account { self.has_run_a_job } else { Some(false) }
    }
}

/// What a system's record says of access. Without a record it says nothing.
pub fn access_record(site: &Published, system: &SystemName) -> Access {
    site.systems.get(system.as_str()).map(|record| record.access.clone()).unwrap_or_default()
}

pub async fn guide(reader: Reader<'_>, system: &SystemName, access: &Access) -> AccessGuide {
    let progress = Progress::read(reader, system).await;
    let may_use = if reader.person.is_some() { progress.project_step_is_done() } else { None };

    let user = reader.unix_name_or_placeholder();
    let tiers = tiers::on_system(reader.site, system);
    let own_folder = tiers.iter().find_map(|tier| tier_rules::paths(tier, &user, &[]).pop());
    let copy_target = own_folder.map(|path| path + "/").unwrap_or_default();

    AccessGuide {
        may_use,
        steps: first_steps(reader, &progress),
        ssh_config: ssh_config(access, system, &user),
        commands: commands(access, &user, &copy_target).unwrap_or_default(),
        host_keys: access.host_keys.iter().filter_map(|line| fingerprint(line)).collect(),
    }
}

/// Whether the user has ever had a job. `None` if none was found, but a source could not be read.
async fn has_run_a_job(app: &App, user: &ClusterUser, person: &Person) -> Option<bool> {
    let past = user.past_jobs().await;
    let queue = user.cluster.queue_for(person).await;
    let slurm_has_job = !past.jobs.is_empty() || queue.of_user(&user.name).next().is_some();

    let submitted = submissions::any_accepted(&app.db, person, &user.cluster.system).await;
    if slurm_has_job || matches!(submitted, Ok(true)) {
        return Some(true);
    }

    let has_looked_everywhere = submitted.is_ok() && past.read_at.is_some() && past.error.is_none();
    has_looked_everywhere.then_some(false)
}

fn first_steps(reader: Reader<'_>, progress: &Progress) -> Vec<FirstStep> {
    let step = |id: &str, title: &str, is_done: Option<bool>, detail: String| FirstStep {
        id: id.to_owned(),
        title: title.to_owned(),
        is_done,
        detail,
    };

    let person_detail = match reader.person {
        Some(person) => format!("You are {}.", person.name),
        None => String::new(),
    };
    let account_detail = match reader.unix_name() {
        Some(name) if progress.has_account => format!("Yours is {name}."),
        _ => String::new(),
    };
    let projects_detail = match &progress.projects {
        Some(projects) if !projects.is_empty() => {
            let names: Vec<String> = projects.iter().map(ToString::to_string).collect();
            format!("You are in {}.", words::listed(&names))
        }
        _ => String::new(),
    };

    vec![
        step("signed_in", "Sign in", Some(reader.person.is_some()), person_detail),
        step(
            "cluster_account",
            "Get a cluster account",
            Some(progress.has_account),
            account_detail,
        ),
        step("project", "Join a project", progress.project_step_is_done(), projects_detail),
        step("first_job", "Run a first job", progress.job_step_is_done(), String::new()),
    ]
}

/// The lines for the user's SSH `config` file. `None` if the record names no login host.
fn ssh_config(access: &Access, system: &SystemName, user: &UserName) -> Option<String> {
    let login_host = access.login_host.as_ref()?;
    let proxy_jump = match &access.jump_host {
        Some(jump_host) => format!("\n    ProxyJump {user}@{jump_host}"),
        None => String::new(),
    };

    let own = format!("Host {system}\n    HostName {login_host}\n    User {user}{proxy_jump}\n");
    let Some(key) = &access.identity_file else { return Some(own) };

    // A jump host gets none of the options of the host behind it.
    let key_lines = format!("    IdentityFile {key}\n    IdentitiesOnly yes\n");
    let jump =
        access.jump_host.as_ref().map(|jump_host| format!("\nHost {jump_host}\n{key_lines}"));
    Some(format!("{own}{key_lines}{}", jump.unwrap_or_default()))
}

/// The commands for each platform that sign in, and that copy a folder `data` to `folder`.
fn commands(access: &Access, user: &UserName, folder: &str) -> Option<Vec<AccessCommands>> {
    let ssh = facts::ssh_command(access, user)?;
    let login_host = access.login_host.as_ref()?;
    let target = words::shell_word(&format!("{user}@{login_host}:{folder}"));

    let options = facts::ssh_options(access, user);
    let rsync_shell = match options.trim_end() {
        "" => String::new(),
        options => format!("-e \"ssh {}\" ", options.replace('"', "'")),
    };

    let unix = AccessCommands {
        platform: "Linux and macOS".to_owned(),
        config_file: "~/.ssh/config".to_owned(),
        ssh,
        scp: format!("scp -r {options}data {target}"),
        rsync: format!("rsync -avP {rsync_shell}data {target}"),
    };
    let windows = AccessCommands {
        platform: "Windows".to_owned(),
        config_file: "%USERPROFILE%\\.ssh\\config".to_owned(),
        ssh: unix.ssh.clone(),
        scp: unix.scp.clone(),
        rsync: format!("wsl {}", unix.rsync),
    };

    Some(vec![unix, windows])
}

fn fingerprint(line: &str) -> Option<HostKeyFingerprint> {
    let key = HostKey::read(line)?;
    Some(HostKeyFingerprint { host: key.host, kind: key.kind, fingerprint: key.fingerprint })
}
