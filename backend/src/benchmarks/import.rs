//! From raw output to a stored run.

use std::collections::BTreeSet;

use clap::Args;
use hpc_portal_base::{clock, clock::DAY, config::Config, secret, text_file, workers};
use hpc_portal_formats::{
    benchmark,
    benchmark::{Outcome, Output},
};
use hpc_portal_shared::{hostlist, timestamp::Timestamp, words};
use jiff::{civil::DateTime, tz::TimeZone};
use serde::{Deserialize, Serialize, Serializer};
use sqlx::{AnyConnection, AnyPool};
use utoipa::IntoParams;

use super::{
    store,
    store::{Facts, Run, State},
    trends,
};
use crate::{audit::Actor, database::to_json, failure::Failure};

/// For all the files of one import.
const MAX_RUNS: usize = 2500;
const MAX_VALUES: usize = 200_000;
const SHARED_OUTPUT: &[u8] =
    b"This run is one of several in a CSV file, which is kept with the last of them.\n";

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

pub struct Incoming {
    pub run: Run,
    /// The same output under the same labels is one run, however it was saved.
    fingerprint: String,
    raw: Vec<u8>,
    /// The other runs of a CSV file with figures over time, each with its fingerprint.
    earlier: Vec<(Run, String)>,
}

/// As C's `ctime` and ReFrame write it.
fn printed_date(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = text.split_whitespace().collect::<Vec<&str>>().join(" ");
    let with_offset = ["%Y%m%dT%H%M%S%z", "%Y-%m-%dT%H:%M:%S%z"]
        .iter()
        .find_map(|form| jiff::Timestamp::strptime(form, &text).ok());
    let local =
        || clock::parse(&DateTime::strptime("%a %b %d %H:%M:%S %Y", &text).ok()?.to_string(), zone);
    with_offset.map(|it| Timestamp(it.as_second())).or_else(local)
}

fn given(name: &str, value: Option<&str>) -> Result<Option<String>, String> {
    match value.map(str::trim).filter(|text| !text.is_empty()) {
        Some(text) if text.chars().count() > 500 || text.contains(char::is_control) => {
            Err(format!("the {name} must be one line of at most 500 characters"))
        }
        text => Ok(text.map(str::to_owned)),
    }
}

/// With room for another time zone. A run that lies ahead is then dated now, or it would stay the
/// latest and hide every later one's verdict.
fn is_past(time: &Timestamp) -> bool {
    *time < clock::now().plus(DAY)
}

fn past_date(text: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    let time = clock::parse(text, zone).filter(is_past);
    time.ok_or_else(|| format!("“{text}” is not a past date; write it as 2026-03-01"))
}

impl Labels {
    /// Before any output is read, and with the field that is at fault.
    fn check(&self, zone: &TimeZone) -> Result<(), Failure> {
        let refusal = |field: &'static str| {
            move |why: String| Failure::invalid(format!("Nothing was imported: {why}.")).at(field)
        };

        given("stack", self.stack.as_deref()).map_err(refusal("stack"))?;
        given("note", self.note.as_deref()).map_err(refusal("note"))?;
        nodes_of(&Output::default(), self).map_err(refusal("nodes"))?;
        if let Some(date) = given("date", self.date.as_deref()).map_err(refusal("date"))? {
            past_date(&date, zone).map_err(refusal("date"))?;
        }
        Ok(())
    }
}

/// A hostlist, and how many nodes there are.
fn nodes_of(output: &Output, labels: &Labels) -> Result<(Option<String>, Option<u32>), String> {
    Ok(match given("nodes", labels.nodes.as_deref())? {
        Some(count) if count.bytes().all(|b| b.is_ascii_digit()) => {
            let count = count.parse().ok().filter(|count| *count > 0);
            (None, Some(count.ok_or("the number of nodes is impossible")?))
        }
        Some(list) => {
            let count = hostlist::count(&list).map_err(|why| format!("the nodes: {why}"))?;
            (Some(list), count.try_into().ok())
        }
        None => (
            (!output.hosts.is_empty()).then(|| hostlist::compress(&output.hosts)),
            output.node_count,
        ),
    })
}

/// Returns the run, and its fingerprint.
fn run_of(
    system: &str,
    output: Output,
    text: &str,
    labels: &Labels,
    zone: &TimeZone,
) -> Result<(Run, String), String> {
    let row_date = output.date.clone().filter(|_| output.kind == "csv");
    let is_a_moment = row_date.is_some();
    let date = row_date.or(given("date", labels.date.as_deref())?);
    let ran_at = match &date {
        Some(date) => Some(past_date(date, zone)?),
        None => output.date.as_deref().and_then(|date| printed_date(date, zone)).filter(is_past),
    };

    // A moment of a chart is the same run in whichever export it comes.
    let text = if is_a_moment { "" } else { text };
    let printed_stack = text.lines().find_map(|line| {
        Some(line.strip_prefix("Software stack:")?.trim().chars().take(200).collect())
    });
    let (hostlist, nodes) = nodes_of(&output, labels)?;
    let mut facts = Facts {
        kind: Some(output.kind.to_owned()),
        ran_at,
        stack: given("stack", labels.stack.as_deref())?.or(printed_stack),
        problem: output.problem.map(|problem| format!("{problem:.1000}")),
        series: output.series,
        hostlist,
        nodes,
        ..Facts::default()
    };

    let fingerprint = secret::hash(to_json(&(&facts, Words(text))));

    // These come after the fingerprint: another note, or a later import, makes it no other run.
    facts.note = given("note", labels.note.as_deref())?;
    facts.ran_at = ran_at.map(|time| time.min(clock::now()));
    facts.is_dated_by_day = date.is_some_and(|date| !date.contains(['T', 't', ' ']));

    let state = match output.outcome {
        Outcome::Complete => State::Complete,
        Outcome::Failed => State::Failed,
        Outcome::CutShort => State::CutShort,
    };
    Ok((Run::new(system, state, facts), fingerprint))
}

/// A text as the list of its words, without making that list.
struct Words<'a>(&'a str);

impl Serialize for Words<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.split_whitespace())
    }
}

pub fn read(
    system: &str,
    raw: &[u8],
    labels: &Labels,
    config: &Config,
) -> Result<Incoming, String> {
    let (text, damage) = text_file::decode_lossy(raw);
    let text = text_file::with_unix_line_ends(text);
    let parsed = benchmark::parse(&text);

    // A job's log may hold a stray byte, but in a spreadsheet it would be part of a name.
    let is_log = parsed.as_ref().is_ok_and(|output| output.kind != "csv");
    if let Some(damage) = damage
        && !is_log
    {
        return Err(damage.to_string());
    }
    let mut output = parsed?;

    let convert = |output: Output| run_of(system, output, &text, labels, &config.site.zone);
    let earlier =
        std::mem::take(&mut output.earlier).into_iter().map(convert).collect::<Result<_, _>>()?;
    let (run, fingerprint) = convert(output)?;
    Ok(Incoming { run, fingerprint, raw: raw.to_vec(), earlier })
}

fn read_all(
    config: &Config,
    system: &str,
    texts: Vec<(String, Vec<u8>)>,
    labels: &Labels,
) -> Result<Vec<Incoming>, Failure> {
    let mut all = Vec::new();
    let mut runs = 0;
    let mut values = 0;

    for (name, raw) in texts {
        let incoming = read(system, &raw, labels, config).map_err(|why| {
            Failure::invalid(format!("Nothing was imported. {name}: {why}.")).at("text")
        })?;

        let series = incoming.runs().flat_map(|run| &run.facts.series);
        values += series.map(|series| series.points.len()).sum::<usize>();
        runs += incoming.runs().count();
        if runs > MAX_RUNS || values > MAX_VALUES {
            return Err(Failure::invalid(format!(
                "Nothing was imported. One import can have {} and {}. Import the files in parts.",
                words::count(MAX_RUNS as u64, "run"),
                words::count(MAX_VALUES as u64, "value")
            )));
        }
        all.push(incoming);
    }
    Ok(all)
}

/// Stores all of the named texts or none. Returns each one's run, and whether it is new.
pub async fn all(
    db: &AnyPool,
    config: &Config,
    actor: Actor<'_>,
    system: &str,
    texts: Vec<(String, Vec<u8>)>,
    labels: &Labels,
) -> Result<Vec<(Run, bool)>, Failure> {
    labels.check(&config.site.zone)?;
    let all = workers::run(|| read_all(config, system, texts, labels)).await?;
    // Those that were stored before keep their old ids, so only new runs have these.
    let ids: BTreeSet<String> =
        all.iter().flat_map(Incoming::runs).map(|run| run.id.clone()).collect();

    let mut db = db.begin().await?;
    let mut runs = Vec::new();
    for incoming in all {
        let (run, is_new) = incoming.store(&mut db).await?;
        if is_new {
            let detail = format!("{}, {}", run.name(), run.state.label().to_lowercase());
            actor.did(&mut *db, "imported the benchmark run", &run.subject(), &detail).await?;
        }
        runs.push((run, is_new));
    }

    trends::review(&mut db, config, system, &ids).await?;
    db.commit().await?;
    Ok(runs)
}

impl Incoming {
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.earlier.iter().map(|(run, _)| run).chain([&self.run])
    }

    /// Release 0.1.0 counted the note in a fingerprint, so such a run is found by its output.
    async fn twin_with_note(&self, db: &mut AnyConnection) -> sqlx::Result<Option<Run>> {
        let facts = &self.run.facts;
        if facts.note.is_none() {
            return Ok(None);
        }

        let query = sqlx::query_scalar(
            "SELECT fingerprint FROM benchmark_runs WHERE system = $1 AND raw = $2",
        );
        let alike: Vec<String> =
            query.bind(&self.run.system).bind(self.raw.clone()).fetch_all(&mut *db).await?;
        for fingerprint in alike {
            let run = store::by_fingerprint(db, &self.run.system, &fingerprint).await?;
            let is_same = run.facts.ran_at == facts.ran_at
                && run.facts.stack == facts.stack
                && run.facts.hostlist == facts.hostlist
                && run.facts.nodes == facts.nodes;
            if is_same {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// Returns the run, and whether anything is new.
    pub async fn store(self, db: &mut AnyConnection) -> sqlx::Result<(Run, bool)> {
        let mut is_new = false;
        for (run, fingerprint) in &self.earlier {
            is_new |= run.insert(db, fingerprint, SHARED_OUTPUT).await?;
        }

        if let Some(twin) = self.twin_with_note(db).await? {
            return Ok((twin, is_new));
        }
        if self.run.insert(db, &self.fingerprint, &self.raw).await? {
            return Ok((self.run, true));
        }
        Ok((store::by_fingerprint(db, &self.run.system, &self.fingerprint).await?, is_new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_tools_print_them() {
        for text in ["Wed Sep  6 09:18:52 2017", "2017-09-06T11:18:52+0200", "20170906T091852+0000"]
        {
            assert_eq!(
                printed_date(text, &TimeZone::UTC).unwrap().rfc3339(),
                "2017-09-06T09:18:52Z"
            );
        }
    }
}
