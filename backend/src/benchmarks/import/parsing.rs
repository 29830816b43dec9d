//! Reading one file of raw output into runs.

use std::mem;

use hpc_portal_api_types::benchmarks::{RunFacts, RunState};
use hpc_portal_base::{clock, config::Config, secret, text_file};
use hpc_portal_formats::benchmark::{self, Outcome, Output};
use hpc_portal_shared::{hostlist, names::SystemName};
use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};

use super::{
    dates,
    incoming::Incoming,
    labels::{Labels, RunNodes},
};
use crate::{benchmarks::run::Run, database::to_json};

const MAX_PRINTED_STACK_CHARS: usize = 200;

/// Parses raw output. The error is a part of a sentence for the sender.
pub fn read(
    system: &SystemName,
    raw: &[u8],
    labels: &Labels,
    config: &Config,
) -> Result<Incoming, String> {
    let (text, damage) = text_file::decode_lossy(raw);
    let text = text_file::with_unix_line_ends(text);
    let parsed = benchmark::parse(&text);

    // A job's log may hold a stray byte, but in a spreadsheet it would be part of a name.
    let is_log = parsed.as_ref().is_ok_and(|output| !is_csv(output));
    if let Some(damage) = damage
        && !is_log
    {
        return Err(damage.to_string());
    }

    let mut output = parsed?;
    let earlier_outputs = mem::take(&mut output.earlier);

    let convert = |output: Output| to_run(system, output, &text, labels, &config.site.zone);
    let earlier = earlier_outputs.into_iter().map(convert).collect::<Result<_, _>>()?;
    let (run, fingerprint) = convert(output)?;

    Ok(Incoming { run, fingerprint, raw: raw.to_vec(), earlier })
}

fn is_csv(output: &Output) -> bool {
    output.kind == "csv"
}

/// Returns the run that `output` tells of, and its fingerprint. `text` is the whole file.
fn to_run(
    system: &SystemName,
    output: Output,
    text: &str,
    labels: &Labels,
    zone: &TimeZone,
) -> Result<(Run, String), String> {
    let row_date = if is_csv(&output) { output.date.clone() } else { None };

    // A moment of a chart is the same run in whichever export it comes.
    let text = if row_date.is_some() { "" } else { text };

    let given_date = row_date.or(labels.checked_date()?);
    let ran_at = match (&given_date, &output.date) {
        (Some(given), _) => Some(dates::parse_given(given, zone)?),
        (None, Some(printed)) => dates::parse_printed(printed, zone).filter(dates::is_past),
        (None, None) => None,
    };

    let nodes = labels.checked_nodes()?.unwrap_or_else(|| printed_nodes(&output));
    let mut facts = RunFacts {
        kind: Some(output.kind.to_owned()),
        ran_at,
        hostlist: nodes.hostlist,
        nodes: nodes.count,
        stack: labels.checked_stack()?.or_else(|| printed_stack(text)),
        problem: output.problem.map(|problem| format!("{problem:.1000}")),
        series: output.series,
        ..RunFacts::default()
    };

    let fingerprint = secret::hash(to_json(&(&facts, Words(text))));

    // These come after the fingerprint: another note, or a later import, makes it no other run.
    facts.note = labels.checked_note()?;
    facts.ran_at = ran_at.map(|time| time.min(clock::now()));
    facts.is_dated_by_day = given_date.is_some_and(|date| !date.contains(['T', 't', ' ']));

    let state = match output.outcome {
        Outcome::Complete => RunState::Complete,
        Outcome::Failed => RunState::Failed,
        Outcome::CutShort => RunState::CutShort,
    };
    Ok((Run::new(system, state, facts), fingerprint))
}

fn printed_nodes(output: &Output) -> RunNodes {
    let hostlist = (!output.hosts.is_empty()).then(|| hostlist::compress(&output.hosts));
    RunNodes { hostlist, count: output.node_count }
}

fn printed_stack(text: &str) -> Option<String> {
    let stack = text.lines().find_map(|line| line.strip_prefix("Software stack:"))?;
    Some(stack.trim().chars().take(MAX_PRINTED_STACK_CHARS).collect())
}

/// Serialises a text as the list of its words, without making that list.
struct Words<'a>(&'a str);

impl Serialize for Words<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.split_whitespace())
    }
}
