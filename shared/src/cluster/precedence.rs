//! Which of the limits of two QOS and an association hold for a job.

use super::{Association, Limit, Qos, Resource, Scope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitInForce {
    pub limit: Limit,
    pub bound: Bound,
    pub setter: Setter,
    /// The QOS whose `LimitFactor` is in the number.
    pub scaled_by: Option<String>,
    /// Whether the limit's number is per cent of a total that is not known.
    pub is_percentage: bool,
    /// Whether a limit that Slurm does not tell may stand in this one's place.
    pub may_be_overridden: bool,
}

/// What a limit's number bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Most,
    /// Amount times time limit, summed over the jobs that run.
    RunningMinutes,
    Least,
}

/// The QOS, association or account that sets a limit. Each variant holds its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setter {
    PartitionQos(String),
    Qos(String),
    /// The user's own place in this account.
    Association(String),
    Account(String),
}

impl Setter {
    pub fn is_qos(&self) -> bool {
        matches!(self, Self::PartitionQos(_) | Self::Qos(_))
    }
}

impl LimitInForce {
    /// The subject of a sentence about the limit.
    pub fn who(&self) -> String {
        let setter = match &self.setter {
            Setter::PartitionQos(name) => format!("The partition's QOS {name}"),
            Setter::Qos(name) => format!("The QOS {name}"),
            Setter::Association(name) => format!("Your share of the project {name}"),
            Setter::Account(name) => format!("The project {name}"),
        };

        match &self.scaled_by {
            Some(qos) => format!("{setter}, under the QOS {qos},"),
            None => setter,
        }
    }

    fn new(bound: Bound, limit: &Limit, setter: &Setter) -> Self {
        Self {
            limit: limit.clone(),
            bound,
            setter: setter.clone(),
            scaled_by: None,
            is_percentage: false,
            may_be_overridden: false,
        }
    }

    /// Whether this limit of a QOS takes the place of a `later` one, be it higher or lower.
    fn overrides(&self, later: &Self) -> bool {
        // An association's count of jobs gives way to a QOS's count for an account too.
        let is_for_account = !later.setter.is_qos()
            && later.limit.scope == Scope::User
            && self.limit.scope == Scope::Account;

        self.bound == later.bound
            && self.limit.resource == later.limit.resource
            && (self.limit.scope == later.limit.scope || is_for_account)
    }

    /// Multiplies this limit of a project by the QOS's `LimitFactor`, where that applies to it.
    fn scale(&mut self, qos: &Qos) {
        let is_scalable = self.bound == Bound::Most
            && self.limit.resource.is_hardware()
            && matches!(self.limit.scope, Scope::Job | Scope::Group);

        if let Some(factor) = qos.limit_factor
            && is_scalable
            && !factor.is_zero()
        {
            self.limit.most = factor.times(self.limit.most);
            self.scaled_by = Some(qos.name.clone());
        }
    }
}

/// The limits that hold for a job. The partition's QOS comes first, unless the job's own overrides
/// it. The association comes last.
pub fn limits_in_force(
    partition_qos: Option<&Qos>,
    job_qos: Option<&Qos>,
    association: Option<&Association>,
) -> Vec<LimitInForce> {
    let mut qos_in_order = Vec::new();
    qos_in_order.extend(partition_qos.map(|qos| (qos, Setter::PartitionQos(qos.name.clone()))));
    qos_in_order.extend(job_qos.map(|qos| (qos, Setter::Qos(qos.name.clone()))));
    if job_qos.is_some_and(|qos| qos.overrides_partition_qos) {
        qos_in_order.reverse();
    }

    let mut in_force: Vec<LimitInForce> = Vec::new();
    for candidate in qos_in_order.iter().flat_map(|(qos, setter)| qos_limits(qos, setter)) {
        if !in_force.iter().any(|earlier| earlier.overrides(&candidate)) {
            in_force.push(candidate);
        }
    }

    let mut project_limits = association.map(association_limits).unwrap_or_default();
    project_limits.retain(|candidate| !in_force.iter().any(|earlier| earlier.overrides(candidate)));

    let scaling_qos =
        qos_in_order.iter().map(|(qos, _)| *qos).find(|qos| qos.limit_factor.is_some());
    let has_untold_limits = qos_in_order.iter().any(|(qos, _)| qos.may_have_untold_limits);
    for candidate in &mut project_limits {
        if let Some(qos) = scaling_qos {
            candidate.scale(qos);
        }

        let could_be_untold = matches!(
            (candidate.limit.scope, &candidate.limit.resource),
            (Scope::Group, Resource::SubmittedJobs) | (Scope::GroupMinutes, _)
        );
        candidate.may_be_overridden = has_untold_limits && could_be_untold;
    }

    in_force.extend(project_limits);
    in_force
}

fn with_bound<'a>(
    bound: Bound,
    limits: &'a [Limit],
    setter: &'a Setter,
) -> impl Iterator<Item = LimitInForce> {
    limits.iter().map(move |limit| LimitInForce::new(bound, limit, setter))
}

fn qos_limits<'a>(qos: &'a Qos, setter: &'a Setter) -> impl Iterator<Item = LimitInForce> {
    with_bound(Bound::Most, &qos.limits, setter)
        .chain(with_bound(Bound::RunningMinutes, &qos.running_minutes, setter))
        .chain(with_bound(Bound::Least, &qos.minimums, setter))
        .map(|candidate| LimitInForce {
            is_percentage: qos.has_percentages && candidate.limit.resource.is_hardware(),
            ..candidate
        })
}

/// The limits of an association and of the accounts above it. A group's limit holds at every level
/// of the accounts. Slurm has already handed the others down.
fn association_limits(association: &Association) -> Vec<LimitInForce> {
    let setter = Setter::Association(association.account.clone());
    let mut limits: Vec<LimitInForce> =
        with_bound(Bound::Most, &association.limits, &setter).collect();
    limits.extend(with_bound(Bound::RunningMinutes, &association.running_minutes, &setter));

    for account in &association.lineage {
        let setter = Setter::Account(account.name.clone());
        let is_of_group = |candidate: &LimitInForce| {
            matches!(candidate.limit.scope, Scope::Group | Scope::GroupMinutes)
        };
        limits.extend(with_bound(Bound::Most, &account.limits, &setter).filter(is_of_group));
        limits.extend(with_bound(Bound::RunningMinutes, &account.running_minutes, &setter));
    }
    limits
}
