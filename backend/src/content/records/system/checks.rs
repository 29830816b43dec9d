//! A system's record as an item of content, and the checks that it must pass to be saved.

use hpc_portal_base::{config::Limits, host_key::HostKey, slugs::is_slug};
use hpc_portal_shared::{hostlist, system::System, words};

use crate::content::records::Item;

impl Item for System {
    fn title(&self) -> &str {
        &self.name
    }

    fn validate(&self, limits: &Limits) -> Result<(), String> {
        let max_names_per_list = u64::from(limits.hostlist_names.get());

        if self.parent.as_deref().is_some_and(|parent| !is_slug(parent)) {
            return Err("parent: write the address of a system, such as alps".to_owned());
        }

        check_host_keys(self)?;
        // This comes first, because the record's own check writes out the names of all groups.
        check_total_names(self, max_names_per_list)?;
        System::validate(self, max_names_per_list)
    }

    fn prose(&self) -> Vec<&str> {
        let fields = [&self.description, &self.access.rules, &self.access.apply, &self.credit];
        let sections = self.sections.iter().map(|section| &section.body);

        fields.into_iter().flatten().chain(sections).map(String::as_str).collect()
    }
}

fn check_host_keys(system: &System) -> Result<(), String> {
    for (index, line) in system.access.host_keys.iter().enumerate() {
        if HostKey::read(line).is_none() {
            return Err(format!(
                "access.host_keys[{index}]: write a public key as ssh-keyscan prints it"
            ));
        }
    }
    Ok(())
}

fn check_total_names(system: &System, max_names_per_list: u64) -> Result<(), String> {
    let lists = system.node_groups.iter().filter_map(|group| group.hostlist.as_deref());
    let counts = lists.filter_map(|list| hostlist::count_within(list, max_names_per_list).ok());
    let total: u64 = counts.sum();

    let max_total = max_names_per_list.max(hostlist::MAX_NAMES);
    if total > max_total {
        let limit = words::grouped(max_total);
        return Err(format!("node_groups: their hostlists hold more than {limit} names in all"));
    }
    Ok(())
}
