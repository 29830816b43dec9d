//! The modules that a system offers.

use hpc_portal_shared::words::shell_word;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    #[serde(default)]
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    pub name: String,
    pub description: Option<String>,
    /// What follows `module load`, for each version. Modules that must be loaded first stand in front.
    #[serde(default)]
    pub modules: Vec<String>,
    /// The version that the bare name gives, where the site has chosen one.
    pub default: Option<String>,
}

impl Package {
    /// The package's `module load` lines, each with whether it gives the default version.
    pub fn commands(&self) -> Vec<(String, bool)> {
        let mut commands = Vec::new();

        for modules in &self.modules {
            let words: Vec<String> = modules.split_whitespace().map(shell_word).collect();
            let is_default = modules.split_whitespace().last() == self.default.as_deref();

            commands.push((format!("module load {}", words.join(" ")), is_default));
        }
        commands
    }
}
