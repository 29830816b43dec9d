//! From raw output to a stored run.

use clap::Args;
use hpc_portal_formats::benchmark::{self, Outcome};
use hpc_portal_shared::{hostlist, timestamp::Timestamp};
use jiff::{civil::DateTime, tz::TimeZone};
use serde::Deserialize;
use sqlx::{AnyConnection, AnyPool};
use utoipa::IntoParams;

use super::{
    store::{self, Facts, Run, State},
    trends,
};
use crate::{
    clock::{self, DAY},
    config::Config,
    database::to_json,
    secret, text_file,
    web::AppError,
};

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

pub fn read(
    system: &str,
    raw: &[u8],
    labels: &Labels,
    config: &Config,
) -> Result<Incoming, String> {
    let given = |name: &str, value: &Option<String>| match value
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        Some(text) if text.chars().count() > 500 || text.contains(char::is_control) => {
            Err(format!("the {name} must be one line of at most 500 characters"))
        }
        text => Ok(text.map(str::to_owned)),
    };
    // A job's log may hold a stray byte, but in a spreadsheet it would be part of a name.
    let text = text_file::decode(raw).or_else(|why| {
        let lossy = String::from_utf8_lossy(raw).into_owned();
        benchmark::parse(&lossy)
            .is_ok_and(|it| it.kind != "csv")
            .then_some(lossy)
            .ok_or(why.to_string())
    })?;
    let (output, zone) = (benchmark::parse(&text)?, &config.site.zone);
    let date = given("date", &labels.date)?.map(|text| {
        clock::parse(&text, zone)
            .filter(|time| *time < clock::now().plus(DAY))
            .ok_or(format!("“{text}” is not a past date; write it as 2026-03-01"))
    });
    let (hostlist, nodes) = match given("nodes", &labels.nodes)? {
        Some(count) if count.bytes().all(|b| b.is_ascii_digit()) => (
            None,
            Some(
                count
                    .parse()
                    .ok()
                    .filter(|it| *it > 0)
                    .ok_or("the number of nodes is impossible")?,
            ),
        ),
        Some(list) => (
            Some(list.clone()),
            hostlist::count(&list).map_err(|why| format!("the nodes: {why}"))?.try_into().ok(),
        ),
        None => (
            (!output.hosts.is_empty()).then(|| hostlist::compress(&output.hosts)),
            output.node_count,
        ),
    };
    let printed_stack = text.lines().find_map(|line| {
        Some(line.strip_prefix("Software stack:")?.trim().chars().take(200).collect())
    });
    let facts = Facts {
        kind: Some(output.kind.to_owned()),
        ran_at: date.transpose()?.or_else(|| printed_date(output.date.as_deref()?, zone)),
        stack: given("stack", &labels.stack)?.or(printed_stack),
        note: given("note", &labels.note)?,
        problem: output.problem,
        series: output.series,
        hostlist,
        nodes,
        ..Facts::default()
    };
    let state = match output.outcome {
        Outcome::Complete => State::Complete,
        Outcome::Failed => State::Failed,
        Outcome::CutShort => State::CutShort,
    };
    Ok(Incoming {
        fingerprint: secret::hash(to_json(&(
            &facts,
            text.split_whitespace().collect::<Vec<&str>>(),
        ))),
        run: Run::new(system, state, facts),
        raw: raw.to_vec(),
    })
}

/// Stores all of the named texts or none. Returns each one's run, and whether it is new.
pub async fn all(
    db: &AnyPool,
    config: &Config,
    system: &str,
    texts: Vec<(String, Vec<u8>)>,
    labels: &Labels,
) -> Result<Vec<(Run, bool)>, AppError> {
    let one = |(name, raw): &(String, Vec<u8>)| {
        read(system, raw, labels, config)
            .map_err(|why| AppError::invalid(format!("Nothing was imported. {name}: {why}.")))
    };
    let incoming: Vec<Incoming> =
        tokio::task::block_in_place(|| texts.iter().map(one).collect::<Result<_, AppError>>())?;
    let (mut db, mut runs) = (db.begin().await?, Vec::new());
    for it in incoming {
        let (run, is_new) = it.store(&mut db).await?;
        if is_new {
            trends::review(&mut db, config, &run).await?;
        }
        runs.push((run, is_new));
    }
    db.commit().await?;
    Ok(runs)
}

impl Incoming {
    /// Returns the run, and whether it is new.
    pub async fn store(self, db: &mut AnyConnection) -> sqlx::Result<(Run, bool)> {
        if !self.run.insert(db, &self.fingerprint, &self.raw).await? {
            return Ok((
                store::by_fingerprint(db, &self.run.system, &self.fingerprint).await?,
                false,
            ));
        }
        Ok((self.run, true))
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
