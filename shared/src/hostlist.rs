//! Slurm's short form for lists of hosts, such as `castor[01-32],login[1,2]`.

use crate::units::whole_number;

/// The bound for a list that Slurm gave, or that was checked when it was stored.
pub const MAX_NAMES: u64 = 1 << 20;
/// Another name for [`MAX_NAMES`], which programs written against 0.1.0 use.
pub const MOST_NAMES: u64 = MAX_NAMES;
/// Linux's limit for a host name. With the count, it bounds what a short list can grow to.
const LONGEST_NAME: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("“{0:.80}” is not a hostlist. Write names and ranges, such as node[01-16,20].")]
    Malformed(String),
    #[error("the hostlist holds more than {} names", crate::words::grouped(*.0))]
    TooMany(u64),
    #[error("a name in the hostlist is longer than {LONGEST_NAME} characters")]
    NameTooLong,
}

/// Numbers from `first` to `last`, padded with zeros to `width`.
struct Range {
    first: u64,
    last: u64,
    width: usize,
}

/// Literal text, and the bracket that follows it.
type Part<'a> = (&'a str, Vec<Range>);

/// How many names the list holds, found without writing them out.
pub fn count(list: &str) -> Result<u64, Error> {
    let size = |range: &Range| (range.last - range.first).saturating_add(1);
    let choices = |(_, ranges): &Part| ranges.iter().map(size).fold(0, u64::saturating_add).max(1);
    let names = |parts: &Vec<Part>| parts.iter().map(choices).fold(1, u64::saturating_mul);
    Ok(parse(list)?.iter().map(names).fold(0, u64::saturating_add))
}

/// As `count`, for a list that may hold no more than `limit` names.
pub fn count_within(list: &str, limit: u64) -> Result<u64, Error> {
    Some(count(list)?).filter(|count| *count <= limit).ok_or(Error::TooMany(limit))
}

pub fn expand(list: &str, limit: u64) -> Result<Vec<String>, Error> {
    count_within(list, limit)?;

    let mut all = Vec::new();
    for parts in parse(list)? {
        let mut names = vec![String::new()];
        for (text, ranges) in parts {
            let numbers = ranges
                .iter()
                .flat_map(|r| (r.first..=r.last).map(|n| format!("{n:0w$}", w = r.width)));
            let mut endings: Vec<String> = numbers.collect();
            endings.resize(endings.len().max(1), String::new());
            names = names
                .iter()
                .flat_map(|name| endings.iter().map(move |end| format!("{name}{text}{end}")))
                .collect();
        }
        all.append(&mut names);
    }
    Ok(all)
}

/// The short form of `names`, in their order.
pub fn compress(names: &[impl AsRef<str>]) -> String {
    let mut runs: Vec<(&str, Vec<Range>)> = Vec::new();
    for name in names.iter().map(AsRef::as_ref) {
        let (stem, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let Some(number) = whole_number(digits).filter(|_| digits.len() < 19) else {
            runs.push((name, Vec::new()));
            continue;
        };
        let own = Range { first: number, last: number, width: digits.len() };
        match runs.last_mut().filter(|(last, ranges)| *last == stem && !ranges.is_empty()) {
            Some((_, ranges)) => match ranges.last_mut() {
                Some(open) if format!("{:0w$}", open.last + 1, w = open.width) == digits => {
                    open.last = number
                }
                _ => ranges.push(own),
            },
            None => runs.push((stem, vec![own])),
        }
    }
    let range = |Range { first, last, width }: &Range| match first == last {
        true => format!("{first:0width$}"),
        false => format!("{first:0width$}-{last:0width$}"),
    };
    let run = |(stem, ranges): &Part| {
        let numbers = ranges.iter().map(range).collect::<Vec<String>>().join(",");
        if numbers.contains([',', '-']) {
            format!("{stem}[{numbers}]")
        } else {
            format!("{stem}{numbers}")
        }
    };
    runs.iter().map(run).collect::<Vec<String>>().join(",")
}

fn parse(list: &str) -> Result<Vec<Vec<Part<'_>>>, Error> {
    let mut in_bracket = false;
    let entries = list.split(|c: char| {
        in_bracket = c == '[' || (in_bracket && c != ']');
        !in_bracket && (c == ',' || c.is_whitespace())
    });
    let entries = entries.filter(|entry| !entry.is_empty());
    let entries: Option<Vec<Vec<Part>>> = entries.map(parse_entry).collect();
    let entries = entries.ok_or_else(|| Error::Malformed(list.to_owned()))?;

    if entries.iter().any(|parts| longest_name(parts) > LONGEST_NAME) {
        return Err(Error::NameTooLong);
    }
    Ok(entries)
}

fn longest_name(parts: &[Part]) -> usize {
    let digits = |range: &Range| range.width.max(range.last.max(1).ilog10() as usize + 1);
    let length = |(text, ranges): &Part| text.len() + ranges.iter().map(digits).max().unwrap_or(0);
    parts.iter().map(length).sum()
}

fn parse_entry(mut entry: &str) -> Option<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    while let Some((text, rest)) = entry.split_once('[') {
        let (ranges, rest) = rest.split_once(']')?;
        parts.push((text, ranges.split(',').map(parse_range).collect::<Option<_>>()?));
        entry = rest;
    }
    parts.push((entry, Vec::new()));
    let is_name =
        |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    parts.iter().all(|(text, _)| is_name(text)).then_some(parts)
}

fn parse_range(text: &str) -> Option<Range> {
    let (from, to) = text.trim().split_once('-').unwrap_or((text.trim(), text.trim()));
    let range = Range { first: whole_number(from)?, last: whole_number(to)?, width: from.len() };
    (range.first <= range.last && range.width <= 20).then_some(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compressed_list_expands_to_the_same_names() {
        assert_eq!(
            compress(&["a08", "a09", "a10", "a12", "b", "c-9", "c-10"]),
            "a[08-10,12],b,c-[9-10]"
        );
        for text in
            crate::random_text::from_pieces(&[" a", " b-", "0", "1", "2", "9", " a1", " a2"])
        {
            let names: Vec<&str> = text.split_whitespace().collect();
            assert_eq!(expand(&compress(&names), 100).unwrap(), names);
        }
    }
    use crate::random_text;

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
        for list in
            random_text::from_pieces(&["n", "[", "]", "[1-3]", "[09,7-8]", ",", "-", "1", " ", "é"])
        {
            if let Ok(names) = expand(&list, 5000) {
                assert_eq!(count(&list), Ok(names.len() as u64), "{list}");
                assert_eq!(expand(&names.join(","), 5000), Ok(names), "{list}");
            }
        }
    }
}
