//! The verdict on the latest value of each measure.

use std::collections::BTreeMap;

use hpc_portal_api_types::benchmarks::{Measure, Trend, Verdict};
use hpc_portal_shared::words;

use super::{
    measures::{self, Histories, History},
    regression::{self, Judgement, MIN_EARLIER_RUNS},
    run::Run,
};

/// The trend of each measure, worst first. The runs come oldest first.
pub(super) fn latest<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<Trend> {
    let histories = measures::histories(runs);
    let best_known = BestKnown::new(&histories);

    let mut trends: Vec<Trend> = histories
        .iter()
        .filter_map(|(measure, history)| trend(measure, history, &best_known))
        .collect();
    trends.sort_by_key(|trend| trend.verdict);
    trends
}

/// The verdicts on one run, from the runs that came before it.
pub(super) fn of_run(runs: &[Run], run: &Run) -> Vec<Trend> {
    let position = runs.iter().position(|other| other.id == run.id);
    let (earlier, later) = runs.split_at(position.unwrap_or(0));

    let mut trends = latest(earlier.iter().chain([run]));
    trends.retain(|trend| trend.run == run.id);

    let later_baselines =
        measures::histories(later.iter().filter(|other| other.is_baseline() && other.id != run.id));
    for trend in trends.iter_mut().filter(|trend| trend.verdict == Verdict::Unjudged) {
        if position.is_none() {
            trend.reason = Some("It is older than the runs that are compared.".to_owned());
        } else if !trend.has_baseline && later_baselines.contains_key(&trend.measure) {
            let reason = "It is dated before the baseline, to which only later runs are held.";
            trend.reason = Some(reason.to_owned());
        }
    }
    trends
}

/// Among related measures, the one with the newest baseline, or else with the most runs.
struct BestKnown<'a> {
    /// The best known of the measures that differ only in their stack.
    by_conditions: BTreeMap<Measure, &'a History<'a>>,
    /// The best known of each test's measures.
    by_title: BTreeMap<&'a str, (&'a Measure, &'a History<'a>)>,
}

impl<'a> BestKnown<'a> {
    fn new(histories: &'a Histories<'a>) -> Self {
        let mut ranked: Vec<(&Measure, &History)> = histories.iter().collect();
        ranked.sort_by_cached_key(|(_, history)| (history.generation(), history.values.len()));

        // In both maps, the last of each key stays.
        let mut by_conditions = BTreeMap::new();
        let mut by_title = BTreeMap::new();
        for (measure, history) in ranked {
            by_conditions.insert(without_stack(measure), history);
            by_title.insert(measure.title.as_str(), (measure, history));
        }
        Self { by_conditions, by_title }
    }
}

fn without_stack(measure: &Measure) -> Measure {
    Measure { stack: None, ..measure.clone() }
}

fn trend(measure: &Measure, history: &History, best_known: &BestKnown) -> Option<Trend> {
    let (run, latest) = *history.values.last()?;

    // A new stack is held to what the system was accepted with.
    let frozen = if history.has_baseline() {
        history.baseline()
    } else {
        best_known.by_conditions.get(&without_stack(measure))?.baseline()
    };
    let baseline: Vec<f64> = frozen.into_iter().map(|(_, value)| value).collect();

    let judgement = history.higher_is_better.and_then(|higher_is_better| {
        regression::judge(&history.values_since_baseline(), &baseline, higher_is_better).pop()
    });
    let Judgement { verdict, reference } = judgement.unwrap_or(Judgement::UNJUDGED);
    let reason = (verdict == Verdict::Unjudged).then(|| why_unjudged(measure, history, best_known));

    Some(Trend {
        measure: measure.clone(),
        latest,
        run: run.id.clone(),
        time: run.time(),
        verdict,
        reference,
        has_baseline: !baseline.is_empty(),
        reason,
    })
}

fn why_unjudged(measure: &Measure, history: &History, best_known: &BestKnown) -> String {
    if history.higher_is_better.is_none() {
        return "Its unit does not say whether more or less is better.".to_owned();
    }
    if history.has_baseline() || history.values.len() > MIN_EARLIER_RUNS {
        return "The figures that it would be held against are not above zero.".to_owned();
    }

    let usual = best_known.by_title.get(measure.title.as_str());
    let difference = usual.and_then(|(usual_measure, usual_history)| {
        if usual_history.has_baseline() {
            describe_difference(measure, usual_measure, "the baseline")
        } else if usual_history.values.len() >= MIN_EARLIER_RUNS {
            describe_difference(measure, usual_measure, "the other runs")
        } else {
            None
        }
    });
    difference
        .unwrap_or_else(|| "It has no baseline, and fewer than three earlier runs.".to_owned())
}

/// Says how a measure differs from that of the runs that it might have been held against.
fn describe_difference(measure: &Measure, usual: &Measure, usual_runs: &str) -> Option<String> {
    let nodes = |measure: &Measure| measure.nodes.map(|count| words::count(count, "node"));
    let size = |measure: &Measure| measure.bytes.map_or("no message size".to_owned(), words::bytes);

    if measure.nodes != usual.nodes {
        return Some(match (nodes(measure), nodes(usual)) {
            (Some(own), Some(theirs)) => format!("It ran on {own}, and {usual_runs} on {theirs}."),
            (Some(own), None) => format!("It ran on {own}, and {usual_runs} on an unknown number."),
            (None, theirs) => format!(
                "It has no node count, and {usual_runs} ran on {}. Import it again with its nodes.",
                theirs?
            ),
        });
    }

    if measure.bytes != usual.bytes {
        let own = size(measure);
        let theirs = size(usual);
        return Some(format!("Its figure is at {own}, and that of {usual_runs} at {theirs}."));
    }

    if measure.unit != usual.unit {
        return Some(format!("It is in {}, and {usual_runs} in {}.", measure.unit, usual.unit));
    }
    None
}
