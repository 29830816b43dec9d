//! `{{castor.gpus}}` and `{{user}}`: prose that quotes a record cannot go stale.

use std::collections::BTreeMap;

use hpc_portal_shared::{names::SystemName, system::System, words};

use super::reader;
use crate::content::Site;

/// How many bytes the figures of one text may add to it.
const MAX_ADDED_BYTES: usize = 1 << 20;

/// What a name in double braces stands for.
#[derive(Clone, PartialEq)]
enum Meaning {
    Value(String),
    NotOnRecord,
    /// Braces that name no system stay as they are: other tools' templates use them too.
    Foreign,
}

/// The figures that a text quotes. What was made of the text stays right while they stay the same.
#[derive(Default)]
pub struct Quotes {
    /// The system whose figures need no prefix.
    system: Option<SystemName>,
    meanings: BTreeMap<String, Meaning>,
    /// For each name in `[text][name]` that the text does not define, where it leads.
    anchors: BTreeMap<String, Option<String>>,
    added_bytes: usize,
}

impl Quotes {
    pub(super) fn new(system: Option<&str>) -> Self {
        Self { system: system.map(SystemName::new), ..Self::default() }
    }

    /// Whether each quoted figure is the same on this site.
    pub fn are_current(&self, site: &Site) -> bool {
        let system = self.system.as_ref();
        self.meanings.iter().all(|(name, meaning)| resolve(site, system, name) == *meaning)
            && self.anchors.iter().all(|(name, url)| site.anchor_url(name) == *url)
    }

    /// The address of an anchor on any page of documentation.
    pub(super) fn find_anchor(&mut self, site: &Site, name: &str) -> Option<String> {
        self.anchors.entry(name.to_owned()).or_insert_with(|| site.anchor_url(name)).clone()
    }

    pub(super) fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();

        for (name, meaning) in &self.meanings {
            if *meaning == Meaning::NotOnRecord {
                faults.push(format!("{{{{{name}}}}} is not on record."));
            }
        }

        if self.added_bytes > MAX_ADDED_BYTES {
            let fault = "Its figures add more than 1 MiB, so the last are not filled in.";
            faults.push(fault.to_owned());
        }
        faults
    }

    /// Puts each figure that the text quotes in place of its name, and remembers it.
    pub(super) fn fill(&mut self, site: &Site, text: &str) -> String {
        let mut parts = text.split("{{");
        let mut filled = parts.next().unwrap_or_default().to_owned();

        for part in parts {
            if let Some((name, rest)) = part.split_once("}}")
                && let Some(value) = self.quote(site, name)
            {
                filled += &value;
                filled += rest;
            } else {
                filled += "{{";
                filled += part;
            }
        }
        filled
    }

    /// The text for a name in braces, or `None` if the braces stay as they are.
    fn quote(&mut self, site: &Site, name: &str) -> Option<String> {
        if self.added_bytes > MAX_ADDED_BYTES {
            return None;
        }

        let system = self.system.as_ref();
        let meaning =
            self.meanings.entry(name.to_owned()).or_insert_with(|| resolve(site, system, name));
        let value = match meaning {
            Meaning::Value(value) => value.clone(),
            Meaning::NotOnRecord => "(unknown)".to_owned(),
            Meaning::Foreign => return None,
        };

        self.added_bytes += value.len();
        Some(value)
    }
}

/// Looks up a name such as `castor.gpus`. One that has no prefix is about `default_system`.
fn resolve(site: &Site, default_system: Option<&SystemName>, name: &str) -> Meaning {
    let name = name.trim();
    let (prefix, key) = match name.split_once('.') {
        Some((prefix, key)) => (Some(prefix), key),
        None => (None, name),
    };
    if key == "user" {
        return Meaning::Value(reader::PLACEHOLDER.clone());
    }

    let slug = prefix.or(default_system.map(SystemName::as_str));
    let Some((_, system)) = slug.and_then(|slug| site.find_system(slug)) else {
        return Meaning::Foreign;
    };

    match figure(system, key) {
        Some(meaning) => meaning,
        None if prefix.is_some() => Meaning::NotOnRecord,
        None => Meaning::Foreign,
    }
}

/// One of a system's figures, or `None` if there is no figure of that name.
fn figure(system: &System, name: &str) -> Option<Meaning> {
    let value = match name {
        "name" => Some(system.name.clone()),
        "nodes" => system.totals().nodes.map(words::grouped),
        "cores" => system.totals().cores.map(words::grouped),
        "gpus" => system.totals().gpus.map(words::grouped),
        "memory_gb" => system.totals().memory_gb.map(words::figure),
        "gpu_fp64_tflops" => system.totals().gpu_fp64_tflops.map(words::figure),
        "cpu_fp64_tflops" => system.totals().cpu_fp64_tflops.map(words::figure),
        "login_host" => system.access.login_host.clone(),
        "jump_host" => system.access.jump_host.clone(),
        "core_hour" => system.rates.and_then(|rates| rates.core_hour).map(words::figure),
        "gpu_hour" => system.rates.and_then(|rates| rates.gpu_hour).map(words::figure),
        "node_hour" => system.rates.and_then(|rates| rates.node_hour).map(words::figure),
        mount => {
            let mut tiers = system.storage.iter();
            let tier = tiers.find(|tier| tier.mount.trim_start_matches('/') == mount)?;
            tier.path.as_deref().map(path_for_any_reader)
        }
    };

    Some(value.map_or(Meaning::NotOnRecord, Meaning::Value))
}

fn path_for_any_reader(path: &str) -> String {
    path.replace("{user}", &reader::PLACEHOLDER).replace("{project}", "PROJECT")
}
