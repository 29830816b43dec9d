//! One component of a job, in one partition and under one QOS.

use std::borrow::Cow;

use super::{downgrade, excess, fit, listed_names};
use crate::{
    cluster::{Association, LimitInForce, Partition, Qos, Resource},
    sbatch::Options,
    submission::{Cost, Offer, Problem, demand::Demand},
    units::TimeLimit,
};

/// A list of QOS that is longer is no real one, and would only cost time.
const MAX_QOS_NAMES: usize = 32;

pub(super) struct Placement<'a> {
    pub offer: &'a Offer,
    pub options: &'a Options,
    pub demand: Demand,
    /// The partition. Where Slurm does not show its partitions, one without limits stands in.
    pub partition: Cow<'a, Partition>,
    pub association: Option<&'a Association>,
    pub qos_name: Option<&'a str>,
    pub limits: Vec<LimitInForce>,
}

impl Offer {
    pub(super) fn placements<'a>(&'a self, options: &'a Options) -> Vec<Placement<'a>> {
        let account = options.get("account");
        let demand = Demand::new(options);
        let mut placements = Vec::new();

        for partition in self.partitions_or_stand_in(options) {
            let association = self.association(account, &partition.name);
            let mut qos_names: Vec<Option<&str>> =
                listed_names(options, "qos").take(MAX_QOS_NAMES).map(Some).collect();
            if qos_names.is_empty() {
                qos_names.push(association.map(Association::usual_qos));
            }

            placements.extend(qos_names.into_iter().map(|qos_name| Placement {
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

        let name = listed_names(options, "partition").next().unwrap_or_default().to_owned();
        vec![Cow::Owned(Partition { name, ..Partition::default() })]
    }
}

impl Placement<'_> {
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.access_problem().into_iter().collect();
        problems.extend(self.partition_list_warning());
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

    /// Whether the option lists several names. Slurm then settles some things by one, and runs the
    /// job by another.
    pub fn names_several(&self, option: &str) -> bool {
        listed_names(self.options, option).nth(1).is_some()
    }

    /// Whether the job's QOS has a flag. `None` when that is not known.
    pub fn qos_has(&self, flag: impl Fn(&Qos) -> bool) -> Option<bool> {
        if let Some(qos) = self.qos() {
            return Some(flag(qos));
        }

        // Whichever QOS the job gets, it lacks a flag that none has.
        let all_qos = self.offer.qos.as_ref()?;
        if all_qos.iter().any(flag) { None } else { Some(false) }
    }

    /// Whether Slurm holds what the job asks for against the limits as soon as it is submitted.
    pub fn is_denied_on_limit(&self) -> bool {
        let partition_qos =
            self.partition.own_qos.as_deref().and_then(|name| self.offer.qos_named(name));
        let denies = partition_qos.into_iter().chain(self.qos()).any(|qos| qos.denies_on_limit);
        denies && !self.names_several("qos")
    }

    /// Whether it is known which association the job gets. A user can have one for each partition.
    pub fn is_association_certain(&self) -> bool {
        let account = self.offer.account(self.options.get("account")).unwrap_or_default();
        let mut associations = self.offer.associations.iter().flatten();
        let differs_by_partition = associations.any(|association| {
            association.partition.is_some() && association.account.eq_ignore_ascii_case(account)
        });

        !differs_by_partition || (self.sees_partition() && !self.names_several("partition"))
    }

    /// Makes an error that rests on the job's association a warning, if that association is not
    /// known.
    pub fn downgrade_if_association_is_uncertain(&self, problem: Problem) -> Problem {
        if self.is_association_certain() {
            problem
        } else {
            downgrade(problem, "That may be otherwise in the partition that Slurm chooses.")
        }
    }

    /// The nodes that the job will probably get. Slurm raises a job to the partition's least number
    /// of nodes, where its options leave room.
    pub fn likely_nodes(&self) -> u64 {
        let raised = self.partition.min_nodes.min(self.demand.max_nodes);
        self.nodes_needed().max(raised)
    }

    /// How much of the resource the job will probably get. An exclusive job gets all of a node, so
    /// at least all of the smallest.
    pub fn likely_amount(&self, resource: &Resource) -> u64 {
        let takes_all = match resource {
            Resource::Mebibytes => self.options.mebibytes("mem") == Some(0),
            Resource::Cores | Resource::Gpus(_) => {
                self.demand.is_exclusive || self.partition.shares_nodes == Some(false)
            }
            Resource::Nodes => return self.likely_nodes(),
            _ => return self.demand.need(resource).total,
        };

        let need = self.demand.need(resource);
        let mut per_node = need.per_node;
        if takes_all {
            let capacities = self.nodes().into_iter().map(|kind| fit::capacity(kind, resource));
            per_node = per_node.max(capacities.min().unwrap_or(0));
        }
        need.total.max(per_node.saturating_mul(self.likely_nodes()))
    }

    pub fn add_cost(&self, mut cost: Cost) -> Option<Cost> {
        let TimeLimit::Minutes(minutes) = self.time()? else { return None };
        let hours = f64::from(minutes) / 60.0 * self.demand.array_tasks as f64;

        let resources = [Resource::Cores, Resource::Gpus(None), Resource::Nodes];
        let amounts = resources.map(|resource| self.likely_amount(&resource) as f64);

        let own_rates =
            self.offer.partition_rates.iter().find(|(name, _)| *name == self.partition.name);
        let rates = own_rates.map(|(_, rates)| *rates).or(self.offer.rates);
        let price = rates.map(|rates| {
            rates.hourly_price(amounts, self.likely_amount(&Resource::Mebibytes)) * hours
        });

        cost.add_priced(amounts.map(|amount| amount * hours), price);
        Some(cost)
    }
}
