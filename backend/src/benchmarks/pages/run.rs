//! The page of one run, and the forms that start, freeze and delete a run.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::{
    benchmarks::{RunState, Trend},
    people::Role,
};
use hpc_portal_base::workers;
use hpc_portal_frontend::chart_with_csv;
use hpc_portal_shared::{names::SystemName, urls};
use serde::Deserialize;

use crate::{
    app::App,
    benchmarks::{
        baseline::{self, BaselineChange},
        charts::{self, Side},
        control,
        run::Run,
        store, trends,
    },
    islands,
    web::{self, Admin, AppError, Done, Shell, VerifiedForm, page},
};

pub(super) const MAX_CHARTS_PER_PAGE: usize = 12;

#[derive(Template)]
#[template(path = "benchmarks/run.html")]
struct RunPage {
    shell: Shell,
    run: Run,
    results: Vec<Trend>,
    charts: Vec<String>,
}

impl RunPage {
    /// Whether any of the run's tests has a baseline.
    fn has_baseline(&self) -> bool {
        self.results.iter().any(|result| result.has_baseline)
    }
}

/// When a run took place: its day if only that is known, or else in UTC, as the charts have it.
pub(super) fn time_text(shell: &Shell, run: &Run) -> String {
    if run.facts.is_dated_by_day { shell.day(run.time()) } else { run.time().to_string() }
}

pub(super) async fn show(
    shell: Shell,
    Path((system, id)): Path<(SystemName, String)>,
) -> Result<Response, AppError> {
    shell.require_system(&system)?;
    let db = &shell.app.db;
    let is_staff = shell.has_role(Role::Editor);

    let run = store::get(db, &system, &id).await?.for_reader(is_staff);
    let all_runs =
        if run.state == RunState::Complete { store::list(db, &system).await? } else { Vec::new() };

    let (results, figures) = workers::run(|| {
        (trends::of_run(&all_runs, &run), charts::figures(&[Side::unlabelled([&run])]))
    })
    .await;
    let charts = figures
        .iter()
        .take(MAX_CHARTS_PER_PAGE)
        .map(|figure| islands::render(|| chart_with_csv(&figure.chart, None)))
        .collect();

    let refresh_header = (run.state == RunState::Waiting).then_some([("refresh", "3")]);
    Ok((refresh_header, page(&RunPage { shell, run, results, charts })).into_response())
}

#[derive(Deserialize)]
pub(super) struct StartForm {
    suite: String,
}

pub(super) async fn start(
    State(app): State<App>,
    Path(system): Path<SystemName>,
    VerifiedForm(Admin(viewer), form): VerifiedForm<StartForm, Admin>,
) -> Result<Done, AppError> {
    let run = control::start(&app, &viewer.person, &system, &form.suite).await?;
    Ok(web::done(run.url(), "The run is started."))
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(super) enum RunAction {
    Freeze,
    Add,
    Thaw,
    Delete,
}

pub(super) async fn change(
    State(app): State<App>,
    Path((system, id)): Path<(SystemName, String)>,
    VerifiedForm(Admin(viewer), action): VerifiedForm<RunAction, Admin>,
) -> Result<Done, AppError> {
    let run = store::get(&app.db, &system, &id).await?;
    let admin = &viewer.person;

    let message = match action {
        RunAction::Freeze => {
            baseline::change(&app.db, admin, &run, BaselineChange::Replace).await?;
            "The run is now the baseline of its tests."
        }
        RunAction::Add => {
            baseline::change(&app.db, admin, &run, BaselineChange::Add).await?;
            "The run is added to the baseline."
        }
        RunAction::Thaw => {
            baseline::change(&app.db, admin, &run, BaselineChange::TakeOut).await?;
            "The run is taken out of the baseline."
        }
        RunAction::Delete => {
            control::delete(&app, admin, &run).await?;
            if run.state == RunState::Waiting {
                "The run is cancelled."
            } else {
                "The run is deleted."
            }
        }
    };

    Ok(web::done(urls::benchmarks(&system), message))
}
