//! `{{castor.gpus}}` and `{{user}}`: prose that quotes a record cannot go stale.

use std::collections::BTreeMap;

use hpc_portal_shared::{system::System, words};

use super::READER;
use crate::content::{Published, records::Kind};

/// How many bytes the figures of one text may add to it.
const ROOM: usize = 1 << 20;

/// `None` when there is no figure of that name, and `Some(None)` when it is not on record.
fn figure(system: &System, name: &str) -> Option<Option<String>> {
    let totals = || system.totals();
    Some(match name {
        "name" => Some(system.name.clone()),
        "nodes" => totals().nodes.map(words::grouped),
        "cores" => totals().cores.map(words::grouped),
        "gpus" => totals().gpus.map(words::grouped),
        "memory_gb" => totals().memory_gb.map(words::figure),
        "gpu_fp64_tflops" => totals().gpu_fp64_tflops.map(words::figure),
        "cpu_fp64_tflops" => totals().cpu_fp64_tflops.map(words::figure),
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

#[derive(Clone, PartialEq)]
enum Meaning {
    Value(String),
    NotOnRecord,
    /// Braces that name no system stay as they are: other tools' templates use them too.
    Foreign,
}

fn meaning(site: &Published, own: Option<&str>, name: &str) -> Meaning {
    let prefixed = name.trim().split_once('.');
    let (slug, key) = prefixed.map_or((own, name.trim()), |(slug, key)| (Some(slug), key));
    if key == "user" {
        return Meaning::Value(READER.clone());
    }

    let moved =
        |slug: &str| site.systems.get(site.redirects.get(&(Kind::System, slug.to_owned()))?);
    let Some(system) = slug.and_then(|slug| site.systems.get(slug).or_else(|| moved(slug))) else {
        return Meaning::Foreign;
    };
    match figure(system, key) {
        Some(Some(value)) => Meaning::Value(value),
        None if prefixed.is_none() => Meaning::Foreign,
        _ => Meaning::NotOnRecord,
    }
}

/// The figures that a text quotes. What was made of the text stays right while they stay the same.
#[derive(Default)]
pub struct Quotes {
    /// The system whose figures need no prefix.
    own: Option<String>,
    meanings: BTreeMap<String, Meaning>,
    added_bytes: usize,
}

impl Quotes {
    pub(super) fn on(own: Option<&str>) -> Self {
        Self { own: own.map(str::to_owned), ..Self::default() }
    }

    pub fn hold_on(&self, site: &Published) -> bool {
        self.meanings.iter().all(|(name, was)| meaning(site, self.own.as_deref(), name) == *was)
    }

    pub(super) fn faults(&self) -> Vec<String> {
        let unknown = self.meanings.iter().filter(|(_, meaning)| **meaning == Meaning::NotOnRecord);
        let mut faults: Vec<String> =
            unknown.map(|(name, _)| format!("{{{{{name}}}}} is not on record.")).collect();

        if self.added_bytes > ROOM {
            faults
                .push("Its figures add more than 1 MiB, so the last are not filled in.".to_owned());
        }
        faults
    }

    pub(super) fn fill(&mut self, site: &Published, text: &str) -> String {
        let mut parts = text.split("{{");
        let mut filled = parts.next().unwrap_or_default().to_owned();

        for part in parts {
            let quoted = part.split_once("}}");
            match quoted.and_then(|(name, rest)| Some((self.value(site, name)?, rest))) {
                Some((value, rest)) => filled.extend([value.as_str(), rest]),
                None => filled.extend(["{{", part]),
            }
        }
        filled
    }

    fn value(&mut self, site: &Published, name: &str) -> Option<String> {
        if self.added_bytes > ROOM {
            return None;
        }

        let own = self.own.as_deref();
        let known = self.meanings.entry(name.to_owned());
        let value = match known.or_insert_with(|| meaning(site, own, name)) {
            Meaning::Value(value) => value.clone(),
            Meaning::NotOnRecord => "(unknown)".to_owned(),
            Meaning::Foreign => return None,
        };
        self.added_bytes += value.len();
        Some(value)
    }
}
