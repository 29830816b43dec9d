//! Limits that a job is over by itself. Slurm would queue it, and it would wait for ever.

use super::Placement;
use crate::{
    cluster::{Limit, Resource, Scope},
    submission::Problem,
    units::TimeLimit,
    words,
};

impl Placement<'_> {
    /// The limits that hold, each with who sets it. Of two that are alike, Slurm takes the first.
    fn limits(&self) -> Vec<(&Limit, String)> {
        let (own, of_partition) =
            (self.qos_named(self.qos_name()), self.qos_named(self.partition.own_qos.as_deref()));
        let mut order = [of_partition, own];
        if own.is_some_and(|qos| qos.overrides_partition_qos) {
            order.reverse();
        }
        let of_qos =
            order.into_iter().flatten().map(|qos| (&qos.limits, format!("The QOS {}", qos.name)));
        // Without the QOS it is unknown which of an association's limits count.
        let association = self.association.filter(|_| self.offer.qos.is_some());
        let of_user =
            association.map(|it| (&it.limits, format!("Your share of the project {}", it.account)));
        let of_accounts = association
            .iter()
            .flat_map(|it| &it.lineage)
            .map(|it| (&it.limits, format!("The project {}", it.name)));

        let mut holding: Vec<(&Limit, String)> = Vec::new();
        let mut from_qos = 0;
        for (limits, setter) in of_qos.chain(of_user).chain(of_accounts) {
            for limit in limits {
                // A group's limit holds at every level of the accounts.
                let rivals = if limit.scope == Scope::Group { from_qos } else { holding.len() };
                let is_alike = |(other, _): &(&Limit, String)| {
                    (other.scope, &other.resource) == (limit.scope, &limit.resource)
                };
                if !holding[..rivals].iter().any(is_alike) {
                    holding.push((limit, setter.clone()));
                }
            }
            if setter.starts_with("The QOS") {
                from_qos = holding.len();
            }
        }
        holding
    }

    /// The longest time limit that is allowed, and who says so.
    pub(super) fn longest_time(&self) -> Option<(TimeLimit, String)> {
        let is_lifted = match self.qos_named(self.qos_name()) {
            Some(qos) => qos.lifts_partition_time,
            None => self.options.has("qos"),
        };
        let of_partition = self.partition.max_time.filter(|_| !is_lifted);
        let of_partition =
            of_partition.map(|most| (most, format!("The partition {}", self.partition.name)));
        let others =
            self.limits().into_iter().filter(|(limit, _)| limit.resource == Resource::Minutes);
        let others = others.filter_map(|(limit, setter)| {
            Some((TimeLimit::Minutes(limit.most.try_into().ok()?), setter))
        });
        of_partition.into_iter().chain(others).min_by_key(|(most, _)| *most)
    }

    pub(super) fn over_limits(&self) -> Vec<Problem> {
        let of_resources =
            self.limits().into_iter().filter_map(|(limit, setter)| self.over(limit, &setter));
        self.over_time().into_iter().chain(self.outside_node_range()).chain(of_resources).collect()
    }

    /// With `--time-min`, Slurm shortens the job to fit.
    pub(super) fn least_time(&self) -> Option<TimeLimit> {
        self.options.time("time-min").or_else(|| self.time())
    }

    fn over_time(&self) -> Option<Problem> {
        let ((most, setter), asked) =
            self.longest_time().zip(self.least_time()).filter(|((most, _), asked)| asked > most)?;
        let setting = self.options.blame(&["time-min", "time"]);
        let problem = setting.error(format!(
            "{setter} allows {most}, and the job asks for {asked}. It would never start."
        ));
        Some(problem.with_fix(format!("Use {most}"), setting.change_to(&most.for_sbatch())))
    }

    fn outside_node_range(&self) -> Option<Problem> {
        if self.qos_named(self.qos_name()).is_some_and(|qos| qos.lifts_partition_nodes) {
            return None;
        }
        let (name, least) = (&self.partition.name, self.partition.min_nodes);
        if self.demand.most_nodes < least {
            let setting = self.options.blame(&["nodes"]);
            let problem = setting
                .error(format!("The partition {name} runs only jobs of {least} nodes or more."));
            return Some(
                problem
                    .with_fix(format!("Use {least} nodes"), setting.change_to(&least.to_string())),
            );
        }
        let limit =
            Limit { scope: Scope::Job, resource: Resource::Nodes, most: self.partition.max_nodes? };
        self.over(&limit, &format!("The partition {name}"))
    }

    fn over(&self, Limit { scope, resource, most }: &Limit, setter: &str) -> Option<Problem> {
        let need = self.demand.need(resource);
        let total = if *resource == Resource::Nodes { self.nodes_needed() } else { need.total };
        let (asked, per) = match scope {
            Scope::Node => (need.each, "on one node"),
            Scope::Job => (total, "for one job"),
            Scope::User => (total, "for one user"),
            Scope::Account => (total, "for one project"),
            Scope::Group => (total, "at once"),
            Scope::JobMinutes => return self.over_minutes(resource, total, *most, setter),
            Scope::GroupMinutes => return None,
        };
        (asked > *most).then(|| {
            let (allowed, wanted) = (resource.amount(*most), resource.amount(asked));
            let message = format!(
                "{setter} allows {allowed} {per}, and the job needs {wanted}. It would never start."
            );
            self.too_much(resource, message, asked, *most)
        })
    }

    fn over_minutes(
        &self,
        resource: &Resource,
        amount: u64,
        most: u64,
        setter: &str,
    ) -> Option<Problem> {
        let fitting = TimeLimit::Minutes(most.checked_div(amount)?.try_into().ok()?);
        let setting = self.options.blame(&["time-min", "time"]);
        let asked = self.options.time(setting.name).filter(|asked| *asked > fitting)?;
        let problem = setting.error(format!(
            "{setter} lets a job with {} run for {}, and this one asks for {asked}. It would never start.",
            resource.amount(amount),
            words::duration(most / amount * 60)
        ));
        Some(match most / amount {
            0 => problem,
            _ => {
                problem.with_fix(format!("Use {fitting}"), setting.change_to(&fitting.for_sbatch()))
            }
        })
    }
}
