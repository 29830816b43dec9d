//! `{{castor.gpus}}` and `{{user}}`: prose that quotes a record cannot go stale.

use hpc_portal_shared::{system::System, words};

use super::READER;
use crate::content::Published;

/// `None` when there is no figure of that name, and `Some(None)` when it is not on record.
fn figure(system: &System, name: &str) -> Option<Option<String>> {
    let totals = system.totals();
    Some(match name {
        "name" => Some(system.name.clone()),
        "nodes" => totals.nodes.map(words::grouped),
        "cores" => totals.cores.map(words::grouped),
        "gpus" => totals.gpus.map(words::grouped),
        "memory_gb" => totals.memory_gb.map(words::figure),
        "gpu_fp64_tflops" => totals.gpu_fp64_tflops.map(words::figure),
        "cpu_fp64_tflops" => totals.cpu_fp64_tflops.map(words::figure),
        "login_host" => system.access.login_host.clone(),
        "jump_host" => system.access.jump_host.clone(),
        "core_hour" => system.rates.and_then(|it| it.core_hour).map(words::figure),
        "gpu_hour" => system.rates.and_then(|it| it.gpu_hour).map(words::figure),
        "node_hour" => system.rates.and_then(|it| it.node_hour).map(words::figure),
        tier => system
            .storage
            .iter()
            .find(|it| it.mount.trim_start_matches('/') == tier)?
            .path
            .as_ref()
            .map(|it| it.replace("{user}", &READER).replace("{project}", "PROJECT")),
    })
}

/// Braces that name no system stay as they are: other tools' templates use them too.
pub(super) fn fill(
    site: &Published,
    own: Option<&str>,
    text: &str,
    faults: &mut Vec<String>,
) -> String {
    let mut parts = text.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let value = part.split_once("}}").and_then(|(name, rest)| {
            let value = match name
                .trim()
                .split_once('.')
                .map_or((own, name.trim()), |(system, name)| (Some(system), name))
            {
                (_, "user") => READER.clone(),
                (slug, key) => {
                    let moved =
                        site.redirects.get(&(crate::content::Kind::System, slug?.to_owned()));
                    match figure(site.systems.get(slug?).or_else(|| site.systems.get(moved?))?, key)
                    {
                        Some(Some(value)) => value,
                        None if !name.contains('.') => return None,
                        _ => {
                            faults.push(format!("{{{{{name}}}}} is not on record."));
                            "(unknown)".to_owned()
                        }
                    }
                }
            };
            Some(value + rest)
        });
        filled += &value.unwrap_or_else(|| format!("{{{{{part}"));
    }
    filled
}
