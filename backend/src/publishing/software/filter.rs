//! Finding packages in the published catalogues.

use hpc_portal_api_types::software::Package;
use hpc_portal_shared::names::SystemName;
use serde::Deserialize;

use crate::content::{Published, records::Kind};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PackageFilter {
    /// The system to look on. If it is empty, all systems count.
    pub system: SystemName,
    /// The text to find in a package's name, modules or description.
    pub q: String,
}

impl PackageFilter {
    /// Changes the filter's system to its new address, if its catalogue has moved.
    pub fn follow_move(&mut self, site: &Published) {
        if !site.software.contains_key(self.system.as_str())
            && let Some(new) = site.redirects.get(&(Kind::Software, self.system.to_string()))
            && site.software.contains_key(new)
        {
            self.system = SystemName::new(new);
        }
    }

    /// The packages that pass, each with its system's slug. Those whose name matches come first.
    pub fn find<'a>(&self, site: &'a Published) -> Vec<(&'a str, &'a Package)> {
        let wanted = self.q.trim().to_lowercase();
        let mut packages = Vec::new();

        for (slug, catalogue) in &site.software {
            if !self.system.is_empty() && self.system != *slug {
                continue;
            }

            let matching = catalogue.packages.iter().filter(|package| mentions(package, &wanted));
            packages.extend(matching.map(|package| (slug.as_str(), package)));
        }

        packages.sort_by_cached_key(|(_, package)| {
            let name = package.name.to_lowercase();
            (name != wanted, !name.contains(&wanted), name)
        });
        packages
    }
}

fn mentions(package: &Package, lowercase_text: &str) -> bool {
    let mut texts = package.modules.iter().chain([&package.name]).chain(&package.description);
    texts.any(|text| text.to_lowercase().contains(lowercase_text))
}
