//! The modules that each system offers.

pub mod api;
pub mod lmod;
mod pages;

use hpc_portal_shared::words::shell_word;
pub use pages::{router, view};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    config::Limits,
    content::Item,
    web::record_form::{Input, Kind},
};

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

pub const INPUTS: &[Input] = &[Input::new(
    "packages",
    "Packages",
    Kind::List(
        "Package",
        &[
            Input::new("name", "Name", Kind::Text),
            Input::new("description", "Description", Kind::Text),
            Input::new("modules", "Modules", Kind::Lines)
                .hint("What follows “module load”; one version on each line"),
            Input::new("default", "Default module", Kind::Text),
        ],
    ),
)
.hint("It is quicker to import Lmod's own list.")];

impl Package {
    /// Each `module load` line, and whether it gives the default.
    pub fn commands(&self) -> Vec<(String, bool)> {
        let command = |modules: &String| {
            let words: Vec<String> = modules.split_whitespace().map(shell_word).collect();
            (
                format!("module load {}", words.join(" ")),
                modules.split_whitespace().last() == self.default.as_deref(),
            )
        };
        self.modules.iter().map(command).collect()
    }
}

impl Item for Catalogue {
    fn title(&self) -> &str {
        "Software"
    }

    fn validate(&self, _: &Limits) -> Result<(), String> {
        match self.packages.iter().position(|package| package.modules.is_empty()) {
            Some(index) => Err(format!("packages[{index}].modules: list at least one")),
            None => Ok(()),
        }
    }
}
