//! One component of a job, in one partition and under one QOS.

use std::borrow::Cow;

use super::{doubted, excess, fit, names};
use crate::{
    cluster::{Association, LimitInForce, Partition, Qos, Resource},
    sbatch::Options,
    submission::{Cost, Offer, Problem, demand::Demand},
    units::TimeLimit,
};

/// A list that is longer is no real one, and would only cost time.
const MAX_NAMES: usize = 32;

pub(super) struct Placement<'a> {
    pub offer: &'a Offer,
    pub options: &'a Options,
    pub demand: Demand,
    /// Where Slurm does not show its partitions, one without limits stands in.
    pub partition: Cow<'a, Partition>,
    pub association: Option<&'a Association>,
    pub qos_name: Option<&'a str>,
    pub limits: Vec<LimitInForce>,
}

impl Offer {
    pub(super) fn placements<'a>(&'a self, options: &'a Options) -> Vec<Placement<'a>> {
        let account = options.get("account");
        let demand = Demand::of(options);
        let mut placements = Vec::new();

        for partition in self.partitions_or_stand_in(options) {
            let association = self.association(account, &partition.name);
            let mut all_qos: Vec<Option<&str>> =
                names(options, "qos").take(MAX_NAMES).map(Some).collect();
            if all_qos.is_empty() {
                all_qos.push(association.map(Association::usual_qos));
            }

            placements.extend(all_qos.into_iter().map(|qos_name| Placement {
                offer: self,
                options,
                demand: demand.clone(),
                partition: partition.clone(),
                association,
                qos_name,
                limits: self.limits(&partition.name, account, qos_name),
            }));
        }
        placements
    }

    fn partitions_or_stand_in(&self, options: &Options) -> Vec<Cow<'_, Partition>> {
        if !self.partitions.is_empty() {
            return self.candidates(options).into_iter().map(Cow::Borrowed).collect();
        }
        let name = names(options, "partition").next().unwrap_or_default().to_owned();
        vec![Cow::Owned(Partition { name, ..Partition::default() })]
    }
}

impl Placement<'_> {
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.access().into_iter().collect();
        problems.extend(self.list_with_bound_partition());
        problems.extend(self.reservation_problem());
        problems.extend(self.unknown_gres());
        problems.extend(self.unseen_nodes());
        problems.extend(self.unknown_percentages());

        let excesses = [self.misfits(), self.over_time(), self.over_limits()];
        problems.extend(excess::worst_of_each_option(excesses.into_iter().flatten()));
        problems.extend(self.under_minimums());
        problems.extend(self.maintenance_warning());
        problems
    }

    pub fn sees_partition(&self) -> bool {
        !self.offer.partitions.is_empty()
    }

    pub fn qos(&self) -> Option<&Qos> {
        self.offer.qos_named(self.qos_name?)
    }

    /// Whether the option lists several. Slurm then settles some things by one, and runs the job by another.
    pub fn names_several(&self, option: &str) -> bool {
        names(self.options, option).nth(1).is_some()
    }

    /// Whether the job's QOS has a flag. `None` when that is not known.
    pub fn qos_has(&self, flag: impl Fn(&Qos) -> bool) -> Option<bool> {
        match self.qos() {
            Some(qos) => Some(flag(qos)),
            None => (!self.offer.qos.as_ref()?.iter().any(flag)).then_some(false),
        }
    }

    /// Whether Slurm holds what the job asks for against the limits as soon as it is submitted.
    pub fn is_denied_on_limit(&self) -> bool {
        let of_partition =
            self.partition.own_qos.as_deref().and_then(|name| self.offer.qos_named(name));
        let denies = of_partition.into_iter().chain(self.qos()).any(|qos| qos.denies_on_limit);
        denies && !self.names_several("qos")
    }

    /// A user can have an association for each partition, and it may be open which one the job gets.
    pub fn is_association_certain(&self) -> bool {
        let account = self.offer.account(self.options.get("account")).unwrap_or_default();
        let mut all = self.offer.associations.iter().flatten();
        let differs_by_partition =
            all.any(|own| own.partition.is_some() && own.account.eq_ignore_ascii_case(account));

        !differs_by_partition || (self.sees_partition() && !self.names_several("partition"))
    }

    /// For an error that rests on the job's association.
    pub fn if_association_is_certain(&self, problem: Problem) -> Problem {
        if self.is_association_certain() {
            problem
        } else {
            doubted(problem, "That may be otherwise in the partition that Slurm chooses.")
        }
    }

    /// Slurm raises a job to the partition's least number of nodes, where its options leave room.
    pub fn likely_nodes(&self) -> u64 {
        self.nodes_needed().max(self.partition.min_nodes.min(self.demand.most_nodes))
    }

    /// An exclusive job gets all of a node, so at least all of the smallest.
    pub fn likely_amount(&self, resource: &Resource) -> u64 {
        let takes_all = match resource {
            Resource::Mebibytes => self.options.mebibytes("mem") == Some(0),
            Resource::Cores | Resource::Gpus(_) => {
                self.demand.is_exclusive || self.partition.shares_nodes == Some(false)
            }
            Resource::Nodes => return self.likely_nodes(),
            _ => return self.demand.need(resource).total,
        };
        let smallest = self.nodes().into_iter().map(|kind| fit::capacity(kind, resource)).min();

        let need = self.demand.need(resource);
        let each = smallest.filter(|_| takes_all).unwrap_or(0).max(need.each);
        need.total.max(each.saturating_mul(self.likely_nodes()))
    }

    pub fn add_cost(&self, mut cost: Cost) -> Option<Cost> {
        let TimeLimit::Minutes(minutes) = self.time()? else { return None };
        let hours = f64::from(minutes) / 60.0 * self.demand.array_tasks as f64;

        let resources = [Resource::Cores, Resource::Gpus(None), Resource::Nodes];
        cost.add(resources.map(|resource| self.likely_amount(&resource)), hours, self.offer.rates);
        Some(cost)
    }
}
