//! The real sizes of the demo's folders, fed in against example limits.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use hpc_portal_sandbox::{Cluster, Machine};
use hpc_portal_shared::names::SystemName;

use crate::{app::App, storage::quotas};

const FEED_INTERVAL: Duration = Duration::from_secs(15);

/// The soft limits that each owner has on one tier. The hard limits are twice as high.
struct ExampleQuota {
    tier: &'static str,
    /// The tier's folder in the cluster's state, which has a subfolder for each owner.
    folder: &'static str,
    /// The kind of owner, as `lfs quota` writes it.
    scope: &'static str,
    owners: &'static [&'static str],
    max_kib: u64,
    max_files: u64,
}

const USERS: &[&str] = &["alice", "bob", "carol"];
const PROJECTS: &[&str] = &["hp2c", "biology"];

const CASTOR_QUOTAS: [ExampleQuota; 4] = [
    ExampleQuota {
        tier: "/home",
        folder: "home",
        scope: "usr",
        owners: USERS,
        max_kib: 500 << 10,
        max_files: 20_000,
    },
    ExampleQuota {
        tier: "/scratch",
        folder: "scratch/castor",
        scope: "usr",
        owners: USERS,
        max_kib: 1 << 20,
        max_files: 200_000,
    },
    ExampleQuota {
        tier: "/project",
        folder: "project",
        scope: "grp",
        owners: PROJECTS,
        max_kib: 500 << 10,
        max_files: 10_000,
    },
    ExampleQuota {
        tier: "/store",
        folder: "store",
        scope: "grp",
        owners: PROJECTS,
        max_kib: 2 << 20,
        max_files: 1000,
    },
];

/// These are the default quotas of Daint's record.
const DAINT_QUOTAS: [ExampleQuota; 2] = [
    ExampleQuota {
        tier: "/users",
        folder: "home",
        scope: "usr",
        owners: USERS,
        max_kib: 50 << 20,
        max_files: 500_000,
    },
    ExampleQuota {
        tier: "/capstor/scratch",
        folder: "scratch/cscs",
        scope: "usr",
        owners: USERS,
        max_kib: 150 << 30,
        max_files: 1_000_000,
    },
];

/// Gives each account one file that is about to be purged, the first time.
pub fn plant_old_files(cluster: &Cluster) -> Result<()> {
    let script = "[ -e .planted ] || { touch .planted; cd /scratch/castor/$USER; mkdir -p last-month
                 seq 200000 > last-month/trajectory.csv; touch -d '27 days ago' last-month/trajectory.csv; }";

    for user in ["alice", "bob"] {
        cluster.run(user, &["sh", "-c", script])?;
    }
    Ok(())
}

/// Measures the folders below `dir` again and again, and feeds their sizes in as quotas.
pub async fn feed_quotas(app: App, machine: Machine, dir: PathBuf) {
    let system = SystemName::new(machine.system());
    let limits: &[ExampleQuota] = match machine {
        Machine::Castor => &CASTOR_QUOTAS,
        Machine::Daint => &DAINT_QUOTAS,
    };

    loop {
        let text = tokio::task::block_in_place(|| quota_report(&dir, limits));

        let labels = quotas::Labels::default();
        if let Err(error) = quotas::feed(&app.db, &system, text.as_bytes(), &labels).await {
            tracing::warn!(error.message, "the demo's quotas were refused");
        }

        tokio::time::sleep(FEED_INTERVAL).await;
    }
}

/// Every owner's usage and limits, as `lfs quota` would print them.
fn quota_report(dir: &Path, limits: &[ExampleQuota]) -> String {
    let mut report = String::new();

    for ExampleQuota { tier, folder, scope, owners, max_kib, max_files } in limits {
        let hard_kib = max_kib * 2;
        let hard_files = max_files * 2;

        for owner in *owners {
            let (kib, files) = measure(&dir.join(folder).join(owner));
            report += &format!(
                "Disk quotas for {scope} {owner}\n\
                 Filesystem kbytes quota limit grace files quota limit grace\n\
                 {tier} {kib} {max_kib} {hard_kib} - {files} {max_files} {hard_files} -\n"
            );
        }
    }
    report
}

/// The KiB and the number of files below a folder. What cannot be read is left out.
fn measure(folder: &Path) -> (u64, u64) {
    let mut folders = vec![folder.to_owned()];
    let mut bytes = 0;
    let mut files = 0;

    while let Some(folder) = folders.pop() {
        let Ok(entries) = fs::read_dir(folder) else {
            continue;
        };

        for entry in entries.flatten() {
            let Ok(metadata) = entry.metadata() else {
                continue;
            };

            bytes += metadata.len();
            files += 1;
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    (bytes.div_ceil(1024), files)
}
