//! Numbers and lists as people read them.

use std::fmt::Write;

/// A number with its noun, such as `1 node` or `1,024 nodes`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    let mut text = String::with_capacity(noun.len() + 8);
    push_count(&mut text, number.into(), noun);
    text
}

/// Writes a number with its noun, as `count` does, at the end of `text`.
pub fn push_count(text: &mut String, number: u64, noun: &str) {
    let plural_ending = if number == 1 { "" } else { "s" };
    push_grouped(text, number);
    text.extend([" ", noun, plural_ending]);
}

/// Joins items as a sentence does: `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A number with its thousands set apart, such as `1,024`.
pub fn grouped(number: impl Into<u64>) -> String {
    let mut text = String::new();
    push_grouped(&mut text, number.into());
    text
}

fn push_grouped(text: &mut String, number: u64) {
    if number < 1000 {
        text.push_str(itoa::Buffer::new().format(number));
    } else {
        push_grouped(text, number / 1000);
        let _ = write!(text, ",{:03}", number % 1000);
    }
}

/// A duration in its two largest units: `45 s`, `1 h 30 min`, `2 d`.
pub fn duration(seconds: u64) -> String {
    let parts = [
        (seconds / 86_400, "d"),
        (seconds / 3600 % 24, "h"),
        (seconds / 60 % 60, "min"),
        (seconds % 60, "s"),
    ];

    let first = parts.iter().position(|(amount, _)| *amount > 0).unwrap_or(3);
    let shown = parts.iter().skip(first).take(2).filter(|(amount, _)| *amount > 0 || seconds == 0);

    let mut text = String::with_capacity(16);
    for (amount, unit) in shown {
        let separator = if text.is_empty() { "" } else { " " };
        text.extend([separator, itoa::Buffer::new().format(*amount), " ", unit]);
    }
    text
}

/// A size in the unit that suits it, such as `512 B` or `23.4 GiB`.
pub fn bytes(size: u64) -> String {
    const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

    let power = (size.max(1).ilog2() / 10).min(5);
    let tenths = (u128::from(size) * 10) >> (10 * power);
    let unit = UNITS[power as usize];

    match tenths % 10 {
        0 => format!("{} {unit}", tenths / 10),
        tenth => format!("{}.{tenth} {unit}", tenths / 10),
    }
}

pub fn mebibytes(size: u64) -> String {
    bytes(size.saturating_mul(1 << 20))
}

/// A number with at most two decimals: `2.6`, `42.56`, `1,024`.
pub fn figure(value: f64) -> String {
    let hundredths = (value * 100.0).round() as u64;
    let fraction = format!(".{:02}", hundredths % 100);
    grouped(hundredths / 100) + fraction.trim_end_matches('0').trim_end_matches('.')
}

/// A figure with its unit: `1 GPU-hour`, `2.5 GPU-hours`.
pub fn amount(value: f64, unit: &str) -> String {
    let number = figure(value);
    let plural = if number == "1" { "" } else { "s" };

    format!("{number} {unit}{plural}")
}

/// The name that `typed` is a slip for. `None` when no name is close enough to be a fair guess.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let max_distance = typed.chars().count().div_ceil(4).min(3);

    names
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= max_distance)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= max_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// Quotes `text` as one word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "-_.,:/%@+".contains(character);
    if !text.is_empty() && text.chars().all(is_safe) {
        return text.to_owned();
    }

    let without_nul = text.replace('\0', "");
    shlex::try_quote(&without_nul).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_guessed() {
        let names = ["biology", "debug", "gpu", "hp2c"];
        let guesses = ["hp2", "debgu", "GPU", "physics", "x"].map(|typed| nearest(typed, names));
        assert_eq!(guesses, [Some("hp2c"), Some("debug"), Some("gpu"), None, None]);
    }

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(
            [count(1_u8, "GPU"), count(1_234_007_u32, "core")],
            ["1 GPU", "1,234,007 cores"]
        );
        assert_eq!(
            [0, 45, 5400, 86_430, 216_000].map(duration),
            ["0 s", "45 s", "1 h 30 min", "1 d", "2 d 12 h"]
        );
        assert_eq!(
            [0, 1023, 5 << 30, 24_000 << 20].map(bytes),
            ["0 B", "1023 B", "5 GiB", "23.4 GiB"]
        );
    }
}
