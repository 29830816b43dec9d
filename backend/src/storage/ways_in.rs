//! One person's way into one system.

use askama::Template;
use axum::{Json, Router, extract::Path, response::Response, routing::get};
use hpc_portal_base::host_key::HostKey;
use hpc_portal_shared::{system::Access, urls, words};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::tiers;
use crate::{
    app::App,
    content::{
        markdown::{ANY_USER, RenderContext},
        records::system::{facts, tier_rules},
    },
    failure::Failure,
    web::{AppError, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/systems/{system}/access", get(show))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_access))
}

#[derive(Serialize, ToSchema)]
#[schema(as = FirstStep)]
struct Step {
    /// `signed_in`, `cluster_account`, `project` or `first_job`.
    id: &'static str,
    title: &'static str,
    /// `null` when Slurm cannot say.
    is_done: Option<bool>,
    detail: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = AccessCommands)]
struct Commands {
    /// `Linux and macOS`, or `Windows`.
    platform: &'static str,
    config_file: &'static str,
    ssh: String,
    scp: String,
    rsync: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = AccessGuide)]
struct Guide {
    /// Whether you can run jobs here. `null` when that is unknown.
    may_use: Option<bool>,
    steps: Vec<Step>,
    ssh_config: Option<String>,
    commands: Vec<Commands>,
    host_keys: Vec<HostKey>,
}

async fn steps(shell: &Shell, system: &str) -> Vec<Step> {
    let step = |id: &'static str, title: &'static str, is_done: Option<bool>, detail: String| {
        Step { id, title, is_done, detail }
    };
    let person = shell.viewer.as_ref().map(|it| &it.person);
    let user = shell.cluster_user(system);
    let has_account =
        if shell.takes_jobs(system) { user.is_some() } else { shell.unix_name().is_some() };
    let mut projects = None;
    let mut has_run = None;
    if let Some((user, person)) = user.zip(person) {
        let past = user.past_jobs().await;
        let queue = user.cluster.queue_for(person).await;
        let has_job = !past.jobs.is_empty() || queue.of_user(&user.name).next().is_some();
        let query = sqlx::query(
            "SELECT id FROM submissions WHERE person_id = $1 AND system = $2 AND job_id IS NOT NULL LIMIT 1",
        );
        let submitted = query.bind(&person.id).bind(system).fetch_optional(&shell.app.db).await;
        let has_job = has_job || matches!(submitted, Ok(Some(_)));
        let has_looked_everywhere =
            submitted.is_ok() && past.read_at.is_some() && past.error.is_none();

        projects = user.known_projects().await;
        has_run = (has_job || has_looked_everywhere).then_some(has_job);
    }
    let unless_new = |it: Option<bool>| if has_account { it } else { Some(false) };
    vec![
        step(
            "signed_in",
            "Sign in",
            Some(person.is_some()),
            person.map(|it| format!("You are {}.", it.name)).unwrap_or_default(),
        ),
        step(
            "cluster_account",
            "Get a cluster account",
            Some(has_account),
            shell
                .unix_name()
                .filter(|_| has_account)
                .map(|it| format!("Yours is {it}."))
                .unwrap_or_default(),
        ),
        step(
            "project",
            "Join a project",
            unless_new(projects.as_ref().map(|it| !it.is_empty())),
            projects
                .filter(|it| !it.is_empty())
                .map(|it| {
                    format!(
                        "You are in {}.",
                        words::listed(&it.iter().map(ToString::to_string).collect::<Vec<String>>())
                    )
                })
                .unwrap_or_default(),
        ),
        step("first_job", "Run a first job", unless_new(has_run), String::new()),
    ]
}

fn commands(access: &Access, user: &str, folder: &str) -> Option<Vec<Commands>> {
    let ssh = facts::ssh_command(access, user)?;
    let target = words::shell_word(&format!("{user}@{}:{folder}", access.login_host.as_ref()?));
    let jump = access.jump_host.as_ref().map(|host| format!("-J {user}@{host}"));
    let scp = format!(
        "scp -r {}data {target}",
        jump.as_ref().map(|jump| format!("{jump} ")).unwrap_or_default()
    );
    let rsync = format!(
        "rsync -avP {}data {target}",
        jump.map(|jump| format!("-e \"ssh {jump}\" ")).unwrap_or_default()
    );
    Some(vec![
        Commands {
            platform: "Linux and macOS",
            config_file: "~/.ssh/config",
            ssh: ssh.clone(),
            scp: scp.clone(),
            rsync: rsync.clone(),
        },
        Commands {
            platform: "Windows",
            config_file: "%USERPROFILE%\\.ssh\\config",
            ssh,
            scp,
            rsync: format!("wsl {rsync}"),
        },
    ])
}

async fn guide(shell: &Shell, system: &str) -> Result<(Guide, Access), Failure> {
    shell.require_system(system)?;
    let access =
        shell.published.systems.get(system).map(|it| it.access.clone()).unwrap_or_default();
    let user = shell.unix_name().unwrap_or(ANY_USER);
    let steps = steps(shell, system).await;
    let jump = access
        .jump_host
        .as_ref()
        .map(|host| format!("\n    ProxyJump {user}@{host}"))
        .unwrap_or_default();
    let folder = tiers::of(&shell.published, system)
        .iter()
        .find_map(|tier| tier_rules::paths(tier, user, &[]).pop())
        .map(|path| path + "/");
    let guide = Guide {
        may_use: steps[2].is_done.filter(|_| shell.viewer.is_some()),
        ssh_config: access
            .login_host
            .as_ref()
            .map(|host| format!("Host {system}\n    HostName {host}\n    User {user}{jump}\n")),
        commands: commands(&access, user, &folder.unwrap_or_default()).unwrap_or_default(),
        host_keys: access.host_keys.iter().filter_map(|line| HostKey::read(line)).collect(),
        steps,
    };
    Ok((guide, access))
}

/// Whether you may use a system, your first steps, and your SSH commands
#[utoipa::path(get, path = "/systems/{system}/access", tag = "systems", params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "Your way in", body = Guide)))]
async fn get_access(shell: Shell, Path(system): Path<String>) -> Result<Json<Guide>, AppError> {
    Ok(Json(guide(&shell, &system).await?.0))
}

#[derive(Template)]
#[template(path = "access.html")]
struct Page {
    shell: Shell,
    system: String,
    access: Access,
    guide: Guide,
}

impl Page {
    fn prose(&self, markdown: &str) -> String {
        self.shell.published.html(
            markdown,
            RenderContext::on_system(&self.system),
            self.shell.unix_name(),
        )
    }
}

async fn show(shell: Shell, Path(system): Path<String>) -> Result<Response, AppError> {
    let (guide, access) = guide(&shell, &system).await?;
    shell.published.draw_item(crate::content::records::Kind::System, &system).await;
    Ok(page(&Page { shell, system, access, guide }))
}
