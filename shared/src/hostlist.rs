//! Slurm's short form for lists of hosts, such as `castor[01-32],login[1,2]`.

use crate::units::whole_number;

/// The bound for a list that Slurm gave, or that was checked when it was stored.
pub const MAX_NAMES: u64 = 1 << 20;
/// Another name for [`MAX_NAMES`], which programs written against 0.1.0 use.
pub const MOST_NAMES: u64 = MAX_NAMES;
/// Linux's limit for a host name. With the count, it bounds what a short list can grow to.
const MAX_NAME_LENGTH: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("“{0:.80}” is not a hostlist. Write names and ranges, such as node[01-16,20].")]
    Malformed(String),
    #[error("the hostlist holds more than {} names", crate::words::grouped(*.0))]
    TooMany(u64),
    #[error("a name in the hostlist is longer than {MAX_NAME_LENGTH} characters")]
    NameTooLong,
}

/// Numbers from `first` to `last`, padded with zeros to `width`.
struct Range {
    first: u64,
    last: u64,
    width: usize,
}

impl Range {
    fn size(&self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }

    fn pad(&self, number: u64) -> String {
        let width = self.width;
        format!("{number:0width$}")
    }

    /// The range as it stands in a bracket: `08` or `08-10`.
    fn to_text(&self) -> String {
        if self.first == self.last {
            return self.pad(self.first);
        }
        format!("{}-{}", self.pad(self.first), self.pad(self.last))
    }

    fn max_digits(&self) -> usize {
        let last_digits = self.last.max(1).ilog10() as usize + 1;
        self.width.max(last_digits)
    }
}

/// A part of an entry: literal text, and the bracket that follows it.
type Part<'a> = (&'a str, Vec<Range>);

/// How many names the list holds, found without writing them out.
pub fn count(list: &str) -> Result<u64, Error> {
    let entries = parse(list)?;
    Ok(entries.iter().map(|parts| count_entry(parts)).fold(0, u64::saturating_add))
}

fn count_entry(parts: &[Part]) -> u64 {
    let variants = |(_, ranges): &Part| {
        let numbers = ranges.iter().map(Range::size).fold(0, u64::saturating_add);
        numbers.max(1)
    };
    parts.iter().map(variants).fold(1, u64::saturating_mul)
}

/// Counts the names of a list, and refuses one that holds more than `limit`.
pub fn count_within(list: &str, limit: u64) -> Result<u64, Error> {
    let count = count(list)?;
    if count > limit {
        return Err(Error::TooMany(limit));
    }
    Ok(count)
}

pub fn expand(list: &str, limit: u64) -> Result<Vec<String>, Error> {
    count_within(list, limit)?;

    let mut names = Vec::new();
    for parts in parse(list)? {
        names.append(&mut expand_entry(&parts));
    }
    Ok(names)
}

fn expand_entry(parts: &[Part]) -> Vec<String> {
    let mut names = vec![String::new()];

    for (text, ranges) in parts {
        let mut endings = Vec::new();
        for range in ranges {
            endings.extend((range.first..=range.last).map(|number| range.pad(number)));
        }
        if endings.is_empty() {
            endings.push(String::new());
        }

        let mut longer_names = Vec::new();
        for name in &names {
            longer_names.extend(endings.iter().map(|ending| format!("{name}{text}{ending}")));
        }
        names = longer_names;
    }
    names
}

/// The short form of `names`, in their order.
pub fn compress(names: &[impl AsRef<str>]) -> String {
    let mut runs: Vec<Part> = Vec::new();
    for name in names {
        push_name(&mut runs, name.as_ref());
    }

    let entries: Vec<String> = runs.iter().map(format_run).collect();
    entries.join(",")
}

/// Adds a name to the last run if it has that run's stem, and starts a new run otherwise.
fn push_name<'a>(runs: &mut Vec<Part<'a>>, name: &'a str) {
    let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let digits = &name[stem.len()..];
    let number = if digits.len() < 19 { whole_number(digits) } else { None };
    let Some(number) = number else {
        runs.push((name, Vec::new()));
        return;
    };

    let single = Range { first: number, last: number, width: digits.len() };
    if let Some((last_stem, ranges)) = runs.last_mut()
        && *last_stem == stem
        && let Some(last_range) = ranges.last_mut()
    {
        if last_range.pad(last_range.last + 1) == digits {
            last_range.last = number;
        } else {
            ranges.push(single);
        }
    } else {
        runs.push((stem, vec![single]));
    }
}

fn format_run((stem, ranges): &Part) -> String {
    let ranges: Vec<String> = ranges.iter().map(Range::to_text).collect();
    let numbers = ranges.join(",");

    if numbers.contains([',', '-']) {
        format!("{stem}[{numbers}]")
    } else {
        format!("{stem}{numbers}")
    }
}

fn parse(list: &str) -> Result<Vec<Vec<Part<'_>>>, Error> {
    let mut is_in_bracket = false;
    let is_separator = |character: char| {
        is_in_bracket = character == '[' || (is_in_bracket && character != ']');
        !is_in_bracket && (character == ',' || character.is_whitespace())
    };

    let texts = list.split(is_separator).filter(|text| !text.is_empty());
    let entries: Option<Vec<Vec<Part>>> = texts.map(parse_entry).collect();
    let entries = entries.ok_or_else(|| Error::Malformed(list.to_owned()))?;

    if entries.iter().any(|parts| max_name_length(parts) > MAX_NAME_LENGTH) {
        return Err(Error::NameTooLong);
    }
    Ok(entries)
}

fn max_name_length(parts: &[Part]) -> usize {
    let length = |(text, ranges): &Part| {
        let digits = ranges.iter().map(Range::max_digits).max().unwrap_or(0);
        text.len() + digits
    };
    parts.iter().map(length).sum()
}

fn parse_entry(mut entry: &str) -> Option<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    while let Some((text, rest)) = entry.split_once('[') {
        let (bracket, rest) = rest.split_once(']')?;
        let ranges = bracket.split(',').map(parse_range).collect::<Option<_>>()?;
        parts.push((text, ranges));
        entry = rest;
    }
    parts.push((entry, Vec::new()));

    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_valid = parts.iter().all(|(text, _)| text.bytes().all(is_name_byte));
    is_valid.then_some(parts)
}

fn parse_range(text: &str) -> Option<Range> {
    let text = text.trim();
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range =
        Range { first: whole_number(first)?, last: whole_number(last)?, width: first.len() };

    (range.first <= range.last && range.width <= 20).then_some(range)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn a_compressed_list_expands_to_the_same_names() {
        assert_eq!(
            compress(&["a08", "a09", "a10", "a12", "b", "c-9", "c-10"]),
            "a[08-10,12],b,c-[9-10]"
        );

        for text in random_text::from_pieces(&[" a", " b-", "0", "1", "2", "9", " a1", " a2"]) {
            let names: Vec<&str> = text.split_whitespace().collect();
            assert_eq!(expand(&compress(&names), 100).unwrap(), names);
        }
    }

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        assert_eq!(expand("a[08-10,3], b", 9).unwrap(), ["a08", "a09", "a10", "a3", "b"]);
        assert_eq!(expand("r[1-2]n[0,1]x", 9).unwrap(), ["r1n0x", "r1n1x", "r2n0x", "r2n1x"]);
        assert_eq!(count("icompute-0-[0-31]"), Ok(32));
        assert_eq!(count(""), Ok(0));
    }

    #[test]
    fn a_huge_list_is_refused_before_it_is_written_out() {
        assert_eq!(expand("n[0-18446744073709551615][0-9]", 100_000), Err(Error::TooMany(100_000)));
    }

    #[test]
    fn long_names_are_refused_before_they_are_multiplied() {
        assert_eq!(expand(&format!("{}[1-100]", "a".repeat(61)), 100).unwrap()[99].len(), 64);

        for list in [
            format!("{}[1-100]", "a".repeat(62)),
            "[1]".repeat(65),
            "a".repeat(60_000) + "[1-100000]",
        ] {
            assert_eq!(expand(&list, 100_000), Err(Error::NameTooLong));
        }
    }

    #[test]
    fn slips_are_refused() {
        for list in ["n[1-", "n]", "n[]", "n[3-1]", "n[a]", "n[1–3]", "n[[1]]"] {
            assert_eq!(count(list), Err(Error::Malformed(list.to_owned())));
        }
    }

    #[test]
    fn the_count_is_the_number_of_names_and_names_expand_to_themselves() {
        let pieces = ["n", "[", "]", "[1-3]", "[09,7-8]", ",", "-", "1", " ", "é"];

        for list in random_text::from_pieces(&pieces) {
            if let Ok(names) = expand(&list, 5000) {
                assert_eq!(count(&list), Ok(names.len() as u64), "{list}");
                assert_eq!(expand(&names.join(","), 5000), Ok(names), "{list}");
            }
        }
    }
}
