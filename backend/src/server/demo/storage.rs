//! The real sizes of the demo's folders, fed in against example limits.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use hpc_portal_sandbox::Cluster;

use crate::{app::App, storage::quotas};

const EVERY: Duration = Duration::from_secs(15);

/// A tier and its folder, the kind of owner and the owners, and the soft limits in KiB and in files.
type Example = (&'static str, &'static str, &'static str, &'static [&'static str], u64, u64);

const QUOTAS: [Example; 4] = [
    ("/home", "home", "usr", &["alice", "bob", "carol"], 50 << 10, 1000),
    ("/scratch", "scratch/castor", "usr", &["alice", "bob", "carol"], 1 << 20, 200_000),
    ("/project", "project", "grp", &["hp2c", "biology"], 500 << 10, 10_000),
    ("/store", "store", "grp", &["hp2c", "biology"], 2 << 20, 1000),
];

/// Gives each account one file that is about to be purged, the first time.
pub fn plant_old_files(cluster: &Cluster) -> Result<()> {
    let plant = "[ -e .planted ] || { touch .planted; cd /scratch/castor/$USER; mkdir -p last-month
                 seq 200000 > last-month/trajectory.csv; touch -d '27 days ago' last-month/trajectory.csv; }";
    ["alice", "bob"].iter().try_for_each(|user| cluster.run(user, &["sh", "-c", plant]).map(drop))
}

fn measure(folder: &Path) -> (u64, u64) {
    let mut folders = vec![folder.to_owned()];
    let mut bytes = 0;
    let mut files = 0;
    while let Some(folder) = folders.pop() {
        for (path, it) in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|it| Some((it.path(), it.metadata().ok()?)))
        {
            (bytes, files) = (bytes + it.len(), files + 1);
            folders.extend(it.is_dir().then_some(path));
        }
    }
    (bytes.div_ceil(1024), files)
}

/// As `lfs quota` would print them.
fn report(dir: &Path) -> String {
    let rows = QUOTAS.iter().flat_map(|(tier, folder, scope, owners, kib, files)| {
        owners.iter().map(move |owner| {
            let (used, count) = measure(&dir.join(folder).join(owner));
            format!("Disk quotas for {scope} {owner}\nFilesystem kbytes quota limit grace files quota limit grace\n{tier} {used} {kib} {} - {count} {files} {} -\n", kib * 2, files * 2)
        })
    });
    rows.collect()
}

pub async fn feed_quotas(app: App, dir: PathBuf) {
    loop {
        let text = tokio::task::block_in_place(|| report(&dir));
        if let Err(error) =
            quotas::feed(&app.db, "castor", text.as_bytes(), &quotas::Labels::default()).await
        {
            tracing::warn!(error.message, "the demo's quotas were refused");
        }
        tokio::time::sleep(EVERY).await;
    }
}
