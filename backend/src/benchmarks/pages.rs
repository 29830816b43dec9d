use askama::Template;
use axum::{
    Router,
    extract::{Path, Query},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use hpc_portal_api_types::people::Role;
use hpc_portal_base::{config::Suite, workers};
use hpc_portal_frontend::chart_with_csv;
use hpc_portal_shared::{urls, words};
use serde::Deserialize;

use super::{
    baseline,
    baseline::Change,
    charts,
    charts::{Choice, Figure},
    import,
    import::Labels,
    runner, store,
    store::{Run, State},
    trends,
    trends::Trend,
};
use crate::{
    app::App,
    audit::Actor,
    islands, web,
    web::{Admin, AppError, Done, Senders, Shell, TextsForm, VerifiedForm, page, paging::Paging},
};

const CHARTS_SHOWN: usize = 12;
const RUNS_PER_PAGE: usize = 20;

pub fn router(app: &App) -> Router<App> {
    Router::new()
        .route("/systems/{system}/benchmarks", get(show))
        .route(
            "/systems/{system}/benchmarks/import",
            get(import_form)
                .post(import)
                .layer(web::import_body_limit(app, Senders::People(Role::Admin))),
        )
        .route("/systems/{system}/benchmarks/runs", post(start))
        .route("/systems/{system}/benchmarks/runs/{id}", get(show_run).post(change_run))
}

fn draw(system: &str, compare: &str, figure: &Figure) -> String {
    let query = serde_urlencoded::to_string([("chart", figure.id.as_str()), ("compare", compare)])
        .unwrap_or_default();
    islands::render(|| {
        chart_with_csv(
            &figure.chart,
            Some(format!("/api/v1/systems/{system}/benchmarks.csv?{query}")),
        )
    })
}

/// The first few charts, for the system's own page.
pub async fn highlights(app: &App, system: &str) -> sqlx::Result<Vec<String>> {
    let runs = store::of_system(&mut *app.db.acquire().await?, system).await?;
    if runs.is_empty() {
        return Ok(Vec::new());
    }

    let figures = workers::run(|| charts::of(&[(None, runs.iter().collect())])).await;
    Ok(figures.iter().take(3).map(|figure| draw(system, "", figure)).collect())
}

#[derive(Template)]
#[template(path = "benchmarks/system.html")]
struct Overview {
    shell: Shell,
    system: String,
    choice: Choice,
    comparisons: Vec<(String, String)>,
    tests: Vec<String>,
    trends: Vec<Trend>,
    charts: Vec<String>,
    charts_left_out: usize,
    runs: Vec<Run>,
    paging: Paging,
}

impl Overview {
    fn suites(&self) -> Vec<(&String, &Suite)> {
        self.shell
            .app
            .clusters
            .get(self.system.as_str())
            .into_iter()
            .flat_map(|it| &it.settings.benchmarks)
            .collect()
    }
}

async fn show(
    shell: Shell,
    Path(system): Path<String>,
    Query(choice): Query<Choice>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let mut runs = store::of_system(&mut *shell.app.db.acquire().await?, &system).await?;
    let figures = charts::chosen(&shell, &system, &runs, &choice).await?;
    let mut trends = workers::run(|| trends::of(&runs)).await;
    let tests =
        std::collections::BTreeSet::from_iter(trends.iter().map(|it| it.measure.title.clone()));
    trends.retain(|it| choice.test.is_empty() || it.measure.title == choice.test);
    trends.truncate(100);
    runs.reverse();
    Ok(page(&Overview {
        comparisons: charts::comparisons(&shell, &system).await?,
        tests: tests.into_iter().collect(),
        charts: figures
            .iter()
            .take(CHARTS_SHOWN)
            .map(|it| draw(&system, &choice.compare, it))
            .collect(),
        charts_left_out: figures.len().saturating_sub(CHARTS_SHOWN),
        runs: paging.cut(runs, RUNS_PER_PAGE),
        shell,
        system,
        choice,
        trends,
        paging,
    }))
}

#[derive(Template)]
#[template(path = "benchmarks/run.html")]
struct RunPage {
    shell: Shell,
    results: Vec<Trend>,
    charts: Vec<String>,
    run: Run,
}

impl RunPage {
    fn has_baseline(&self) -> bool {
        self.results.iter().any(|result| result.has_baseline)
    }
}

async fn show_run(
    shell: Shell,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let run =
        store::get(&shell.app.db, &system, &id).await?.for_reader(shell.has_role(Role::Editor));
    let runs = match run.state {
        State::Complete => store::of_system(&mut *shell.app.db.acquire().await?, &system).await?,
        _ => Vec::new(),
    };

    let (results, figures) =
        workers::run(|| (trends::of_run(&runs, &run), charts::of(&[(None, vec![&run])]))).await;
    let charts = figures
        .iter()
        .take(CHARTS_SHOWN)
        .map(|it| islands::render(|| chart_with_csv(&it.chart, None)))
        .collect();
    let refresh = (run.state == State::Waiting).then_some([("refresh", "3")]);
    Ok((refresh, page(&RunPage { shell, results, charts, run })).into_response())
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Freeze,
    Add,
    Thaw,
    Delete,
}

async fn change_run(
    shell: Shell,
    Path((system, id)): Path<(String, String)>,
    VerifiedForm(Admin(viewer), action): VerifiedForm<Action, Admin>,
) -> Result<Done, AppError> {
    let run = store::get(&shell.app.db, &system, &id).await?;

    let (change, message) = match action {
        Action::Freeze => (Some(Change::Replace), "The run is now the baseline of its tests."),
        Action::Add => (Some(Change::Add), "The run is added to the baseline."),
        Action::Thaw => (Some(Change::TakeOut), "The run is taken out of the baseline."),
        Action::Delete if run.state == State::Waiting => (None, "The run is cancelled."),
        Action::Delete => (None, "The run is deleted."),
    };
    match change {
        Some(change) => baseline::change(&shell.app.db, &viewer.person, &run, change).await?,
        None => runner::delete(&shell.app, &viewer.person, &run).await?,
    }
    Ok(web::done(urls::benchmarks(&system), message))
}

#[derive(Deserialize)]
struct Start {
    suite: String,
}

async fn start(
    shell: Shell,
    Path(system): Path<String>,
    VerifiedForm(Admin(viewer), form): VerifiedForm<Start, Admin>,
) -> Result<Done, AppError> {
    let run = runner::start(&shell.app, &viewer.person, &system, &form.suite).await?;
    Ok(web::done(run.url(), "The run is started."))
}

#[derive(Template)]
#[template(path = "benchmarks/import.html")]
struct ImportForm {
    shell: Shell,
    system: String,
}

async fn import_form(
    shell: Shell,
    _: Admin,
    Path(system): Path<String>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    Ok(page(&ImportForm { shell, system }))
}

async fn import(
    shell: Shell,
    Admin(viewer): Admin,
    Path(system): Path<String>,
    form: TextsForm,
) -> Result<Done, AppError> {
    shell.require_system(&system)?;
    let [stack, nodes, date, note] =
        ["stack", "nodes", "date", "note"].map(|name| Some(form.field(name).to_owned()));
    let labels = Labels { stack, nodes, date, note };

    let app = &shell.app;
    let actor = Actor::from(&viewer.person);
    let runs =
        import::all(&app.db, &app.config, actor, &system, form.into_texts()?, &labels).await?;

    Ok(match runs.as_slice() {
        [(run, true)] => web::done(run.url(), "The run is imported."),
        [(run, false)] => {
            web::done(run.url(), "This run was imported before, so nothing has changed.")
        }
        _ => {
            let new = runs.iter().filter(|(_, is_new)| *is_new).count();
            let message =
                format!("{} files are imported, of which {new} had something new.", runs.len());
            web::done(urls::benchmarks(&system), message)
        }
    })
}
