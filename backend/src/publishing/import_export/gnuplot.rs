//! A gnuplot script that has its data in it, as a chart.
//!
//! It is read word by word, not line by line: text copied from a rendered wiki page has lost its
//! line breaks, and has curly quotes.

use hpc_portal_shared::chart::{Chart, Series};

fn words(script: &str) -> Vec<String> {
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let plain =
        lines.collect::<Vec<&str>>().join(" ").replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    let mut words = Vec::new();
    let mut rest = plain.as_str();
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",;\\".contains(c));
        let (word, after) = match rest.chars().next() {
            None => return words,
            Some(quote @ ('"' | '\'')) => rest[1..].split_once(quote).unwrap_or((&rest[1..], "")),
            Some(_) => rest.split_at(
                rest.find(|c: char| c.is_whitespace() || ",;".contains(c)).unwrap_or(rest.len()),
            ),
        };
        words.push(word.to_owned());
        rest = after;
    }
}

pub(super) fn chart(script: &str) -> Result<Chart, String> {
    let all = words(script);
    let mut chart = Chart::default();
    let plot = all.iter().position(|word| word == "plot").ok_or("it has no plot command")?;
    for setting in all[..plot].split(|word| word == "set") {
        match (setting.first().map(String::as_str), setting.get(1).cloned()) {
            (Some("title"), Some(text)) => chart.title = text,
            (Some("xlabel"), Some(text)) => chart.x.label = text,
            (Some("ylabel"), Some(text)) => chart.y.label = text,
            (Some("log" | "logscale"), axes) => {
                chart.x.log |= axes.as_ref().is_none_or(|axes| axes.contains('x'));
                chart.y.log |= axes.as_ref().is_none_or(|axes| axes.contains('y'));
            }
            _ => {}
        }
    }

    let mut words = all[plot + 1..].iter().map(String::as_str).peekable();
    let number = |word: &str| word.parse::<f64>().ok();
    while let Some(word) = words.next_if(|word| number(word).is_none()) {
        match (word, chart.series.last_mut()) {
            ("-" | "", _) => chart.series.push(Series {
                name: format!("Series {}", chart.series.len() + 1),
                points: Vec::new(),
            }),
            (range, None) if range.starts_with('[') => {}
            (_, None) => return Err("its data is not in the script".to_owned()),
            ("title" | "t" | "ti", Some(series)) => {
                series.name = words.next().unwrap_or_default().to_owned()
            }
            ("using" | "u", _) if words.next() != Some("1:2") => {
                return Err("only “using 1:2” is understood".to_owned());
            }
            (
                "lw" | "lt" | "lc" | "ls" | "pt" | "ps" | "dt" | "linewidth" | "linetype"
                | "linecolor" | "pointtype" | "pointsize",
                _,
            ) => drop(words.next()),
            _ => {}
        }
    }
    for series in &mut chart.series {
        let data = words
            .by_ref()
            .take_while(|word| *word != "e")
            .map(|word| number(word).ok_or(format!("“{word}” is not a number")));
        let data: Vec<f64> = data.collect::<Result<_, _>>()?;
        let (pairs, []) = data.as_chunks::<2>() else {
            return Err(format!("“{}” does not have two columns", series.name));
        };
        series.points = pairs.iter().map(|[x, y]| (*x, *y)).collect();
    }
    chart.validate().map(|()| chart)
}

/// The chart as a block of Markdown.
pub(super) fn block(chart: &Chart) -> String {
    format!("```chart\n{}```", toml::to_string(chart).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_reads_the_same_without_its_line_breaks() {
        let mut random = fastrand::Rng::with_seed(10);
        for _ in 0..200 {
            let data = [(); 2].map(|()| {
                (1..random.u32(2..9))
                    .map(|x| (f64::from(x), f64::from(random.u32(1..999)) / 8.0))
                    .collect::<Vec<_>>()
            });
            let rows = data
                .each_ref()
                .map(|points| {
                    points.iter().map(|(x, y)| format!("{x} {y}\n")).collect::<String>() + "e\n"
                })
                .concat();
            let script = format!(
                "set title \"A, b\"\nset log x\nset xtic (1,8)\nplot '-' using 1:2 lw 2 with lines title \"One\", \\\n '-' lw 2\n{rows}"
            );
            let read = chart(&script).unwrap();
            assert_eq!(
                (read.title.as_str(), read.x.log, read.y.log, read.series[0].name.as_str()),
                ("A, b", true, false, "One")
            );
            assert_eq!([&read.series[0].points, &read.series[1].points], data.each_ref());
            assert_eq!(chart(&script.replace('\n', " ").replace("\"A, b\"", "“A, b”")), Ok(read));
        }
        assert_eq!(
            chart("plot 'data.txt' with lines"),
            Err("its data is not in the script".to_owned())
        );
    }
}
