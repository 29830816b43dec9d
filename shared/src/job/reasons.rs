//! Slurm's reason codes for a waiting job.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::cluster::{Resource, Scope};

pub struct Meaning {
    pub sentence: String,
    pub waiting_helps: Option<bool>,
    pub advice: Option<&'static str>,
}

const SHORTEN_TIME: &str = "A shorter time limit lets Slurm fit it into a gap sooner.";
const ASK_LESS: &str = "Cancel it, and run it again asking for less.";
const ASK_CENTRE: &str = "Ask your centre.";

/// The codes, what they mean, whether waiting helps, and what else would.
#[rustfmt::skip]
const KNOWN_REASONS: &[(&str, &str, Option<bool>, &str)] = &[
    ("None SchedDefer", "Slurm has the job and is about to consider it.", Some(true), ""),
    ("Resources", "It waits for other jobs to free what it needs.", Some(true), SHORTEN_TIME),
    ("Priority", "Jobs with a higher priority are ahead of it.", Some(true), SHORTEN_TIME),
    ("Prolog Cleaning", "Its nodes are being made ready.", Some(true), ""),
    ("Dependency", "It waits for a job that it depends on.", Some(true), ""),
    ("DependencyNeverSatisfied", "It depends on a job that ended the wrong way, so it will never start.", Some(false), "Change what it runs after, or cancel it."),
    ("BeginTime", "Its earliest start time has not come yet.", Some(true), ""),
    ("JobHeldUser", "It is on hold until its owner releases it.", Some(false), "Release it."),
    ("JobHeldAdmin", "An administrator put it on hold.", Some(false), "Ask your centre to release it."),
    ("JobHoldMaxRequeue JobLaunchFailure", "Slurm could not start it, and has put it on hold.", Some(false), ASK_CENTRE),
    ("JobArrayTaskLimit", "As many tasks of this array are running as its limit allows.", Some(true), ""),
    ("PartitionTimeLimit", "Its time limit is above the partition's, so waiting will not help.", Some(false), "Shorten it."),
    ("PartitionNodeLimit PartitionConfig MaxMemPerLimit", "It asks for more than the partition allows, so waiting will not help.", Some(false), ASK_LESS),
    ("BadConstraints Constraints", "No set of nodes has what it asks for.", Some(false), "Cancel it, and run it again with other constraints."),
    ("PartitionDown PartitionInactive", "Its partition is not starting jobs at present.", None, "Run it in another partition, or ask your centre when this one opens."),
    ("ReqNodeNotAvail NodeDown", "Nodes that it needs are down, or set aside for maintenance or for others.", None, "If it names nodes, run it again without them."),
    ("Reservation", "It waits for its reservation to begin, or for room in it.", Some(true), ""),
    ("ReservationDeleted ReservationInvalid", "Its reservation is gone.", Some(false), "Cancel it, and run it again without that reservation."),
    ("Licenses", "Other jobs hold the licences that it needs.", Some(true), ""),
    ("InvalidAccount AccountNotAllowed", "Its project may not run here.", Some(false), "Cancel it, and run it again under another project or partition."),
    ("InvalidQOS QOSNotAllowed", "Its QOS may not be used here.", Some(false), "Cancel it, and run it again with another QOS."),
    ("QOSUsageThreshold", "You have used more of your share than its QOS allows. Past use counts for less over time.", Some(true), ""),
    ("BurstBufferResources BurstBufferStageIn BurstBufferOperation", "It waits for its burst buffer.", Some(true), ""),
];

/// How the codes for a limit of a QOS or an association begin.
const LIMIT_PREFIXES: [&str; 5] = ["QOSMax", "QOSGrp", "AssocMax", "AssocGrp", "Max"];

/// The parts of a limit's code that name its resource. The first that a code holds counts.
const RESOURCE_WORDS: [(&str, Resource); 8] = [
    ("GRES", Resource::Gpus(None)),
    ("Cpu", Resource::Cores),
    ("CPU", Resource::Cores),
    ("Mem", Resource::Mebibytes),
    ("Node", Resource::Nodes),
    ("Wall", Resource::Minutes),
    ("Submit", Resource::SubmittedJobs),
    ("Jobs", Resource::RunningJobs),
];

/// What a code such as `QOSMaxGRESPerUser` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitCode {
    /// Whether the limit is a QOS's. Otherwise it is an association's.
    pub is_of_qos: bool,
    pub scope: Scope,
    /// What is limited. `None` for a resource that the portal does not count, such as licences.
    pub resource: Option<Resource>,
}

impl LimitCode {
    pub fn of(code: &str) -> Option<Self> {
        if !LIMIT_PREFIXES.iter().any(|prefix| code.starts_with(prefix)) {
            return None;
        }

        Some(Self {
            is_of_qos: !code.starts_with("Assoc"),
            scope: limit_scope(code)?,
            resource: limit_resource(code),
        })
    }

    fn meaning(&self) -> Meaning {
        let noun = match self.resource {
            Some(Resource::Gpus(_)) => "GPUs",
            Some(Resource::Cores) => "cores",
            Some(Resource::Mebibytes) => "memory",
            Some(Resource::Nodes) => "nodes",
            Some(Resource::Minutes) => "time",
            Some(Resource::RunningJobs | Resource::SubmittedJobs) => "jobs",
            None => "resources",
        };

        let (sentence, waiting_helps, advice) = match self.scope {
            Scope::User => (
                format!("It would pass the limit on {noun} for one user."),
                true,
                "Wait for one of your running jobs to end, or cancel one.",
            ),
            Scope::Account | Scope::Group => (
                format!("It would pass a limit on {noun} that is shared with others."),
                true,
                "Wait for running jobs to end.",
            ),
            Scope::GroupMinutes => (
                format!("Too little is left of the allocation of {noun}."),
                false,
                "Shorten it, or ask your centre for more.",
            ),
            Scope::Job | Scope::Node | Scope::JobMinutes => (
                format!("It is over the limit on {noun} for one job, so waiting will not help."),
                false,
                ASK_LESS,
            ),
        };

        Meaning { sentence, waiting_helps: Some(waiting_helps), advice: Some(advice) }
    }
}

fn limit_scope(code: &str) -> Option<Scope> {
    let has = |part: &str| code.contains(part);

    if has("PerUser") || code == "AssocMaxJobsLimit" {
        Some(Scope::User)
    } else if has("PerAccount") {
        Some(Scope::Account)
    } else if has("MinutesPerJob") {
        Some(Scope::JobMinutes)
    } else if has("PerJob") {
        Some(Scope::Job)
    } else if has("PerNode") {
        Some(Scope::Node)
    } else if has("Grp") {
        let is_allocation = has("Wall") || (has("Minutes") && !has("Run"));
        Some(if is_allocation { Scope::GroupMinutes } else { Scope::Group })
    } else {
        None
    }
}

fn limit_resource(code: &str) -> Option<Resource> {
    if code.contains("RunMin") {
        return None;
    }

    let (_, resource) = RESOURCE_WORDS.into_iter().find(|(word, _)| code.contains(word))?;
    Some(resource)
}

/// What a waiting job's reason means. An unknown code is shown as it is.
pub fn meaning(reason: Option<&str>) -> Meaning {
    let reason = reason.unwrap_or("None");
    let code = reason.split([',', ' ']).next().unwrap_or_default();

    if let Some(meaning) = known_meaning(code) {
        return meaning;
    }
    if let Some(limit) = LimitCode::of(code) {
        return limit.meaning();
    }
    if code.starts_with("QOSMin") {
        return Meaning {
            sentence: "It asks for less than its QOS requires.".to_owned(),
            waiting_helps: Some(false),
            advice: Some("Cancel it, and run it again asking for more, or with another QOS."),
        };
    }

    Meaning { sentence: format!("Slurm's reason: {reason}."), waiting_helps: None, advice: None }
}

fn known_meaning(code: &str) -> Option<Meaning> {
    static ROWS: LazyLock<BTreeMap<&str, usize>> = LazyLock::new(|| {
        let rows = KNOWN_REASONS.iter().enumerate();
        rows.flat_map(|(row, (codes, ..))| codes.split(' ').map(move |code| (code, row))).collect()
    });
    let (_, sentence, waiting_helps, advice) = KNOWN_REASONS[*ROWS.get(code)?];

    let advice = if advice.is_empty() { None } else { Some(advice) };
    Some(Meaning { sentence: sentence.to_owned(), waiting_helps, advice })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limits_code_gives_its_scope_and_whether_waiting_helps() {
        for (code, scope, resource, helps) in [
            ("QOSMaxGRESPerUser", Scope::User, Some(Resource::Gpus(None)), true),
            ("QOSMaxGRESPerNode", Scope::Node, Some(Resource::Gpus(None)), false),
            ("AssocMaxJobsLimit", Scope::User, Some(Resource::RunningJobs), true),
            ("MaxNodePerAccount", Scope::Account, Some(Resource::Nodes), true),
            ("AssocGrpCPUMinutesLimit", Scope::GroupMinutes, Some(Resource::Cores), false),
            ("AssocGrpCPURunMinutesLimit", Scope::Group, None, true),
            ("QOSMaxWallDurationPerJobLimit", Scope::Job, Some(Resource::Minutes), false),
        ] {
            let limit = LimitCode::of(code).unwrap();

            assert_eq!(limit.scope, scope, "{code}");
            assert_eq!(limit.resource, resource, "{code}");
            assert_eq!(meaning(Some(code)).waiting_helps, Some(helps), "{code}");
        }
    }

    #[test]
    fn an_unknown_code_is_shown_as_it_is() {
        for code in ["MaxPoweredUpNodes", "Moon phase, full"] {
            let meaning = meaning(Some(code));

            assert_eq!(meaning.sentence, format!("Slurm's reason: {code}."));
            assert_eq!(meaning.waiting_helps, None);
        }
    }
}
