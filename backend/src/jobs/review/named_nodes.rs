//! Slips in the names that `--nodelist` and `--exclude` give.

use std::collections::HashSet;

use hpc_portal_shared::{
    cluster::Node,
    hostlist,
    sbatch::{Options, Setting},
    submission::Problem,
    words,
};

/// A list with this many names more than the system has nodes is not written out.
const MAX_EXTRA_NAMES: u64 = 1000;

/// Looks for names that no node has. They only warn, because Slurm also takes node sets, host names
/// and nodes that it hides.
pub fn check(options: &Options, nodes: &[Node]) -> Vec<Problem> {
    let settings = ["nodelist", "exclude"].into_iter().filter_map(|name| options.setting(name));
    settings.filter_map(|setting| check_setting(setting, nodes)).collect()
}

fn check_setting(setting: &Setting, nodes: &[Node]) -> Option<Problem> {
    if nodes.is_empty() {
        return None;
    }

    let count = hostlist::count(&setting.value).ok()?;
    if count > nodes.len() as u64 + MAX_EXTRA_NAMES {
        let named = words::count(count, "node");
        let message =
            format!("This names {named}, more than the system has, so Slurm may refuse the job.");
        return Some(setting.warning(message));
    }

    let node_names = nodes.iter().map(|node| node.name.as_str());
    let known: HashSet<&str> = node_names.clone().collect();
    let mut names = hostlist::expand(&setting.value, hostlist::MAX_NAMES).ok()?;
    let unknown = names.iter_mut().find(|name| !known.contains(name.as_str()))?;
    let problem =
        setting.warning(format!("No node is called {unknown}, so Slurm may refuse the job."));

    let Some(nearest) = words::nearest(unknown, node_names) else { return Some(problem) };
    nearest.clone_into(unknown);

    let is_mended = names.iter().all(|name| known.contains(name.as_str()));
    if !is_mended {
        return Some(problem);
    }

    let edit = setting.change_to(&hostlist::compress(&names));
    Some(problem.with_fix(format!("Use {nearest}"), edit))
}
