//! Where a user and their projects stand against their quotas.

use futures_util::future::try_join_all;
use hpc_portal_api_types::storage::{QuotaStanding, QuotaState};
use hpc_portal_base::clock::{self, DAY, HOUR};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::names::{ProjectName, SystemName, UserName};

use super::wording;
use crate::{
    app::App,
    storage::{
        reader::Reader,
        store::{
            self,
            quotas::{Measurement, Owner},
        },
        tiers,
    },
};

/// The quotas of one user and their projects.
#[derive(Default)]
pub struct Quotas {
    pub standings: Vec<QuotaStanding>,
    /// Whether projects have quotas, and Slurm cannot say which projects are the user's.
    pub lacks_projects: bool,
}

impl Quotas {
    /// Why some quotas may be missing, if they may.
    pub fn gap(&self) -> Option<&'static str> {
        self.lacks_projects.then_some(
            "Your projects' quotas are unknown while Slurm cannot say which projects are yours.",
        )
    }

    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.standings.iter().filter_map(wording::warning);
        warnings.chain(self.gap().map(str::to_owned)).collect()
    }
}

/// The reader's own quotas and their projects', on every system.
pub async fn for_reader(reader: Reader<'_>) -> sqlx::Result<Quotas> {
    let mut all = Quotas::default();
    let Some(name) = reader.unix_name() else { return Ok(all) };

    let mut systems = reader.app.system_slugs(reader.site);
    systems.retain(|system| {
        reader.app.clusters.contains_key(system)
            || !tiers::on_system(reader.site, system).is_empty()
    });

    let read = async |system: SystemName| {
        on_system(reader.app, &system, name, reader.cluster_user(&system).as_ref()).await
    };
    for quotas in try_join_all(systems.into_iter().map(read)).await? {
        all.standings.extend(quotas.standings);
        all.lacks_projects |= quotas.lacks_projects;
    }

    Ok(all)
}

/// The quotas of `name` on one system. With `user` to ask Slurm as, their projects' come too.
pub async fn on_system(
    app: &App,
    system: &SystemName,
    name: &UserName,
    user: Option<&ClusterUser>,
) -> sqlx::Result<Quotas> {
    // Slurm is not asked for projects where none has a quota.
    let projects = match user {
        Some(user) if store::quotas::any_for_a_project(&app.reads, system).await? => {
            user.projects().await
        }
        _ => Some(Vec::new()),
    };
    let lacks_projects = projects.is_none();

    let mut owners = vec![Owner::User(name.clone())];
    owners.extend(projects.into_iter().flatten().map(Owner::Project));

    Ok(Quotas { standings: of_owners(app, system, &owners).await?, lacks_projects })
}

pub async fn of_project(
    app: &App,
    system: &SystemName,
    project: &ProjectName,
) -> sqlx::Result<Vec<QuotaStanding>> {
    of_owners(app, system, &[Owner::Project(project.clone())]).await
}

async fn of_owners(
    app: &App,
    system: &SystemName,
    owners: &[Owner],
) -> sqlx::Result<Vec<QuotaStanding>> {
    let retention_seconds = i64::from(app.config.retention.quota_days.get()) * DAY;
    let cutoff = clock::now().plus(-retention_seconds);

    let reads =
        owners.iter().map(|owner| store::quotas::measured_after(&app.reads, system, owner, cutoff));
    let measurements = try_join_all(reads).await?.into_iter().flatten();

    try_join_all(measurements.map(|measurement| standing(app, system, measurement))).await
}

async fn standing(
    app: &App,
    system: &SystemName,
    measurement: Measurement,
) -> sqlx::Result<QuotaStanding> {
    let history = store::quotas::history(&app.reads, system, &measurement.key).await?;
    let state = state(app, &measurement);

    let Measurement { key, measured_at, quota } = measurement;
    let project = match key.owner {
        Owner::Project(project) => Some(project),
        Owner::User(_) => None,
    };

    Ok(QuotaStanding {
        system: system.clone(),
        place: key.place,
        project,
        state,
        measured_at,
        quota,
        history,
    })
}

/// The worse state of a quota's two allowances, as far as its figures can be trusted.
fn state(app: &App, measurement: &Measurement) -> QuotaState {
    let age_seconds = clock::now().0 - measurement.measured_at.0;
    let max_age_seconds = i64::from(app.config.storage.quota_stale_hours.get()) * HOUR;
    if age_seconds > max_age_seconds {
        return QuotaState::Unknown;
    }

    let quota = &measurement.quota;
    let space = QuotaState::from_allowance(&quota.bytes);
    let file_count = QuotaState::from_allowance(&quota.files);
    let best_possible = if quota.is_unreliable { QuotaState::Unknown } else { QuotaState::Fine };

    space.min(file_count).min(best_possible)
}
