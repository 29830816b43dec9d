//! Making Slurm follow: each project that has changed is looked at until Slurm has it as wanted, and
//! now and then after that. Every step can be repeated, so nothing is lost when one breaks off.

mod by_hand;
mod by_registrar;
mod defaults;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use hpc_portal_api_types::{
    people::Person,
    projects::{MemberState, Placement, PlacementState},
};
use hpc_portal_base::clock::{self, HOUR};
use hpc_portal_cluster::{Cluster, ClusterUser};
use hpc_portal_registrar::{Registrar, Wanted};
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    urls,
};
use sqlx::AnyConnection;

use super::{
    project::Granted,
    store::{
        members::{self, Member},
        placements::{self, PlacementRow},
    },
    telling::News,
};
use crate::{app::App, audit::Actor, failure::Failure};

const TICK: Duration = Duration::from_secs(1);
/// Between two projects, so that thousands that are due at once leave slurmrestd free for users.
const PAUSE: Duration = Duration::from_millis(100);
const LOOK_TIMEOUT: Duration = Duration::from_secs(50);
const LEASE_SECONDS: i64 = 60;
const MAX_RETRY_SECONDS: u32 = 60;

pub async fn run(app: App, cluster: Arc<Cluster>) {
    loop {
        let next = async {
            let Some(project) = placements::next_due(&app.db, &cluster.system).await? else {
                return Ok(TICK);
            };
            look(&app, &cluster, &project).await.map(|()| PAUSE)
        };

        let pause = next.boxed().await.unwrap_or_else(|failure: Failure| {
            tracing::warn!(%failure, "cannot make Slurm follow a project");
            TICK
        });
        tokio::time::sleep(pause).await;
    }
}

/// Brings Slurm up to date or finds what it lacks, unless another replica is doing so.
pub async fn look(app: &App, cluster: &Arc<Cluster>, name: &ProjectName) -> Result<(), Failure> {
    let mut transaction = app.db.begin().await?;
    let project = Granted::lock(&mut transaction, name).await?;
    if !placements::lease(&mut transaction, name, &cluster.system, LEASE_SECONDS).await? {
        return Ok(());
    }
    let placement = find(&mut transaction, name, &cluster.system).await?;
    transaction.commit().await?;

    let wanted = wanted(&project, &placement);
    let finding =
        match tokio::time::timeout(LOOK_TIMEOUT, examine(app, cluster, &wanted).boxed()).await {
            Ok(Ok(finding)) => finding,
            Ok(Err(why)) => failed(why),
            Err(_) => failed("Slurm did not answer in time.".to_owned()),
        };

    let mut transaction = app.db.begin().await?;
    Granted::lock(&mut transaction, name).await?;

    // An admin's word stands for as long as nothing else is wanted. It may have come meanwhile.
    let applied_version = find(&mut transaction, name, &cluster.system).await?.applied_version;
    let is_confirmed =
        finding.state == PlacementState::Unverified && applied_version == placement.version;
    let finding = if is_confirmed { confirmed() } else { finding };

    placements::release(&mut transaction, &placement).await?;
    record(&mut transaction, app, &placement, &finding).await?;
    transaction.commit().await?;

    for user in wanted.members.into_iter().chain(wanted.leavers) {
        ClusterUser { cluster: cluster.clone(), name: user }.forget_rights();
    }
    Ok(())
}

/// Takes an admin's word that they have run the lines of this version, where Slurm does not show it.
pub async fn confirm(
    app: &App,
    admin: &Person,
    name: &ProjectName,
    system: &SystemName,
    version: i64,
) -> Result<(), Failure> {
    let mut transaction = app.db.begin().await?;
    Granted::lock(&mut transaction, name).await?;

    let placement = find(&mut transaction, name, system).await?;
    let is_unverified = placement
        .finding
        .as_ref()
        .is_some_and(|finding| finding.state == PlacementState::Unverified);
    if placement.version != version || !is_unverified {
        return Err(Failure::conflict("The project has changed since. Look at its lines again."));
    }

    record(&mut transaction, app, &placement, &confirmed()).await?;
    Actor::from(admin).record(&mut *transaction, "ran the lines for", name, system).await?;
    Ok(transaction.commit().await?)
}

async fn find(
    db: &mut AnyConnection,
    name: &ProjectName,
    system: &SystemName,
) -> Result<PlacementRow, Failure> {
    let mut all = placements::of_project(db, name).await?.into_iter();
    all.find(|placement| placement.system == *system)
        .ok_or_else(|| Failure::not_found(format!("{name} has no allocation on {system}.")))
}

fn wanted(project: &Granted, placement: &PlacementRow) -> Wanted {
    let who_left = |is_back: bool| -> Vec<UserName> {
        let is_meant =
            |member: &&Member| member.has_left && (member.state == MemberState::Active) == is_back;
        project.members.iter().filter(is_meant).map(|member| member.user.clone()).collect()
    };

    Wanted {
        project: project.name.clone(),
        is_open: placement.is_open,
        members: project.everyone(),
        leavers: who_left(false),
        returners: who_left(true),
    }
}

async fn examine(app: &App, cluster: &Arc<Cluster>, wanted: &Wanted) -> Result<Placement, String> {
    cluster.require_accounting().map_err(|error| error.to_string())?;

    match Registrar::of(&app.config, &cluster.system) {
        Some(registrar) => by_registrar::apply(&registrar, cluster, wanted).await,
        None => by_hand::verify(cluster, wanted).await.map_err(|error| error.to_string()),
    }
}

fn failed(why: String) -> Placement {
    Placement {
        state: PlacementState::Failed,
        detail: format!("{why} The portal will try again."),
        ..Placement::default()
    }
}

fn confirmed() -> Placement {
    let detail = "An admin has said so. Slurm does not show it to the portal.".to_owned();
    Placement { state: PlacementState::Applied, detail, ..Placement::default() }
}

async fn record(
    db: &mut AnyConnection,
    app: &App,
    placement: &PlacementRow,
    finding: &Placement,
) -> sqlx::Result<()> {
    let is_applied = finding.state == PlacementState::Applied;
    let retry_seconds = app.config.projects.count_seconds.get().min(MAX_RETRY_SECONDS);
    let due_at = clock::now().plus(if is_applied { HOUR } else { retry_seconds.into() });
    if !placements::record(db, placement, finding, due_at).await? {
        return Ok(());
    }

    let PlacementRow { project, system, .. } = placement;
    let all = placements::of_project(db, project).await?;
    if all.iter().all(|placement| placement.applied_version == placement.version) {
        members::forget_leavers(db, project).await?;
    }

    // An outage fails every project's hourly look, and only a change that it holds up is news.
    let needs_admin = |finding: &Placement| {
        finding.state == PlacementState::Failed || !finding.commands.is_empty()
    };
    let is_news = match &placement.finding {
        Some(last) => last.commands.is_empty() && !finding.commands.is_empty(),
        None => needs_admin(finding),
    };
    if is_news {
        let title = format!("Slurm on {system} has yet to follow {project}");
        let news = News {
            config: &app.config,
            author: None,
            title,
            text: finding.detail.clone(),
            url: urls::project(project),
        };
        news.tell_admins(db).await?;
    }
    Ok(())
}
