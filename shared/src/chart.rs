//! A line chart's data, and where its ticks and points fall.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::timestamp::Timestamp;

const MAX_POINTS: usize = 5000;
const SECONDS_PER_DAY: f64 = 86_400.0;
/// A time scale that spans more than this, about a year, is labelled with months.
const LONG_SPAN_SECONDS: f64 = 3e7;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axis {
    /// What the axis measures, with its unit.
    pub label: String,
    #[serde(default)]
    pub log: bool,
    /// Whether the axis's values are seconds since 1970.
    #[serde(default)]
    pub time: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

impl Axis {
    /// Writes one value of this axis in full.
    pub fn show(&self, value: f64) -> String {
        if self.time { Timestamp(value as i64).to_string() } else { value.to_string() }
    }
}

impl Chart {
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.series.iter().flat_map(|series| series.points.iter().copied())
    }

    pub fn validate(&self) -> Result<(), String> {
        let fits = |value: f64, axis: &Axis| value.abs() < 1e18 && (!axis.log || value > 1e-18);
        let misfit = self.points().find(|&(x, y)| !fits(x, &self.x) || !fits(y, &self.y));
        if let Some((x, y)) = misfit {
            return Err(format!("the point ({x}, {y}) cannot be drawn on these axes"));
        }

        if !(1..=MAX_POINTS).contains(&self.points().count()) {
            return Err(format!("a chart has from 1 to {MAX_POINTS} points"));
        }
        Ok(())
    }
}

/// A scale maps an axis's values to the range from 0 to 1.
pub struct Scale {
    is_log: bool,
    pub ticks: Vec<f64>,
    /// Whether the values are powers of two, as message sizes are. They are then labelled so.
    is_binary: bool,
    ends: (f64, f64),
    is_time: bool,
}

impl Scale {
    /// A linear scale always includes zero, so that small differences do not look large.
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64> + Clone) -> Self {
        let low = values.clone().fold(f64::MAX, f64::min);
        let high = values.clone().fold(f64::MIN, f64::max);

        if axis.time {
            Self::time(low, high)
        } else if axis.log {
            let is_binary = values.clone().all(|value| value >= 1.0 && value.log2().fract() == 0.0);
            Self::logarithmic(low, high, is_binary)
        } else {
            Self::linear(low.min(0.0), high.max(0.0))
        }
    }

    fn linear(low: f64, high: f64) -> Self {
        let fifth = (high - low) / 5.0;
        let rough_step = if fifth > 1e-18 { fifth } else { 1.0 };
        let magnitude = 10_f64.powf(rough_step.log10().floor());
        let mut round_steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * magnitude);
        let step = round_steps.find(|step| *step >= rough_step).unwrap_or(10.0 * magnitude);

        let first = (low / step).floor() as i32;
        let last = ((high / step).ceil() as i32).max(first + 1);
        Self {
            is_log: false,
            is_time: false,
            is_binary: false,
            ticks: (first..=last).map(|index| f64::from(index) * step).collect(),
            ends: (f64::from(first) * step, f64::from(last) * step),
        }
    }

    fn logarithmic(low: f64, high: f64, is_binary: bool) -> Self {
        let base: f64 = if is_binary { 2.0 } else { 10.0 };
        let log = |value: f64| if is_binary { value.log2() } else { value.log10() };

        let first = log(low).floor() as i32;
        let last = (log(high).ceil() as i32).max(first + 1);
        let step = (last - first).unsigned_abs().div_ceil(6) as usize;
        Self {
            is_log: true,
            is_time: false,
            is_binary,
            ticks: (first..=last).step_by(step).map(|power| base.powi(power)).collect(),
            ends: (base.powi(first), base.powi(last)),
        }
    }

    fn time(low: f64, high: f64) -> Self {
        let rough_step = (high - low) / 4.0;
        let round_minutes = [1.0, 5.0, 15.0, 60.0, 180.0, 720.0];
        let mut round_steps = round_minutes.into_iter().map(|minutes| minutes * 60.0);
        let whole_days = (rough_step / SECONDS_PER_DAY).ceil() * SECONDS_PER_DAY;
        let step = round_steps.find(|step| *step >= rough_step).unwrap_or(whole_days);

        let first = (low / step).floor() * step;
        let step_count = ((high - first) / step).ceil().max(1.0) as i32;
        let ticks: Vec<f64> =
            (0..=step_count).map(|index| first + f64::from(index) * step).collect();
        Self {
            is_log: false,
            is_time: true,
            is_binary: false,
            ends: (first, ticks[ticks.len() - 1]),
            ticks,
        }
    }

    pub fn place(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_log { value.ln() } else { value };
        let (start, end) = self.ends;
        (warp(value) - warp(start)) / (warp(end) - warp(start))
    }

    /// The label of a tick, such as `16`, `64 Ki` or `10 k`.
    pub fn label(&self, tick: f64) -> String {
        if self.is_time { self.time_label(tick) } else { self.number_label(tick) }
    }

    fn time_label(&self, tick: f64) -> String {
        const YEAR_AND_MONTH: Range<usize> = 0..7;
        const MONTH_AND_DAY: Range<usize> = 5..10;
        const HOUR_AND_MINUTE: Range<usize> = 11..16;

        let step = self.ticks[1] - self.ticks[0];
        let (start, end) = self.ends;
        let part = if step >= SECONDS_PER_DAY && end - start > LONG_SPAN_SECONDS {
            YEAR_AND_MONTH
        } else if tick % SECONDS_PER_DAY == 0.0 {
            MONTH_AND_DAY
        } else {
            HOUR_AND_MINUTE
        };

        Timestamp(tick as i64).rfc3339()[part].to_owned()
    }

    fn number_label(&self, tick: f64) -> String {
        let (base, units): (f64, [&str; 5]) = if self.is_binary {
            (1024.0, ["", " Ki", " Mi", " Gi", " Ti"])
        } else {
            (1000.0, ["", " k", " M", " G", " T"])
        };
        let power = (1..5).take_while(|power| tick.abs() >= base.powi(*power)).last().unwrap_or(0);

        let padded = format!("{:.6}", tick / base.powi(power));
        let number = padded.trim_end_matches('0').trim_end_matches('.');
        format!("{number}{}", units[power as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(log: bool, values: &[f64]) -> String {
        let scale = Scale::new(&Axis { log, ..Axis::default() }, values.iter().copied());
        let labels: Vec<String> = scale.ticks.iter().map(|tick| scale.label(*tick)).collect();
        labels.join(", ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(true, &[1.0, 2_097_152.0]), "1, 16, 256, 4 Ki, 64 Ki, 1 Mi");
        assert_eq!(labels(true, &[2.1, 8886.0]), "1, 10, 100, 1 k, 10 k");
        assert_eq!(labels(false, &[2.11, 2.49]), "0, 0.5, 1, 1.5, 2, 2.5");
    }

    #[test]
    fn every_value_lies_within_its_scale() {
        let mut random = fastrand::Rng::with_seed(5);

        for _ in 0..2000 {
            let log = random.bool();
            let sign = if log || random.bool() { 1.0 } else { -1.0 };
            let values: Vec<f64> = (0..random.usize(1..4))
                .map(|_| sign * 10_f64.powf(random.f64() * 20.0 - 10.0))
                .collect();

            let scale = Scale::new(&Axis { log, ..Axis::default() }, values.iter().copied());

            let is_within = |value: &f64| (-1e-9..=1.0 + 1e-9).contains(&scale.place(*value));
            assert!(values.iter().all(is_within), "{values:?}");
            assert!(scale.ticks.len() <= 8, "{values:?}");
        }
    }
}
