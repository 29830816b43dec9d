//! A line chart's data, and where its ticks and points fall.

use serde::{Deserialize, Serialize};

use crate::timestamp::Timestamp;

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
    /// With its unit.
    pub label: String,
    #[serde(default)]
    pub log: bool,
    /// Its values are seconds since 1970.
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
    /// One value, in full.
    pub fn show(&self, value: f64) -> String {
        if self.time { Timestamp(value as i64).to_string() } else { value.to_string() }
    }
}

const MAX_POINTS: usize = 5000;

impl Chart {
    pub fn points(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.series.iter().flat_map(|series| series.points.iter().copied())
    }

    pub fn validate(&self) -> Result<(), String> {
        let fits = |value: f64, axis: &Axis| value.abs() < 1e18 && (!axis.log || value > 1e-18);
        match self.points().find(|(x, y)| !fits(*x, &self.x) || !fits(*y, &self.y)) {
            Some((x, y)) => Err(format!("the point ({x}, {y}) cannot be drawn on these axes")),
            None if !(1..=MAX_POINTS).contains(&self.points().count()) => {
                Err(format!("a chart has from 1 to {MAX_POINTS} points"))
            }
            None => Ok(()),
        }
    }
}

/// Maps values to the range from 0 to 1.
pub struct Scale {
    is_log: bool,
    pub ticks: Vec<f64>,
    /// Message sizes are powers of two, and are labelled so.
    is_binary: bool,
    ends: (f64, f64),
    is_time: bool,
}

impl Scale {
    /// A linear scale always includes zero, so that small differences do not look large.
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = values
            .clone()
            .fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
        if axis.time {
            return Self::of_time(low, high);
        }
        let is_binary = axis.log && values.clone().all(|it| it >= 1.0 && it.log2().fract() == 0.0);
        if axis.log {
            let (base, log): (f64, fn(f64) -> f64) =
                if is_binary { (2.0, f64::log2) } else { (10.0, f64::log10) };
            let first = log(low).floor() as i32;
            let last = (log(high).ceil() as i32).max(first + 1);
            let ticks = (first..=last)
                .step_by((last - first).unsigned_abs().div_ceil(6) as usize)
                .map(|power| base.powi(power));
            return Self {
                is_log: true,
                is_time: false,
                ticks: ticks.collect(),
                is_binary,
                ends: (base.powi(first), base.powi(last)),
            };
        }
        let low = low.min(0.0);
        let high = high.max(0.0);
        let rough = Some((high - low) / 5.0).filter(|step| *step > 1e-18).unwrap_or(1.0);
        let power = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|it| it * power)
            .find(|step| *step >= rough)
            .unwrap_or(10.0 * power);
        let first = (low / step).floor() as i32;
        let last = ((high / step).ceil() as i32).max(first + 1);
        let ticks = (first..=last).map(|index| f64::from(index) * step).collect();
        Self {
            is_log: false,
            is_time: false,
            ticks,
            is_binary,
            ends: (f64::from(first) * step, f64::from(last) * step),
        }
    }

    fn of_time(low: f64, high: f64) -> Self {
        let rough = (high - low) / 4.0;
        let minutes = [1.0, 5.0, 15.0, 60.0, 180.0, 720.0]
            .into_iter()
            .map(|it| it * 60.0)
            .find(|step| *step >= rough);
        let step = minutes.unwrap_or((rough / 86_400.0).ceil() * 86_400.0);
        let first = (low / step).floor() * step;
        let ticks: Vec<f64> = (0..=((high - first) / step).ceil().max(1.0) as i32)
            .map(|index| first + f64::from(index) * step)
            .collect();
        Self {
            is_log: false,
            is_binary: false,
            is_time: true,
            ends: (first, ticks[ticks.len() - 1]),
            ticks,
        }
    }

    pub fn place(&self, value: f64) -> f64 {
        let warp = |value: f64| if self.is_log { value.ln() } else { value };
        (warp(value) - warp(self.ends.0)) / (warp(self.ends.1) - warp(self.ends.0))
    }

    /// `16`, `64 Ki`, `10 k`.
    pub fn label(&self, tick: f64) -> String {
        if self.is_time {
            let text = Timestamp(tick as i64).rfc3339();
            let step = self.ticks[1] - self.ticks[0];
            let part = match step >= 86_400.0 {
                true if self.ends.1 - self.ends.0 > 3e7 => 0..7,
                _ if tick % 86_400.0 == 0.0 => 5..10,
                _ => 11..16,
            };
            return text[part].to_owned();
        }
        let (base, units): (f64, [&str; 5]) = if self.is_binary {
            (1024.0, ["", " Ki", " Mi", " Gi", " Ti"])
        } else {
            (1000.0, ["", " k", " M", " G", " T"])
        };
        let step = (1..5).take_while(|step| tick.abs() >= base.powi(*step)).last().unwrap_or(0);
        let number = format!("{:.6}", tick / base.powi(step));
        format!("{}{}", number.trim_end_matches('0').trim_end_matches('.'), units[step as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(log: bool, values: &[f64]) -> String {
        let scale = Scale::new(&Axis { log, ..Axis::default() }, values.iter().copied());
        scale.ticks.iter().map(|tick| scale.label(*tick)).collect::<Vec<_>>().join(", ")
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
            assert!(
                values.iter().all(|it| (-1e-9..=1.0 + 1e-9).contains(&scale.place(*it)))
                    && scale.ticks.len() <= 8,
                "{values:?}"
            );
        }
    }
}
