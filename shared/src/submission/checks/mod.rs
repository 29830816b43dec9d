//! Holding a job against the cluster, before Slurm sees it. An error is certain; a check that
//! lacks its data says so, and lets the job pass.

mod access;
mod fit;
mod gpu_use;
mod limits;
mod maintenance;
#[cfg(test)]
mod tests;

use super::{Cost, NodeKind, Offer, Problem, Severity, demand::Demand};
use crate::{
    cluster::{Association, Partition, Qos, Resource},
    sbatch::{Options, Reading},
    units::TimeLimit,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    /// The script's own too. Errors come first.
    pub problems: Vec<Problem>,
    /// `None` for a job that has no time limit, or cannot run.
    pub cost: Option<Cost>,
}

impl Assessment {
    pub fn with(mut self, more: Vec<Problem>) -> Self {
        self.problems.extend(more);
        self.problems
            .sort_by_key(|problem| (problem.severity, problem.line.is_none(), problem.line));
        self.problems
            .dedup_by(|one, other| (one.line, &one.message) == (other.line, &other.message));
        self.cost = self.cost.filter(|_| !self.problems.iter().any(Problem::is_error));
        self
    }
}

/// One component of a job, in one partition.
struct Placement<'a> {
    offer: &'a Offer,
    options: &'a Options,
    demand: Demand,
    partition: &'a Partition,
    association: Option<&'a Association>,
}

impl Offer {
    pub fn assess(&self, reading: &Reading) -> Assessment {
        let mut problems = self.gaps();
        let mut cost = Some(Cost::nothing(self.rates, &self.currency));
        for options in &reading.components {
            let unknown = access::unknown_partition(self, options);
            // Slurm needs only one of a job's partitions to take it.
            let verdicts =
                self.placements(options).map(|placement| (placement.problems(), placement));
            let best = verdicts.min_by_key(|(found, _)| found.iter().any(Problem::is_error));
            let (found, placement) = best.unzip();
            problems.extend(unknown.into_iter().chain(found.into_iter().flatten()));
            cost = cost.zip(placement).and_then(|(cost, placement)| placement.add_cost(cost));
        }
        problems.extend(gpu_use::check(self, reading));
        for problem in problems.iter_mut().filter(|_| self.is_advisory) {
            problem.severity = Severity::Warning;
        }
        Assessment { problems, cost }.with(reading.problems.clone())
    }

    /// Whether each component has room on `free`, which describes what is unused on each node.
    pub fn has_room(&self, reading: &Reading, free: impl Fn(bool) -> Vec<NodeKind>) -> bool {
        reading.components.iter().all(|options| {
            self.placements(options).any(|placement| {
                let nodes =
                    free(placement.demand.is_exclusive || options.mebibytes("mem") == Some(0));
                let own =
                    nodes.iter().filter(|kind| kind.partitions.contains(&placement.partition.name));
                placement.partition.state == "UP"
                    && placement.shortfall(own.collect()).is_none()
                    && placement.maintenance_ahead().is_none()
            })
        })
    }

    /// The names of the partitions that the job may run in.
    pub fn partitions_for(&self, reading: &Reading) -> Vec<&str> {
        self.candidates(reading.first()).into_iter().map(|it| it.name.as_str()).collect()
    }

    fn gaps(&self) -> Vec<Problem> {
        let gap = if self.partitions.is_empty() {
            "Slurm cannot be asked right now, so nodes, limits and maintenance are not checked."
        } else if self.associations.is_none() || self.qos.is_none() {
            "Slurm's accounting gives no answer, so project and QOS limits are not checked."
        } else {
            return Vec::new();
        };
        vec![Problem::warning(gap)]
    }

    fn placements<'a>(&'a self, options: &'a Options) -> impl Iterator<Item = Placement<'a>> {
        self.candidates(options).into_iter().map(move |partition| Placement {
            offer: self,
            options,
            demand: Demand::of(options),
            partition,
            association: self.association(options, partition),
        })
    }
}

impl Placement<'_> {
    fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.access().into_iter().collect();
        problems.extend(self.shortfall(self.offer.nodes_of(self.partition).collect()));
        for problem in self.over_limits() {
            if problems.iter().all(|earlier| earlier.option != problem.option) {
                problems.push(problem);
            }
        }
        problems.extend(self.maintenance_warning());
        problems
    }

    fn qos_name(&self) -> Option<&str> {
        self.options.get("qos").or(self.association.map(Association::usual_qos))
    }

    fn qos_named(&self, name: Option<&str>) -> Option<&Qos> {
        self.offer
            .qos
            .iter()
            .flatten()
            .find(|qos| name.is_some_and(|name| qos.name.eq_ignore_ascii_case(name)))
    }

    /// The limit that the job will be given.
    fn time(&self) -> Option<TimeLimit> {
        self.options.time("time").or_else(|| {
            let ceiling = self.longest_time().map(|(most, _)| most);
            [self.partition.default_time, ceiling].into_iter().flatten().min()
        })
    }

    fn add_cost(&self, mut cost: Cost) -> Option<Cost> {
        let TimeLimit::Minutes(minutes) = self.time()? else { return None };
        let nodes = self.nodes_needed();
        let amount = |resource: Resource| {
            let whole = self
                .offer
                .nodes_of(self.partition)
                .map(|kind| fit::capacity(kind, &resource))
                .min();
            let Demand { is_exclusive, .. } = self.demand;
            let need = self.demand.need(&resource);
            let each = if is_exclusive { whole.unwrap_or(0) } else { 0 }.max(need.each);
            need.total.max(each.saturating_mul(nodes))
        };
        let hours = f64::from(minutes) / 60.0 * self.demand.array_tasks as f64;
        cost.add(
            [amount(Resource::Cores), amount(Resource::Gpus(None)), nodes],
            hours,
            self.offer.rates,
        );
        Some(cost)
    }
}
