//! The server's life, from opening its database to its last answer.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::{join, join_all};
use hpc_portal_base::{config::Config, process::stop_signals, tasks::Tasks};
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::opaque::Opaque;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{navigation::NAVIGATION, retention, router};
use crate::{
    app::{App, Demo, FeatureState, Portal},
    benchmarks, content, database, health,
    identity::feeds,
    job_metrics, jobs, messages, operations,
    people::sign_in::{ldap::Directory, oidc::Provider},
    projects, publishing, sessions, storage, usage, web,
};

/// How long requests under way get to finish.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

/// Opens the database, and makes the state that requests and tasks share.
pub async fn open(config: Config, demo: Option<Demo>) -> Result<App> {
    let mut clusters = BTreeMap::new();
    for (system, settings) in &config.clusters {
        let cluster = Cluster::new(&config, system, settings)?;
        clusters.insert(system.clone(), Arc::new(cluster));
    }

    let mut features = FeatureState::default();
    if let Some(oidc) = &config.auth.oidc {
        features.insert(Provider::new(oidc, &config)?);
    }
    if let Some(ldap) = &config.auth.ldap {
        features.insert(Directory::new(ldap)?);
    }

    let db = database::open(&config.database.resolve()?).await?;
    let tasks = Tasks::default();

    features.insert(health::Intake::start(&tasks, db.clone()));
    features.insert(health::Monitor::default());
    features.insert(job_metrics::JobMetrics::start(&config, &tasks, db.clone())?);
    features.insert(operations::Metrics::default());
    features.insert(sessions::Links::default());
    features.insert(usage::Counts::default());
    features.insert(web::LargeBodies::default());
    features.insert(web::VisitorPages::default());
    features.insert(NAVIGATION);

    let portal = Portal {
        config,
        clusters,
        reads: database::SharedReads::start(&tasks, db.clone()),
        db,
        feed_hostlists: feeds::Hostlists::default(),
        content: content::Cache::default(),
        tasks,
        demo,
        features,
        stopping: CancellationToken::new(),
    };
    Ok(Arc::new(Opaque::new(portal)))
}

/// Serves until SIGINT, SIGTERM or SIGHUP. `ready` runs once requests can be answered.
pub async fn serve(
    app: &App,
    listener: TcpListener,
    ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    stop_on_signal(app)?;

    if !web::assets::has_islands() {
        tracing::warn!(
            "built without the WebAssembly target: pages work, but the composer checks only on request, and the pages of a job, of nodes and of health do not update by themselves"
        );
    }

    let first_polls = app.clusters.values().map(|cluster| cluster.start_polling(&app.tasks));
    join_all(first_polls).await;

    let outbox = app.tasks.spawn("outbox", app.clone(), messages::sender::run);
    start_tasks(app);
    ready()?;

    let timeout = app.config.server.timeout();
    let server = web::server::serve(listener, router::service(app), timeout, &app.stopping);
    let deadline = async {
        app.stopping.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };

    tokio::select! {
        (served, _) = join(server, outbox) => served,
        () = deadline => Ok(()),
    }
}

fn stop_on_signal(app: &App) -> Result<()> {
    let signalled = stop_signals()?;
    let stopping = app.stopping.clone();

    tokio::spawn(async move {
        signalled.cancelled().await;
        tracing::info!("stopping");
        stopping.cancel();
    });
    Ok(())
}

fn start_tasks(app: &App) {
    app.tasks.spawn("submissions", app.clone(), jobs::submit::reconcile::run);
    app.tasks.spawn("retention", app.clone(), retention::run);
    app.tasks.spawn("health", app.clone(), health::run);
    app.tasks.spawn("job-series", app.clone(), job_metrics::watcher::sum_samples);
    app.tasks.spawn("purge-reminders", app.clone(), storage::reminder::run);

    start_for_each_cluster(app, "notices", jobs::notices::watcher::run);
    start_for_each_cluster(app, "reservations", publishing::calendar::follow);
    start_for_each_cluster(app, "utilisation", usage::utilisation::record);
    start_for_each_cluster(app, "failures", jobs::diagnose::watcher::run);
    start_for_each_cluster(app, "job-runs", job_metrics::watcher::follow_runs);
    start_for_each_cluster(app, "ledger", usage::ledger::run);
    start_for_each_cluster(app, "allocations", projects::watch);
    start_for_each_cluster(app, "projects", projects::follow);
    start_for_each_cluster(app, "benchmarks", benchmarks::runner::run);

    if app.config.sessions.is_some() {
        start_for_each_cluster(app, "sessions", sessions::watch);
    }
}

fn start_for_each_cluster<F>(app: &App, name: &str, task: fn(App, Arc<Cluster>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    for (system, cluster) in &app.clusters {
        let task_name = format!("{name}/{system}");
        let state = (app.clone(), cluster.clone());
        app.tasks.spawn(task_name, state, move |(app, cluster)| task(app, cluster));
    }
}
