//! Figures in the unit that suits their size. Each unit is a thousand of the one before.

use hpc_portal_shared::words::figure;

const BYTES: [&str; 4] = ["GB", "TB", "PB", "EB"];
const FLOPS: [&str; 5] = ["GFlop/s", "TFlop/s", "PFlop/s", "EFlop/s", "ZFlop/s"];

/// Memory comes in sizes such as 1,024 GB, which people know by that number.
const MAX_EXACT_GIGABYTES: f64 = 10_000.0;

pub fn gigabytes(size: f64) -> String {
    scaled(size, if size < MAX_EXACT_GIGABYTES { &BYTES[..1] } else { &BYTES })
}

/// A quota, which is given in gigabytes.
pub fn quota(size: f64) -> String {
    scaled(size, &BYTES)
}

pub fn terabytes(size: f64) -> String {
    scaled(size, &BYTES[1..])
}

pub fn gigabytes_per_second(rate: f64) -> String {
    scaled(rate, &BYTES) + "/s"
}

pub fn gigaflops(peak: f64) -> String {
    scaled(peak, &FLOPS)
}

pub fn teraflops(peak: f64) -> String {
    scaled(peak, &FLOPS[1..])
}

/// `value` is in the first unit. In a larger one, it is rounded to three digits.
fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut step = 0;

    while value >= 999.5 && step + 1 < units.len() {
        value /= 1000.0;
        step += 1;
    }

    if step > 0 {
        let precision = 10_f64.powi(2 - value.max(1.0).log10().floor() as i32);
        value = (value * precision).round() / precision;
    }
    format!("{} {}", figure(value), units[step])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_figures_take_a_larger_unit() {
        assert_eq!(
            [1500.0, 999.9, 80_000.0, 0.5].map(terabytes),
            ["1.5 PB", "1 PB", "80 PB", "0.5 TB"]
        );
        assert_eq!(
            [570_584.8, 42.56, 4_562_296.0].map(teraflops),
            ["571 PFlop/s", "42.56 TFlop/s", "4.56 EFlop/s"]
        );
        assert_eq!([1024.0, 1_524_736.0].map(gigabytes), ["1,024 GB", "1.52 PB"]);
    }
}
