//! Putting the example software, the users' folders and the logs of past jobs on a cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result};
use hpc_portal_base::clock::DAY;
use hpc_portal_sandbox::{Cluster, Ending, PastJob};

use super::{FOLDER, past, plan::Plan, work::Work};
use crate::server::demo::files;

/// Where the cluster sees the files of `lived-in/cluster`. Users cannot change them.
pub const INSTALLED: &str = "/opt/cluster/lived-in";

/// "My jobs" lists a week, so a log is kept a little longer.
pub const LOG_DAYS: i64 = 8;

/// The copy of a script that is submitted, whatever becomes of that in its owner's home.
pub fn script_path(work: &Work) -> String {
    format!("{INSTALLED}/jobs/{}.sh", work.name)
}

pub fn software_and_homes(cluster: &Cluster, plan: &Plan) -> Result<()> {
    let system = plan.machine.system();
    let mut to_install = files::below(FOLDER.get_dir("cluster").context("no cluster folder")?);

    for work in plan.lanes.iter().map(|lane| &lane.work) {
        let Work { name, user, folder, .. } = work;
        let script = work.script().into_bytes();

        to_install.insert(format!("homes/{system}/{user}/{folder}/{name}.sh"), script.clone());
        to_install.insert(format!("jobs/{name}.sh"), script);
    }

    let on_host = cluster.state_dir().join("opt/lived-in");
    for (path, bytes) in to_install {
        write_with_folders(&on_host.join(path), &bytes)?;
    }
    cluster.run("root", &["bash", &format!("{INSTALLED}/install-software.sh")])?;

    let users: BTreeSet<&str> = plan.lanes.iter().map(|lane| lane.work.user.as_str()).collect();
    for user in users {
        cluster.run(user, &["bash", &format!("{INSTALLED}/move-in.sh"), system])?;
    }
    Ok(())
}

fn write_with_folders(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file has no folder")?)?;
    Ok(fs::write(path, bytes)?)
}

/// Gives the recent generated jobs of those who can sign in a log, which says what they are.
pub fn past_logs(cluster: &Cluster, jobs: &[(u32, PastJob)], now: i64) -> Result<()> {
    let mut scripts: BTreeMap<&str, String> = BTreeMap::new();

    for (id, job) in jobs {
        if job.ended_at > now - LOG_DAYS * DAY && matches!(job.user.as_str(), "alice" | "bob") {
            *scripts.entry(&job.user).or_default() += &log_commands(*id, job);
        }
    }

    for (user, script) in scripts {
        cluster.run(user, &["sh", "-c", &script])?;
    }
    Ok(())
}

fn log_commands(id: u32, job: &PastJob) -> String {
    let path = job.output.replace("%x", &job.name).replace("%j", &id.to_string());
    let last_line = match job.ending {
        Ending::Completed => "Done.",
        Ending::Failed => "Segmentation fault (core dumped)",
        Ending::Cancelled | Ending::TimedOut => "Terminated",
    };

    // Its owner may have deleted the folder.
    format!(
        "printf '%s\\n' '{}' '{last_line}' >{path} && touch -d @{} {path} || :\n",
        past::COMMENT,
        job.ended_at
    )
}
