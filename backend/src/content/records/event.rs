//! An event as content: its form, and its checks.

use hpc_portal_api_types::calendar::{Event, KINDS};
use hpc_portal_base::{config::Limits, slugs};
use hpc_portal_shared::hostlist;

use super::{
    Item,
    inputs::{Input, Kind},
    require_title,
};

pub const INPUTS: &[Input] = &[
    Input::new("title", "Title", Kind::Text),
    Input::new("kind", "Kind", Kind::Choice(KINDS)),
    Input::new("start", "Start", Kind::Moment),
    Input::new("end", "End", Kind::Moment),
    Input::new("systems", "Systems", Kind::Systems).hint("None means all"),
    Input::new("hostlist", "Nodes", Kind::Text).hint("If it takes only some"),
    Input::new("reservation", "Slurm reservation", Kind::Text)
        .hint("The entry then follows its times and nodes"),
    Input::new("location", "Place", Kind::Text),
    Input::new("body", "Text", Kind::Markdown(8)).hint("Markdown"),
];

impl Item for Event {
    fn title(&self) -> &str {
        &self.title
    }

    fn validate(&self, limits: &Limits) -> Result<(), String> {
        require_title(&self.title)?;

        if self.end <= self.start {
            return Err("end: it must come after the start".to_owned());
        }
        if !self.systems.iter().all(|system| slugs::is_slug(system)) {
            return Err(format!("systems: {}", slugs::SLUG_RULE));
        }

        let nodes = self.hostlist.as_deref().unwrap_or_default();
        let max_names = limits.hostlist_names.get().into();
        hostlist::expand(nodes, max_names).map_err(|error| format!("hostlist: {error}"))?;
        Ok(())
    }

    fn prose(&self) -> Vec<&str> {
        vec![&self.body]
    }
}
