//! Opening a script that is a file on the cluster.

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::text_file;
use hpc_portal_cluster::{ClusterUser, sftp::names};
use hpc_portal_shared::{
    names::SystemName,
    sbatch,
    sbatch::{edit, values},
    submission::Draft,
    words,
};

use super::opened::OpenedDraft;
use crate::{app::App, failure::Failure};

/// The draft that does the same as `cd`-ing to the script and giving it to sbatch.
pub async fn from_file(
    app: &App,
    person: &Person,
    system: &SystemName,
    path: &str,
) -> Result<OpenedDraft, Failure> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    let path = values::path_from(&user.home().await?, path.trim().trim_start_matches("~/"));
    let (directory, file_name) = path.rsplit_once('/').unwrap_or_default();

    let bytes = read_script(app, &user, &path).await?;
    let script = with_job_name(decode_script(&bytes, &path)?, file_name);
    let draft = Draft { script, directory: Some(directory.to_owned()), ..Draft::default() };

    let notice = bytes.contains(&b'\r').then(|| {
        format!("{path} has Windows line ends, which sbatch refuses. They are mended here, but not in the file.")
    });
    Ok(OpenedDraft { draft, notice })
}

/// Names the job after its file, unless the script gives it a name.
fn with_job_name(script: String, file_name: &str) -> String {
    if sbatch::read(&script).first().has("job-name") {
        return script;
    }

    edit::set(&script, 0, "job-name", &names::shown(file_name))
}

/// Reads a whole file, unless it is too large for a script.
pub(super) async fn read_script(
    app: &App,
    user: &ClusterUser,
    path: &str,
) -> Result<Vec<u8>, Failure> {
    let files = user.files();
    let limit = app.config.limits.script_bytes.get().into();

    let size = files.size(path).await?;
    if size > limit {
        let message =
            format!("{path} is larger than the limit of {} for a script.", words::bytes(limit));
        return Err(Failure::new(ErrorCode::TooLarge, message));
    }

    Ok(files.read(path, 0..size).await?)
}

pub(super) fn decode_script(bytes: &[u8], path: &str) -> Result<String, Failure> {
    text_file::decode(bytes).map_err(|why| Failure::bad_request(format!("{path}: {why}.")))
}
