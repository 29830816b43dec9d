//! Telling a real drop from noise.

use serde::Serialize;
use utoipa::ToSchema;

const RECENT: usize = 10;
pub(super) const FEWEST: usize = 3;
/// A short series often looks quieter than it is.
const LEAST_NOISE: f64 = 0.03;
/// In standard errors.
const MARGIN: f64 = 2.7;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Two runs in a row were worse than noise explains.
    Regressed,
    /// One was.
    Suspect,
    Steady,
    /// There is no baseline and too few runs, or the unit does not say which way is better.
    Unjudged,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        ["Regressed", "Needs a repeat", "Steady", "Not judged"][self as usize]
    }

    pub fn tone(self) -> &'static str {
        ["bad", "caution", "good", "unknown"][self as usize]
    }
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn last(values: &[f64], count: usize) -> &[f64] {
    &values[values.len().saturating_sub(count)..]
}

/// The relative standard deviation, from the median deviation, which one odd run does not move.
fn noise(values: &[f64]) -> f64 {
    if values.len() < 5 {
        return LEAST_NOISE;
    }
    let centre = median(values);
    (1.4826 * median(&values.iter().map(|it| (it / centre - 1.0).abs()).collect::<Vec<f64>>()))
        .max(LEAST_NOISE)
}

fn loss(value: f64, reference: f64, higher_is_better: bool) -> f64 {
    (1.0 - value / reference) * if higher_is_better { 1.0 } else { -1.0 }
}

/// The verdict after each value, with what it was held against.
pub fn judge(
    values: &[f64],
    baseline: &[f64],
    higher_is_better: bool,
) -> Vec<(Verdict, Option<f64>)> {
    let mut verdicts = against(values, baseline, higher_is_better);
    // A baseline of few runs is itself noisy, so a sudden drop to below it counts too.
    for ((own, recent), value) in
        verdicts.iter_mut().zip(against(values, &[], higher_is_better)).zip(values)
    {
        if own.1.is_some_and(|reference| loss(*value, reference, higher_is_better) > LEAST_NOISE) {
            own.0 = own.0.min(recent.0);
        }
    }
    verdicts
}

/// Without a baseline, against the recent median.
fn against(
    values: &[f64],
    baseline: &[f64],
    higher_is_better: bool,
) -> Vec<(Verdict, Option<f64>)> {
    // Runs of a regression stay out of this, or the median would sink to meet them.
    let mut normal = Vec::<f64>::new();
    let mut previous = None::<f64>;
    let mut verdicts: Vec<(Verdict, Option<f64>)> = Vec::new();
    for &value in values {
        let before: Vec<f64> =
            normal.iter().copied().chain(previous.filter(|_| normal.len() < FEWEST)).collect();
        let against = if baseline.is_empty() { last(&before, RECENT) } else { baseline };
        let reference = (!baseline.is_empty() || against.len() >= FEWEST)
            .then(|| median(against))
            .filter(|it| *it > 0.0);
        let verdict = reference.map_or(Verdict::Unjudged, |reference| {
            let loss = |value: f64| loss(value, reference, higher_is_better);
            // The error of the mean of two runs, and that of the reference.
            let spread = 0.5 + if against.len() > 2 { 1.4 } else { 1.0 } / against.len() as f64;
            let limit = MARGIN * noise(last(&normal, 2 * RECENT)) * spread.sqrt();
            let was_regressed = verdicts.last().is_some_and(|it| it.0 == Verdict::Regressed);
            let is_confirmed = previous
                .is_some_and(|it| loss(it) > limit / 2.0 && loss(it) + loss(value) > 2.0 * limit);
            match loss(value) {
                loss if loss > limit / 2.0 && (is_confirmed || was_regressed) => Verdict::Regressed,
                loss if loss > limit => Verdict::Suspect,
                _ => Verdict::Steady,
            }
        });
        let is_normal = verdict != Verdict::Regressed;
        normal.extend(previous.filter(|_| is_normal));
        previous = is_normal.then_some(value);
        verdicts.push((verdict, reference));
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noisy(random: &mut fastrand::Rng, level: f64, count: usize) -> Vec<f64> {
        let mut gauss = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        (0..count).map(|_| level * (1.0 + 0.03 * gauss())).collect()
    }

    #[test]
    fn in_three_percent_noise_a_fifteen_percent_drop_shows_within_two_runs_and_false_alarms_are_rare()
     {
        const SERIES: usize = 1000;
        for (baseline_runs, higher_is_better) in
            [(0, true), (0, false), (5, true), (5, false), (1, true)]
        {
            let mut random = fastrand::Rng::with_seed(6);
            let mut false_alarms = 0;
            let mut missed = 0;
            for _ in 0..SERIES {
                let baseline = noisy(&mut random, 100.0, baseline_runs);
                let worse = if higher_is_better { 85.0 } else { 100.0 / 0.85 };
                let values = [noisy(&mut random, 100.0, 20), noisy(&mut random, worse, 2)].concat();
                let verdicts = judge(&values, &baseline, higher_is_better);
                false_alarms +=
                    verdicts[..20].iter().filter(|it| it.0 == Verdict::Regressed).count();
                missed += usize::from(verdicts[21].0 != Verdict::Regressed);
            }
            println!("baseline of {baseline_runs}: {false_alarms} false alarms, {missed} missed");
            assert!(false_alarms * 100 < SERIES * 20, "{false_alarms} false alarms");
            assert!(missed * 100 <= SERIES, "{missed} missed");
        }
    }

    #[test]
    fn one_bad_run_is_only_suspect_and_a_regression_lasts_until_it_is_mended() {
        use Verdict::*;
        let values = [&[100.0; 4][..], &[70.0, 100.0], &[80.0; 30], &[100.0, 130.0]].concat();
        let verdicts: Vec<Verdict> = judge(&values, &[], true).into_iter().map(|it| it.0).collect();
        assert_eq!(
            verdicts,
            [
                &[Unjudged; 3][..],
                &[Steady, Suspect, Steady, Suspect],
                &[Regressed; 29],
                &[Steady; 2]
            ]
            .concat()
        );
    }

    #[test]
    fn a_baseline_catches_a_slow_decline_that_the_median_follows() {
        let values: Vec<f64> = (0..60).map(|run| 100.0 - f64::from(run) / 3.0).collect();
        let verdict = |baseline: &[f64]| judge(&values, baseline, true).last().unwrap().0;
        assert_eq!([verdict(&[]), verdict(&[100.0])], [Verdict::Steady, Verdict::Regressed]);
    }
}
