//! Everything that can be said of a draft without sending it.

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::Phase,
    live::Review,
    sbatch::Reading,
    submission::{Assessment, Draft, NodeKind, Offer, Problem, Severity},
    words,
};
use hpc_portal_slurm::{Version, limitations};

use super::{directories, launch, named_nodes};
use crate::{
    app::{App, systems},
    failure::Failure,
    storage::warnings,
};

pub struct Examined {
    pub reading: Reading,
    offer: Offer,
    /// Those that the browser cannot find by itself.
    server_problems: Vec<Problem>,
}

pub fn check_size(app: &App, script_bytes: usize) -> Result<(), Failure> {
    let limit = app.config.limits.script_bytes.get().into();
    if script_bytes as u64 > limit {
        let message = format!(
            "The script is larger than the limit of {}. Keep data in files on the cluster.",
            words::bytes(limit)
        );
        return Err(Failure::new(ErrorCode::TooLarge, message));
    }
    Ok(())
}

pub async fn examine(app: &App, user: &ClusterUser, draft: &Draft) -> Result<Examined, Failure> {
    check_size(app, draft.script.len())?;
    let reading = draft.read_on(&user.cluster.settings.plugin_options);
    let site = app.published().await?;
    let version = user.cluster.snapshot().version;
    let (offer, mut server_problems, of_storage) = tokio::join!(
        systems::offer(app, &site, user),
        directories::check(user, draft, reading.first(), version),
        async {
            warnings::for_job(app, &site, user, &reading, launch::directory(user, draft).await.ok())
                .await
        },
    );
    server_problems
        .extend(version.into_iter().flat_map(|version| lost_in(version, draft, &reading)));
    server_problems.extend(launch::check(draft, &reading));
    server_problems.extend(named_nodes::check(reading.first(), &user.cluster.snapshot().nodes));
    server_problems.extend(of_storage);
    Ok(Examined { reading, offer, server_problems })
}

/// What of the job would not reach a Slurm that speaks this version.
pub(super) fn lost_in(version: Version, draft: &Draft, reading: &Reading) -> Vec<Problem> {
    let of_options = reading.components.iter().flat_map(|options| limitations(options, version));
    of_options.chain(launch::lost_arguments(draft, reading, version)).collect()
}

/// When the person insists, the errors that rest on the portal's view of the site only warn.
pub fn forced(mut problems: Vec<Problem>, is_forced: bool) -> Vec<Problem> {
    for problem in problems.iter_mut().filter(|problem| is_forced && problem.can_force) {
        problem.severity = Severity::Warning;
    }
    problems
}

impl Examined {
    pub fn assessment(&self) -> Assessment {
        self.offer.assess(&self.reading).with(self.server_problems.clone())
    }

    pub fn has_errors(&self) -> bool {
        self.assessment().problems.iter().any(Problem::is_error)
    }

    /// Whether enough is free for the job. `None` when Slurm cannot be asked.
    pub fn has_room(&self, user: &ClusterUser) -> Option<bool> {
        let nodes = user.cluster.snapshot().nodes.clone();
        let free = |whole: bool| {
            let open =
                nodes.iter().filter(|node| node.takes_jobs() && !(whole && node.used_cores > 0));
            open.map(NodeKind::unused_part_of).collect()
        };
        let can_run = !self.offer.assess(&self.reading).problems.iter().any(Problem::is_error);
        (!self.offer.partitions.is_empty())
            .then(|| can_run && self.offer.has_room(&self.reading, free))
    }

    pub fn into_review(self, user: &ClusterUser) -> Review {
        let partitions = self.offer.partitions_for(&self.reading);
        let snapshot = user.cluster.snapshot();
        let rivals = snapshot.jobs.iter().filter(|job| {
            job.phase() == Phase::Waiting
                && matches!(job.reason.as_deref(), Some("Resources" | "Priority"))
                && job
                    .partition
                    .iter()
                    .flat_map(|names| names.split(','))
                    .any(|name| partitions.contains(&name))
        });
        let start = match (self.has_room(user), rivals.count() as u64) {
            (None, _) => "Slurm cannot be asked whether it could start now.".to_owned(),
            (Some(false), _) => {
                "It could not start right now. Ask for less, or for a shorter time.".to_owned()
            }
            (Some(true), 0) => {
                "It could start right now: enough is free, and no job waits for it.".to_owned()
            }
            (Some(true), rivals) => format!(
                "Enough is free right now, but Slurm may be keeping it for the {} in the queue.",
                words::count(rivals, "job")
            ),
        };
        Review { offer: self.offer, problems: self.server_problems, start }
    }
}
