//! A quota in words: its figures, its warning and its trend.

use hpc_portal_api_types::storage::{QuotaStanding, QuotaState};
use hpc_portal_base::clock::DAY;
use hpc_portal_formats::quota::Allowance;
use hpc_portal_shared::words;

/// How far back a trend looks.
const TREND_SECONDS: i64 = 30 * DAY;

/// One of the two things that a quota limits: space, or the number of files.
pub struct Measure<'a> {
    pub label: &'static str,
    pub allowance: &'a Allowance,
    /// Writes an amount in the measure's unit.
    format: fn(u64) -> String,
}

impl Measure<'_> {
    pub fn state(&self) -> QuotaState {
        QuotaState::from_allowance(self.allowance)
    }

    /// The limit that is reached first.
    pub fn first_limit(&self) -> Option<u64> {
        self.allowance.soft.or(self.allowance.hard)
    }

    pub fn amount_text(&self, amount: &u64) -> String {
        (self.format)(*amount)
    }
}

pub fn measures(standing: &QuotaStanding) -> [Measure<'_>; 2] {
    [
        Measure { label: "Space", allowance: &standing.quota.bytes, format: words::bytes },
        Measure { label: "File count", allowance: &standing.quota.files, format: words::grouped },
    ]
}

/// The warning for a quota that stops writes, or soon will.
pub fn warning(standing: &QuotaStanding) -> Option<String> {
    if standing.state > QuotaState::Over {
        return None;
    }

    let worst = measures(standing).into_iter().min_by_key(Measure::state)?;
    let allowance = worst.allowance;

    let whose = match &standing.project {
        Some(project) => format!("Project {project}'s"),
        None => "Your".to_owned(),
    };
    let subject = format!("{whose} {} on {}", worst.label.to_lowercase(), standing.place);

    let reached_hard_limit = allowance.hard.filter(|hard| allowance.used >= Some(*hard));
    let limit = worst.amount_text(&reached_hard_limit.or(allowance.soft).unwrap_or(0));
    let used = worst.amount_text(&allowance.used.unwrap_or(0));

    let warning = match (standing.state, &allowance.grace) {
        (QuotaState::Full, _) => format!(
            "{subject} is full: {used} of {limit}. Writing there fails until some is freed."
        ),
        (_, Some(grace)) => format!(
            "{subject} is over its soft limit: {used} of {limit}. \
             When last measured, {grace} of grace was left."
        ),
        (_, None) => format!("{subject} is over its soft limit: {used} of {limit}."),
    };
    Some(warning)
}

/// How the usage has changed lately. `None` until there are figures of two days.
pub fn trend(standing: &QuotaStanding) -> Option<String> {
    let last = standing.history.last()?;
    let start = last.day.plus(-TREND_SECONDS);
    let first = standing.history.iter().find(|usage| usage.day >= start)?;
    if first.day >= last.day {
        return None;
    }

    let bytes = signed_change(first.bytes, last.bytes, words::bytes);
    let files = signed_change(first.files, last.files, words::grouped);
    let days = words::count(last.day.seconds_since(first.day) / DAY as u64, "day");

    Some(format!("{bytes} and {files} files in {days}"))
}

fn signed_change(from: u64, to: u64, format: fn(u64) -> String) -> String {
    let sign = if to < from { "−" } else { "+" };
    format!("{sign}{}", format(from.abs_diff(to)))
}
