//! "Keep these": a job that moves files to a tier that is not purged.

use axum::{Json, Router, extract::Path, http::StatusCode, routing::post};
use hpc_portal_api_types::{
    error::ErrorCode,
    people::{Person, Role},
};
use hpc_portal_base::secret;
use hpc_portal_cluster::{ClusterUser, sftp::names};
use hpc_portal_shared::{job::JobId, submission::Draft, urls};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    content::records::system::tier_rules,
    failure::Failure,
    identity::Viewer,
    jobs,
    storage::{paths, purge, tiers},
    web,
    web::{AppError, BodyLimit, Done, Senders, Shell, VerifiedForm, body_limit},
};

/// For the job's time limit. Each file is written once and read three times.
const SLOWEST_BYTES_PER_MINUTE: u64 = 1 << 30;

#[derive(Deserialize, ToSchema)]
#[schema(as = KeepRequest)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Files in one purged tier.
    pub paths: Vec<String>,
    /// One of your paths on a tier that is not purged, as `/storage` gives them.
    pub destination: String,
}

pub fn router(app: &App) -> Router<App> {
    Router::new().route("/storage/purge", post(keep_these).layer(paths_body_limit(app)))
}

pub fn api(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(keep_files)).layer(paths_body_limit(app))
}

fn nothing_ticked() -> Failure {
    Failure::invalid("Tick at least one file.").at("path")
}

pub async fn submit(
    shell: &Shell,
    person: &Person,
    system: &str,
    request: &Request,
    key: Option<String>,
) -> Result<JobId, Failure> {
    let user = ClusterUser::new(shell.app.cluster(system)?, person)?;
    let tiers = tiers::of(&shell.published, system);
    user.require_writable_files()?;
    if request.paths.is_empty() {
        return Err(nothing_ticked());
    }

    let projects = tiers::projects(&user, tiers).await.ok_or_else(|| {
        let message = "Slurm cannot say now which projects are yours, so nothing was moved.";
        Failure::new(ErrorCode::SlurmUnavailable, message)
    })?;
    let chosen = tiers::destinations(tiers, &user.name, &projects)
        .into_iter()
        .find(|(path, _)| *path == request.destination);
    let (mut destination, project) = chosen.ok_or_else(|| {
        Failure::invalid("Choose one of your own places on a tier that is not purged.")
            .at("destination")
    })?;
    if !destination.split('/').any(|part| user.name == part) {
        destination = format!("{destination}/{}", user.name);
    }
    let paths: Vec<String> =
        request.paths.iter().map(|path| paths::tidy("/", path)).collect::<Result<_, Failure>>()?;
    let first = paths.first().ok_or_else(nothing_ticked)?;
    let tier = tiers.iter().find(|tier| {
        tier.is_purged() && paths.iter().all(|path| paths::is_within(path, &tier.mount))
    });
    let tier = tier.ok_or_else(|| {
        Failure::invalid("The files must all be on one tier that is purged.").at("path")
    })?;
    let own = tier_rules::paths(tier, &user.name, &projects)
        .into_iter()
        .find(|root| paths.iter().all(|path| paths::is_within(path, root)));
    let root = own.as_deref().unwrap_or(&tier.mount).trim_end_matches('/');

    let known = purge::stored(&shell.app.db, system, &tier.mount, &user.name)
        .await?
        .unwrap_or_default()
        .files;
    let wanted: std::collections::HashSet<&String> = paths.iter().collect();
    let bytes = known
        .iter()
        .filter(|it| wanted.contains(&it.path))
        .fold(0_u64, |sum, it| sum.saturating_add(it.size.unwrap_or(0)));
    // In whole hours, so that sending the form again gives the same job.
    let hours = 1 + (bytes / SLOWEST_BYTES_PER_MINUTE / 60).min(23);
    let line = |path: &String| {
        format!(
            "keep {} {}\n",
            names::for_bash(path),
            names::for_bash(&format!(
                "{destination}{}",
                path.get(root.len()..).unwrap_or_default()
            ))
        )
    };
    let script = format!(
        "#!/bin/bash\n#SBATCH --job-name=keep-files --time={hours}:00:00\n{}\n{}exit $((failures > 0))\n",
        include_str!("keep.sh"),
        paths.iter().map(line).collect::<String>()
    );
    let mut options = user.cluster.settings.transfer_options.clone();
    options.extend(
        project
            .filter(|_| !options.contains_key("account"))
            .map(|project| ("account".to_owned(), project.into())),
    );
    // Its log then needs no room in a home that may be full.
    let directory = own.clone().or_else(|| Some(first.rsplit_once('/')?.0.to_owned()));
    Ok(jobs::submit::submit(
        &shell.app,
        person,
        system,
        Draft { script, options, directory, ..Draft::default() },
        key,
    )
    .await?
    .id)
}

async fn keep_these(
    shell: Shell,
    VerifiedForm(viewer, fields): VerifiedForm<Vec<(String, String)>>,
) -> Result<Done, AppError> {
    let all = |name: &'static str| {
        fields.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.clone())
    };
    let [system, tier, destination, key] = ["system", "tier", "destination", "key"]
        .map(|name| all(name).next().unwrap_or_default().replace('\0', ""));
    let paths: Vec<String> = match all("all").next() {
        Some(_) => {
            let list =
                purge::stored(&shell.app.db, &system, &tier, shell.unix_name().unwrap_or_default())
                    .await?;
            list.into_iter().flat_map(|it| it.files).map(|it| it.path).collect()
        }
        None => all("path").collect(),
    };
    if paths.is_empty() && all("all").next().is_some() {
        return Err(
            Failure::invalid("None of these files is due any more, so nothing was done.").into()
        );
    }

    let key = secret::hash(format!("{key} {destination} {paths:?}"));
    let job =
        submit(&shell, &viewer.person, &system, &Request { paths, destination }, Some(key)).await?;
    Ok(web::done(urls::job(&system, job), "This job is submitted to move your files."))
}

#[derive(Serialize, ToSchema)]
struct KeepJob {
    id: JobId,
}

/// Submits a job that moves files off a purged tier
#[utoipa::path(post, path = "/systems/{system}/storage/keep", tag = "storage", security(("token" = [])), params(("system" = String, Path)), request_body = Request,
    responses((status = 201, description = "The job", body = KeepJob)))]
async fn keep_files(
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<String>,
    Json(request): Json<Request>,
) -> Result<(StatusCode, Json<KeepJob>), AppError> {
    Ok((
        StatusCode::CREATED,
        Json(KeepJob { id: submit(&shell, &viewer.person, &system, &request, None).await? }),
    ))
}

/// Room for a long list of files to keep.
fn paths_body_limit(app: &App) -> BodyLimit {
    body_limit(app, Senders::People(Role::User), 4 << 20)
}
