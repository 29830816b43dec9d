//! A software catalogue as content: its form, and its checks.

use hpc_portal_api_types::software::Catalogue;
use hpc_portal_base::config::Limits;

use super::{
    Item,
    inputs::{Input, Kind},
};

const PACKAGE: &[Input] = &[
    Input::new("name", "Name", Kind::Text),
    Input::new("description", "Description", Kind::Text),
    Input::new("modules", "Modules", Kind::Lines)
        .hint("What follows “module load”; one version on each line"),
    Input::new("default", "Default module", Kind::Text),
];

pub const INPUTS: &[Input] = &[Input::new("packages", "Packages", Kind::List("Package", PACKAGE))
    .hint("It is quicker to import Lmod's own list.")];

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
