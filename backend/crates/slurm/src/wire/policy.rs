//! Partitions, associations, QOS and reservations. There are few of them and their fields lie
//! deep, so they are read by path.

use hpc_portal_shared::{
    cluster::{Association, Gate, Limit, Partition, Qos, Reservation, Resource, Scope},
    timestamp::Timestamp,
};
use serde::Deserialize;
use serde_json::Value;

use super::values::{Number, Words, text};

#[derive(Default, Deserialize)]
pub struct Tree(Value);

impl Tree {
    /// The first of the paths that is there. Several are given where v0.0.38 has its own.
    pub fn at<T: Default + for<'de> Deserialize<'de>>(&self, paths: &[&str]) -> T {
        paths.iter().find_map(|path| T::deserialize(self.0.pointer(path)?).ok()).unwrap_or_default()
    }

    pub fn text(&self, paths: &[&str]) -> Option<String> {
        text(self.at(paths))
    }

    pub fn number(&self, paths: &[&str]) -> Number {
        self.at(paths)
    }

    pub fn names(&self, paths: &[&str]) -> Vec<String> {
        let list = self.at::<Words>(paths).list().join(",");
        list.split(',').filter(|name| !matches!(*name, "" | "ALL")).map(str::to_owned).collect()
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.at::<Words>(&["/flags"]).capitals().iter().any(|own| own == flag)
    }

    fn limits(
        &self,
        base: &str,
        counts: &[(&str, Scope, Resource)],
        lists: &[(&str, Scope)],
    ) -> Vec<Limit> {
        let counted = counts.iter().filter_map(|(path, scope, resource)| {
            Some(Limit {
                scope: *scope,
                resource: resource.clone(),
                most: self.number(&[&format!("{base}{path}")]).get()?,
            })
        });
        let listed = lists.iter().flat_map(|(path, scope)| {
            let entries: Vec<Tres> = self.at(&[&format!("{base}{path}")]);
            entries.into_iter().filter_map(|entry| {
                Some(Limit { scope: *scope, resource: entry.resource()?, most: entry.count.get()? })
            })
        });
        counted.chain(listed).collect()
    }

    pub fn partition(&self) -> Partition {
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
        Association {
            account: self.at(&["/account"]),
            partition: self.text(&["/partition"]),
            is_default: self.0["is_default"] == true || self.0["is_default"] == 1,
            qos: std::collections::BTreeSet::from_iter(self.names(&["/qos"])).into_iter().collect(),
            default_qos: self.text(&["/default/qos"]),
            limits: self.limits("/max", &counts, &lists),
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
        ];
        let lists = [
            ("/tres/per/node", Scope::Node),
            ("/tres/per/job", Scope::Job),
            ("/tres/minutes/per/job", Scope::JobMinutes),
            ("/tres/per/user", Scope::User),
            ("/tres/per/account", Scope::Account),
            ("/tres/total", Scope::Group),
        ];
        Qos {
            name: self.at(&["/name"]),
            overrides_partition_qos: self.has_flag("OVERRIDE_PARTITION_QOS"),
            lifts_partition_time: self.has_flag("PARTITION_TIME_LIMIT"),
            lifts_partition_nodes: self.has_flag("PARTITION_MAXIMUM_NODE")
                || self.has_flag("PARTITION_MINIMUM_NODE"),
            limits: self.limits("/limits/max", &counts, &lists),
        }
    }

    pub fn reservation(&self) -> Reservation {
        let time = |path: &str| self.number(&[path]).time().unwrap_or(Timestamp(0));
        Reservation {
            name: self.at(&["/name"]),
            start: time("/start_time"),
            end: time("/end_time"),
            hostlist: self.text(&["/node_list"]),
            is_maintenance: self.has_flag("MAINT"),
            users: self.names(&["/users"]),
            accounts: self.names(&["/accounts"]),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tres {
    pub r#type: String,
    pub name: Option<String>,
    pub count: Number,
}

impl Tres {
    fn resource(&self) -> Option<Resource> {
        match (self.r#type.as_str(), self.name.as_deref()) {
            ("cpu", _) => Some(Resource::Cores),
            ("mem", _) => Some(Resource::Mebibytes),
            ("node", _) => Some(Resource::Nodes),
            ("gres", Some("gpu")) => Some(Resource::Gpus(None)),
            ("gres", Some(name)) => {
                Some(Resource::Gpus(Some(name.strip_prefix("gpu:")?.to_owned())))
            }
            _ => None,
        }
    }
}
