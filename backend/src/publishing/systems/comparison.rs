//! The facts of several systems, as the rows of one table.

use hpc_portal_shared::system::{Role, System};

use crate::{
    app::systems::Record,
    content::records::system::{facts, facts::Facts},
};

pub struct ComparisonRow {
    pub label: &'static str,
    /// For each system, the values that it has under this label.
    pub cells: Vec<Vec<String>>,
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

fn comparable_facts(system: &System) -> Facts {
    let status = system.status.map(|status| facts::status(status).to_owned());
    let mut comparable = facts::known([("Type", system.kind.clone()), ("Status", status)]);
    comparable.extend(facts::totals(&system.totals()));

    let compute_groups = system.node_groups.iter().filter(|group| group.role == Role::Compute);
    for (label, value) in compute_groups.flat_map(facts::node) {
        match label {
            "Memory" => comparable.push(("Memory per node", value)),
            "GPUs" => comparable.push(("GPUs per node", value)),
            "Names" | "Cores" => {}
            _ => comparable.push((label, value)),
        }
    }

    comparable.extend(system.networks.iter().map(|network| ("Networks", network.name.clone())));
    comparable.extend(system.storage.iter().map(|tier| ("Storage", tier.mount.clone())));
    comparable.extend(facts::software(&system.software));
    comparable
}
