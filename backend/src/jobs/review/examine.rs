//! Running all the checks on a draft, and saying whether it could start.

use hpc_portal_api_types::{error::ErrorCode, jobs::JobCheck, people::Person};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    live::Review,
    names::SystemName,
    sbatch::Reading,
    submission::{Assessment, Draft, Offer, Problem, Severity, interactive_command},
    words,
};
use hpc_portal_slurm::{Version, limitations};

use super::{directories, named_nodes, room};
use crate::{
    app::{App, systems},
    failure::Failure,
    jobs::launch,
    projects,
    storage::warnings,
};

/// A draft that has been through the checks.
pub struct Examined {
    pub reading: Reading,
    offer: Offer,
    /// The problems that the browser cannot find by itself.
    server_problems: Vec<Problem>,
}

/// Refuses a script that is larger than the site allows.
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

    let check_storage = async {
        let directory = launch::directory(user, draft).await.ok();
        warnings::for_job(app, &site, user, &reading, directory).await
    };
    let (mut offer, mut server_problems, storage_problems) = tokio::join!(
        systems::offer(app, &site, user),
        directories::check(user, draft, reading.first(), version),
        check_storage,
    );

    offer.budgets = projects::budgets(app, user, &offer).await?;

    if let Some(version) = version {
        server_problems.extend(unsupported_by(version, draft, &reading));
    }
    server_problems.extend(launch::check(draft, &reading));
    server_problems.extend(named_nodes::check(reading.first(), &user.cluster.snapshot().nodes));
    server_problems.extend(storage_problems);

    Ok(Examined { reading, offer, server_problems })
}

/// Examines the draft against the person's rights as they are now, and sums up the result.
pub async fn check(
    app: &App,
    person: &Person,
    system: &SystemName,
    draft: &Draft,
) -> Result<JobCheck, Failure> {
    let user = ClusterUser::new(app.cluster(system)?, person)?;
    user.forget_rights();

    let examined = examine(app, &user, draft).await?;
    let Assessment { problems, cost } = examined.assessment();

    Ok(JobCheck {
        problems: apply_force(problems, draft.force),
        cost,
        interactive_command: interactive_command(&examined.reading),
        has_room: examined.has_room(&user),
    })
}

/// What of the job would not reach a Slurm that speaks this version.
pub fn unsupported_by(version: Version, draft: &Draft, reading: &Reading) -> Vec<Problem> {
    let lost_options = reading.components.iter().flat_map(|options| limitations(options, version));
    lost_options.chain(launch::lost_arguments(draft, reading, version)).collect()
}

/// When the person insists, the errors that rest on the portal's view of the site only warn.
pub fn apply_force(mut problems: Vec<Problem>, is_forced: bool) -> Vec<Problem> {
    for problem in &mut problems {
        if is_forced && problem.can_force {
            problem.severity = Severity::Warning;
        }
    }
    problems
}

impl Examined {
    pub fn lacks_gpu_hours(&self) -> bool {
        self.offer.lacks_gpu_hours(&self.reading)
    }

    pub fn assessment(&self) -> Assessment {
        self.offer.assess(&self.reading).with(self.server_problems.clone())
    }

    pub fn has_errors(&self) -> bool {
        self.assessment().problems.iter().any(Problem::is_error)
    }

    /// What the composer needs in order to go on checking the draft in the browser.
    pub fn into_review(self, user: &ClusterUser) -> Review {
        let start = self.start_forecast(user);
        Review {
            offer: self.offer,
            problems: self.server_problems,
            start,
            earlier_runs: Vec::new(),
        }
    }

    /// Whether enough is free for the job. `None` when Slurm cannot be asked.
    fn has_room(&self, user: &ClusterUser) -> Option<bool> {
        if self.offer.partitions.is_empty() {
            return None;
        }

        let can_run = !self.offer.assess(&self.reading).problems.iter().any(Problem::is_error);
        Some(can_run && room::has_room(&self.offer, &self.reading, &user.cluster.snapshot().nodes))
    }

    /// A sentence on whether the job could start now.
    fn start_forecast(&self, user: &ClusterUser) -> String {
        let partitions = self.offer.partitions_for(&self.reading);
        let competitors = user.cluster.snapshot().jobs.waiting_for_room_in(&partitions);

        match (self.has_room(user), competitors) {
            (None, _) => "Slurm cannot be asked whether it could start now.".to_owned(),
            (Some(false), _) => {
                "It could not start right now. Ask for less, or for a shorter time.".to_owned()
            }
            (Some(true), 0) => {
                "It could start right now: enough is free, and no job waits for it.".to_owned()
            }
            (Some(true), competitors) => format!(
                "Enough is free right now, but Slurm may be keeping it for the {} in the queue.",
                words::count(competitors, "job")
            ),
        }
    }
}
