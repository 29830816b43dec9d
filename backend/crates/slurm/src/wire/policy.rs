//! Partitions, associations, QOS and reservations. There are few of them and their fields lie
//! deep, so they are read by path.

use std::collections::BTreeSet;

use hpc_portal_shared::{
    cluster::{Association, Factor, Gate, Limit, Partition, Qos, Reservation, Resource, Scope},
    timestamp::Timestamp,
};

use super::{
    tree::Tree,
    values::{Tres, Words},
};

impl Tree {
    /// The limits below the path `base`. Each of `counts` is the path of one number, and each of
    /// `lists` is the path of a TRES list.
    fn limits(
        &self,
        base: &str,
        counts: &[(&str, Scope, Resource)],
        lists: &[(&str, Scope)],
    ) -> Vec<Limit> {
        let mut limits = Vec::new();

        for (path, scope, resource) in counts {
            if let Some(most) = self.number(&[&format!("{base}{path}")]).get() {
                limits.push(Limit { scope: *scope, resource: resource.clone(), most });
            }
        }

        for (path, scope) in lists {
            let entries: Vec<Tres> = self.at(&[&format!("{base}{path}")]);
            limits.extend(entries.iter().filter_map(|entry| tres_limit(entry, *scope)));
        }
        limits
    }

    pub fn partition(&self) -> Partition {
        let positive = |paths: &[&str]| self.number(paths).positive().map(u64::from);

        // A partition names its own way of sharing nodes only where that differs from the cluster's.
        let select_type = self.at::<Words>(&["/select_type"]).uppercase();
        let selects = |unit: &str| select_type.iter().any(|word| word.contains(unit));
        let has_own_selection = selects("CORE") || selects("SOCKET");

        Partition {
            name: self.at(&["/name"]),
            state: self.at::<Words>(&["/partition/state", "/state"]).job_state(),
            max_time: self.number(&["/maximums/time", "/max_time_limit"]).time_limit(),
            default_time: self.number(&["/defaults/time", "/default_time_limit"]).time_limit(),
            min_nodes: self.number(&["/minimums/nodes", "/min nodes per job"]).get().unwrap_or(0),
            max_nodes: self.number(&["/maximums/nodes", "/maximum_nodes_per_job"]).get(),
            is_default: self.has_flag("DEFAULT"),
            is_hidden: self.has_flag("HIDDEN"),
            accounts: Gate {
                allowed: self.names(&["/accounts/allowed", "/allowed_accounts"]),
                denied: self.names(&["/accounts/deny", "/denied_accounts"]),
            },
            qos: Gate {
                allowed: self.names(&["/qos/allowed", "/allowed_qos"]),
                denied: self.names(&["/qos/deny", "/denied_qos"]),
            },
            own_qos: self.text(&["/qos/assigned", "/qos"]),
            alternate: self.text(&["/alternate", "/alternative"]),
            max_cores_per_node: positive(&["/maximums/cpus_per_node", "/maximum_cpus_per_node"]),
            max_memory_per_node_mib: positive(&[
                "/maximums/partition_memory_per_node",
                "/maximum_memory_per_node",
            ]),
            totals: totals(&self.at::<String>(&["/tres/configured", "/tres"])),
            counts_memory: has_own_selection.then(|| selects("MEMORY")),
            shares_nodes: self.number(&["/maximums/shares"]).get().map(|jobs| jobs > 0),
            needs_reservation: self.has_flag("REQ_RESV") || self.has_flag("RESERVATION_REQUIRED"),
            is_for_root: self.has_flag("ROOT_ONLY"),
        }
    }

    pub fn association(&self) -> Association {
        let counts = [
            ("/jobs/per/wall_clock", Scope::Job, Resource::Minutes),
            ("/jobs/active", Scope::User, Resource::RunningJobs),
            ("/jobs/total", Scope::User, Resource::SubmittedJobs),
            ("/jobs/per/count", Scope::Group, Resource::RunningJobs),
            ("/jobs/per/submitted", Scope::Group, Resource::SubmittedJobs),
        ];
        let lists = [
            ("/tres/per/node", Scope::Node),
            ("/tres/per/job", Scope::Job),
            ("/tres/minutes/per/job", Scope::JobMinutes),
            ("/tres/total", Scope::Group),
            ("/tres/group/minutes", Scope::GroupMinutes),
        ];

        let qos = BTreeSet::from_iter(self.names(&["/qos"]));

        Association {
            account: self.at(&["/account"]),
            partition: self.text(&["/partition"]),
            is_default: self.is_true("is_default"),
            qos: qos.into_iter().collect(),
            default_qos: self.text(&["/default/qos"]),
            limits: self.limits("/max", &counts, &lists),
            running_minutes: self.limits("/max", &[], &[("/tres/group/active", Scope::Group)]),
            lineage: Vec::new(),
        }
    }

    pub fn qos(&self) -> Qos {
        let counts = [
            ("/wall_clock/per/job", Scope::Job, Resource::Minutes),
            ("/jobs/active_jobs/per/user", Scope::User, Resource::RunningJobs),
            ("/jobs/active_jobs/per/account", Scope::Account, Resource::RunningJobs),
            ("/jobs/per/user", Scope::User, Resource::SubmittedJobs),
            ("/jobs/per/account", Scope::Account, Resource::SubmittedJobs),
            ("/active_jobs/count", Scope::Group, Resource::RunningJobs),
            ("/jobs/count", Scope::Group, Resource::SubmittedJobs),
            ("/wall_clock/per/qos", Scope::GroupMinutes, Resource::Minutes),
        ];
        let lists = [
            ("/tres/per/node", Scope::Node),
            ("/tres/per/job", Scope::Job),
            ("/tres/minutes/per/job", Scope::JobMinutes),
            ("/tres/per/user", Scope::User),
            ("/tres/per/account", Scope::Account),
            ("/tres/total", Scope::Group),
            ("/tres/minutes/total", Scope::GroupMinutes),
        ];
        let running = [
            ("/tres/minutes/per/user", Scope::User),
            ("/tres/minutes/per/account", Scope::Account),
            ("/tres/minutes/per/qos", Scope::Group),
        ];

        let factor = |path: &str| self.number(&[path]).real().and_then(Factor::new);
        let time_factor =
            if self.has_flag("USAGE_FACTOR_SAFE") { factor("/usage_factor") } else { None };

        Qos {
            name: self.at(&["/name"]),
            overrides_partition_qos: self.has_flag("OVERRIDE_PARTITION_QOS"),
            lifts_partition_time: self.has_flag("PARTITION_TIME_LIMIT"),
            lifts_partition_min_nodes: self.has_flag("PARTITION_MINIMUM_NODE"),
            lifts_partition_max_nodes: self.has_flag("PARTITION_MAXIMUM_NODE"),
            needs_reservation: self.has_flag("REQUIRED_RESERVATION"),
            denies_on_limit: self.has_flag("DENY_LIMIT"),
            is_relative: self.has_flag("RELATIVE"),
            has_percentages: self.has_flag("RELATIVE"),
            limit_factor: factor("/limits/factor"),
            time_factor,
            may_have_untold_limits: !self.has("/limits/max/jobs/count"),
            limits: self.limits("/limits/max", &counts, &lists),
            running_minutes: self.limits("/limits/max", &[], &running),
            minimums: self.limits("/limits/min", &[], &[("/tres/per/job", Scope::Job)]),
        }
    }

    pub fn reservation(&self) -> Reservation {
        let time = |path: &str| self.number(&[path]).time().unwrap_or(Timestamp(0));
        let loosening_flags = ["FLEX", "ANY_NODES", "REPLACE", "NO_HOLD_JOBS_AFTER_END"];

        Reservation {
            name: self.at(&["/name"]),
            start: time("/start_time"),
            end: time("/end_time"),
            hostlist: self.text(&["/node_list"]),
            is_maintenance: self.has_flag("MAINT"),
            users: self.names(&["/users"]),
            accounts: self.names(&["/accounts"]),
            groups: self.names(&["/groups"]),
            partition: self.text(&["/partition"]),
            reaches_other_nodes: loosening_flags.iter().any(|flag| self.has_flag(flag)),
            is_floating: self.has_flag("TIME_FLOAT"),
        }
    }
}

fn tres_limit(entry: &Tres, scope: Scope) -> Option<Limit> {
    let resource = resource(&entry.r#type, entry.name.as_deref())?;
    Some(Limit { scope, resource, most: entry.count.get()? })
}

/// Reads a list such as `cpu=48,mem=1.50T,gres/gpu=8`.
fn totals(list: &str) -> Vec<(Resource, u64)> {
    list.split(',').filter_map(total).collect()
}

fn total(entry: &str) -> Option<(Resource, u64)> {
    let (name, amount) = entry.rsplit_once('=')?;
    let resource = match name.split_once('/') {
        Some((kind, name)) => resource(kind, Some(name))?,
        None => resource(name, None)?,
    };

    // Memory is counted in MiB, and all else in ones.
    let units = if resource == Resource::Mebibytes { "MGTP" } else { " KMG" };
    let digits = amount.trim_end_matches(char::is_alphabetic);
    let exponent = units.find(&amount[digits.len()..])?;
    let number = digits.parse::<f64>().ok()? * 1024_f64.powi(exponent as i32);

    Some((resource, number.round() as u64))
}

fn resource(kind: &str, name: Option<&str>) -> Option<Resource> {
    match (kind, name) {
        ("cpu", _) => Some(Resource::Cores),
        ("mem", _) => Some(Resource::Mebibytes),
        ("node", _) => Some(Resource::Nodes),
        ("gres", Some("gpu")) => Some(Resource::Gpus(None)),
        ("gres", Some(name)) => Some(Resource::Gpus(Some(name.strip_prefix("gpu:")?.to_owned()))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partitions_totals_are_read_in_any_unit() {
        assert_eq!(
            totals("cpu=48,mem=1.50T,billing=48,gres/gpu:a100=1K,gres/shard=8"),
            [
                (Resource::Cores, 48),
                (Resource::Mebibytes, 1536 * 1024),
                (Resource::Gpus(Some("a100".to_owned())), 1024)
            ]
        );
    }
}
