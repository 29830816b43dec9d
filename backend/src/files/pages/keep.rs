//! The purge page's form, which moves the ticked files to a tier that is not purged.

use hpc_portal_api_types::storage::KeepRequest;
use hpc_portal_base::secret;
use hpc_portal_shared::{names::SystemName, urls};

use crate::{
    files::keep,
    web::{self, AppError, Done, Shell, VerifiedForm},
};

struct KeepForm {
    system: SystemName,
    /// The mount point of the purged tier.
    tier: String,
    destination: String,
    /// A random id of this showing of the form.
    key: String,
    ticked_paths: Vec<String>,
    /// Whether "Keep all" was pressed, so that the ticks do not count.
    keeps_all: bool,
}

impl KeepForm {
    /// Reads the form from its pairs, because `path` comes once for each tick.
    fn from_pairs(pairs: &[(String, String)]) -> Self {
        let values = |field: &'static str| {
            pairs.iter().filter(move |(name, _)| name == field).map(|(_, value)| value)
        };
        let first = |field| values(field).next().map(|value| value.replace('\0', ""));

        Self {
            system: first("system").unwrap_or_default().into(),
            tier: first("tier").unwrap_or_default(),
            destination: first("destination").unwrap_or_default(),
            key: first("key").unwrap_or_default(),
            ticked_paths: values("path").cloned().collect(),
            keeps_all: first("all").is_some(),
        }
    }
}

pub async fn submit(
    shell: Shell,
    VerifiedForm(viewer, pairs): VerifiedForm<Vec<(String, String)>>,
) -> Result<Done, AppError> {
    let KeepForm { system, tier, destination, key, ticked_paths, keeps_all } =
        KeepForm::from_pairs(&pairs);
    let app = &shell.app;
    let person = &viewer.person;

    let paths = if keeps_all {
        keep::all_due_paths(app, person, &system, &tier).await?
    } else {
        ticked_paths
    };

    let job_key = secret::hash(format!("{key} {destination} {paths:?}"));
    let request = KeepRequest { paths, destination };
    let job = keep::submit(app, &shell.published, person, &system, &request, Some(job_key)).await?;

    Ok(web::done(urls::job(&system, job), "This job is submitted to move your files."))
}
