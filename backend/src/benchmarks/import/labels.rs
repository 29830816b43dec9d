//! What the sender of a benchmark's output says about it.

use clap::Args;
use hpc_portal_shared::hostlist;
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;

use super::dates;
use crate::failure::Failure;

const MAX_LABEL_CHARS: usize = 500;

/// What the output may not say.
#[derive(Args, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Labels {
    /// The software stack, such as "Open MPI 5.0.7"
    #[arg(long)]
    pub stack: Option<String>,
    /// A hostlist, or how many nodes
    #[arg(long)]
    pub nodes: Option<String>,
    /// When it ran, such as 2026-03-01 or 2026-03-01T14:30
    #[arg(long)]
    pub date: Option<String>,
    #[arg(long)]
    pub note: Option<String>,
}

/// The nodes of a run, as far as they are known.
pub(super) struct RunNodes {
    pub hostlist: Option<String>,
    pub count: Option<u32>,
}

impl Labels {
    /// Checks all labels before any output is read, so that a refusal can name the field at fault.
    pub(super) fn check(&self, zone: &TimeZone) -> Result<(), Failure> {
        let refusal = |field: &'static str| {
            move |why: String| Failure::invalid(format!("Nothing was imported: {why}.")).at(field)
        };

        self.checked_stack().map_err(refusal("stack"))?;
        self.checked_note().map_err(refusal("note"))?;
        self.checked_nodes().map_err(refusal("nodes"))?;
        if let Some(date) = self.checked_date().map_err(refusal("date"))? {
            dates::parse_given(&date, zone).map_err(refusal("date"))?;
        }
        Ok(())
    }

    pub(super) fn checked_stack(&self) -> Result<Option<String>, String> {
        one_line("stack", self.stack.as_deref())
    }

    pub(super) fn checked_note(&self) -> Result<Option<String>, String> {
        one_line("note", self.note.as_deref())
    }

    pub(super) fn checked_date(&self) -> Result<Option<String>, String> {
        one_line("date", self.date.as_deref())
    }

    pub(super) fn checked_nodes(&self) -> Result<Option<RunNodes>, String> {
        let Some(text) = one_line("nodes", self.nodes.as_deref())? else { return Ok(None) };

        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            let count = text.parse().ok().filter(|count| *count > 0);
            let count = count.ok_or("the number of nodes is impossible")?;
            return Ok(Some(RunNodes { hostlist: None, count: Some(count) }));
        }

        let count = hostlist::count(&text).map_err(|why| format!("the nodes: {why}"))?;
        Ok(Some(RunNodes { hostlist: Some(text), count: count.try_into().ok() }))
    }
}

/// Trims a label. One that is empty counts as not given.
fn one_line(name: &str, value: Option<&str>) -> Result<Option<String>, String> {
    let text = value.unwrap_or_default().trim();
    if text.is_empty() {
        return Ok(None);
    }

    if text.chars().count() > MAX_LABEL_CHARS || text.contains(char::is_control) {
        return Err(format!("the {name} must be one line of at most {MAX_LABEL_CHARS} characters"));
    }
    Ok(Some(text.to_owned()))
}
