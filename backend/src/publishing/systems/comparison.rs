//! The facts of several systems, as the rows of one table.

use hpc_portal_shared::{
    system::{NodeGroup, Role, System},
    words,
};

use crate::{
    app::systems::Record,
    content::records::system::{facts, facts::Facts},
};

pub struct ComparisonRow {
    pub label: String,
    /// For each system, the values that it has under this label.
    pub cells: Vec<Vec<ComparedValue>>,
}

#[derive(Clone, PartialEq)]
pub struct ComparedValue {
    pub text: String,
    /// The node group that it is about, in a system that has several.
    pub group: Option<String>,
}

pub fn rows(records: &[Record]) -> Vec<ComparisonRow> {
    let mut rows: Vec<ComparisonRow> = Vec::new();

    for (column, record) in records.iter().enumerate() {
        // A row that only this system has goes after its previous one.
        let mut next_position = 0;

        for (label, value) in comparable_facts(&record.system) {
            let position = match rows.iter().position(|row| row.label == label) {
                Some(position) => position,
                None => {
                    let cells = vec![Vec::new(); records.len()];
                    rows.insert(next_position, ComparisonRow { label, cells });
                    next_position
                }
            };
            next_position = position + 1;

            let cell = &mut rows[position].cells[column];
            if !cell.contains(&value) {
                cell.push(value);
            }
        }
    }
    rows
}

fn comparable_facts(system: &System) -> Vec<(String, ComparedValue)> {
    let status = system.status.map(|status| facts::status(status).to_owned());
    let mut comparable = Vec::new();
    let mut add = |facts: Facts, group: Option<&String>| {
        let values = facts
            .into_iter()
            .map(|(label, text)| (label.to_owned(), ComparedValue { text, group: group.cloned() }));
        comparable.extend(values);
    };

    add(facts::known([("Type", system.kind.clone()), ("Status", status)]), None);
    add(facts::totals(&system.totals()), None);
    add(facts::gpu_peaks(system).into_iter().map(|peak| ("Other GPU peaks", peak)).collect(), None);

    let groups: Vec<&NodeGroup> =
        system.node_groups.iter().filter(|group| group.role == Role::Compute).collect();
    let is_mixed = groups.len() > 1;
    for group in groups {
        add(group_facts(group, is_mixed), is_mixed.then_some(&group.name));
    }

    add(system.networks.iter().map(|network| ("Networks", network.name.clone())).collect(), None);
    add(system.storage.iter().map(|tier| ("Storage", tier.mount.clone())).collect(), None);
    add(facts::software(&system.software), None);
    comparable
}

fn group_facts(group: &NodeGroup, is_mixed: bool) -> Facts {
    let count = group.nodes().filter(|_| is_mixed).map(|nodes| words::count(nodes, "node"));
    let mut comparable = facts::known([("Node groups", count)]);

    for (label, value) in facts::node(group) {
        match label {
            "Memory" => comparable.push(("Memory per node", value)),
            "GPUs" => comparable.push(("GPUs per node", value)),
            "Names" | "Cores" => {}
            _ => comparable.push((label, value)),
        }
    }
    comparable
}
