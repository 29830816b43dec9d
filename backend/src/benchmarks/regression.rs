//! Telling a real drop from noise.

use hpc_portal_api_types::benchmarks::Verdict;

/// Without a baseline, a value is held against the median of so many runs before it.
const RECENT_RUNS: usize = 10;

/// Without a baseline, a value is judged only after so many runs.
pub(super) const MIN_EARLIER_RUNS: usize = 3;

const MIN_RUNS_FOR_NOISE: usize = 5;

/// The least noise that is assumed. A short series often looks quieter than it is.
const MIN_NOISE: f64 = 0.03;

/// The standard deviation of normal noise is so many times its median deviation.
const MEDIAN_TO_STANDARD_DEVIATION: f64 = 1.4826;

/// A loss of more than so many standard errors is not taken for noise.
const MARGIN_IN_STANDARD_ERRORS: f64 = 2.7;

#[derive(Clone, Copy)]
pub(super) struct Judgement {
    pub verdict: Verdict,
    /// What the value was held against.
    pub reference: Option<f64>,
}

impl Judgement {
    pub const UNJUDGED: Self = Self { verdict: Verdict::Unjudged, reference: None };
}

/// Returns the judgement after each value.
pub(super) fn judge(values: &[f64], baseline: &[f64], higher_is_better: bool) -> Vec<Judgement> {
    let mut by_baseline = Detector::new(baseline, higher_is_better);
    let mut by_recent_runs = Detector::new(&[], higher_is_better);

    let mut judgements = Vec::new();
    for &value in values {
        let mut judgement = by_baseline.observe(value);
        let recent_judgement = by_recent_runs.observe(value);

        // A baseline of few runs is itself noisy, so a sudden drop to below it counts too.
        if let Some(reference) = judgement.reference
            && relative_loss(value, reference, higher_is_better) > MIN_NOISE
        {
            judgement.verdict = judgement.verdict.min(recent_judgement.verdict);
        }
        judgements.push(judgement);
    }
    judgements
}

/// Judges one value after another against a baseline, or without one against the recent median.
struct Detector<'a> {
    baseline: &'a [f64],
    higher_is_better: bool,
    /// The values before `previous`. Those of a regression stay out, or the median would sink to
    /// meet them.
    normal: Vec<f64>,
    /// The last value, unless it had regressed. The next one tells whether it was normal.
    previous: Option<f64>,
    is_regressed: bool,
}

impl<'a> Detector<'a> {
    fn new(baseline: &'a [f64], higher_is_better: bool) -> Self {
        Self { baseline, higher_is_better, normal: Vec::new(), previous: None, is_regressed: false }
    }

    fn observe(&mut self, value: f64) -> Judgement {
        let judgement = self.judge(value).unwrap_or(Judgement::UNJUDGED);

        self.is_regressed = judgement.verdict == Verdict::Regressed;
        if self.is_regressed {
            self.previous = None;
        } else {
            self.normal.extend(self.previous);
            self.previous = Some(value);
        }
        judgement
    }

    fn judge(&self, value: f64) -> Option<Judgement> {
        let sample = self.reference_sample()?;
        let reference = median(&sample);
        if reference.is_nan() || reference <= 0.0 {
            return None;
        }

        let limit = self.loss_limit(sample.len());
        let loss = relative_loss(value, reference, self.higher_is_better);
        let is_confirmed = self.previous.is_some_and(|previous| {
            let previous_loss = relative_loss(previous, reference, self.higher_is_better);
            previous_loss > limit / 2.0 && previous_loss + loss > 2.0 * limit
        });

        let verdict = if loss > limit / 2.0 && (is_confirmed || self.is_regressed) {
            Verdict::Regressed
        } else if loss > limit {
            Verdict::Suspect
        } else {
            Verdict::Steady
        };
        Some(Judgement { verdict, reference: Some(reference) })
    }

    /// The values whose median is the reference, or `None` while there are too few.
    fn reference_sample(&self) -> Option<Vec<f64>> {
        if !self.baseline.is_empty() {
            return Some(self.baseline.to_vec());
        }

        let mut sample = last(&self.normal, RECENT_RUNS).to_vec();
        if sample.len() < MIN_EARLIER_RUNS {
            sample.extend(self.previous);
        }
        (sample.len() >= MIN_EARLIER_RUNS).then_some(sample)
    }

    /// The largest relative loss that noise explains.
    fn loss_limit(&self, sample_size: usize) -> f64 {
        // The error of the mean of two runs, and that of the reference.
        let median_factor = if sample_size > 2 { 1.4 } else { 1.0 };
        let variance = 0.5 + median_factor / sample_size as f64;

        let noise = noise(last(&self.normal, 2 * RECENT_RUNS));
        MARGIN_IN_STANDARD_ERRORS * noise * variance.sqrt()
    }
}

/// How much worse a value is than the reference, as a share of the reference.
fn relative_loss(value: f64, reference: f64, higher_is_better: bool) -> f64 {
    let shortfall = 1.0 - value / reference;
    if higher_is_better { shortfall } else { -shortfall }
}

/// The relative standard deviation, from the median deviation, which one odd run does not move.
fn noise(values: &[f64]) -> f64 {
    if values.len() < MIN_RUNS_FOR_NOISE {
        return MIN_NOISE;
    }

    let centre = median(values);
    let deviations: Vec<f64> = values.iter().map(|value| (value / centre - 1.0).abs()).collect();
    (MEDIAN_TO_STANDARD_DEVIATION * median(&deviations)).max(MIN_NOISE)
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);

    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn last(values: &[f64], count: usize) -> &[f64] {
    &values[values.len().saturating_sub(count)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values around a level, with normal noise of three percent.
    fn noisy(random: &mut fastrand::Rng, level: f64, count: usize) -> Vec<f64> {
        let mut gauss = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        (0..count).map(|_| level * (1.0 + 0.03 * gauss())).collect()
    }

    fn verdicts(values: &[f64], baseline: &[f64], higher_is_better: bool) -> Vec<Verdict> {
        let judgements = judge(values, baseline, higher_is_better);
        judgements.into_iter().map(|judgement| judgement.verdict).collect()
    }

    #[test]
    fn in_three_percent_noise_a_fifteen_percent_drop_shows_within_two_runs_and_false_alarms_are_rare()
     {
        const SERIES: usize = 1000;
        let cases = [(0, true), (0, false), (5, true), (5, false), (1, true)];

        for (baseline_runs, higher_is_better) in cases {
            let worse_level = if higher_is_better { 85.0 } else { 100.0 / 0.85 };
            let mut random = fastrand::Rng::with_seed(6);
            let mut false_alarms = 0;
            let mut missed = 0;

            for _ in 0..SERIES {
                let baseline = noisy(&mut random, 100.0, baseline_runs);
                let mut values = noisy(&mut random, 100.0, 20);
                values.extend(noisy(&mut random, worse_level, 2));

                let verdicts = verdicts(&values, &baseline, higher_is_better);

                let before_drop = verdicts[..20].iter();
                false_alarms +=
                    before_drop.filter(|verdict| **verdict == Verdict::Regressed).count();
                missed += usize::from(verdicts[21] != Verdict::Regressed);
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
        let expected = [
            &[Unjudged; 3][..],
            &[Steady, Suspect, Steady, Suspect],
            &[Regressed; 29],
            &[Steady; 2],
        ];

        assert_eq!(verdicts(&values, &[], true), expected.concat());
    }

    #[test]
    fn a_baseline_catches_a_slow_decline_that_the_median_follows() {
        let values: Vec<f64> = (0..60).map(|run| 100.0 - f64::from(run) / 3.0).collect();

        let by_median = verdicts(&values, &[], true).pop().unwrap();
        let by_baseline = verdicts(&values, &[100.0], true).pop().unwrap();

        assert_eq!([by_median, by_baseline], [Verdict::Steady, Verdict::Regressed]);
    }
}
