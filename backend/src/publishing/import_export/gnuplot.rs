//! A gnuplot script that has its data in it, as a chart.
//!
//! It is read word by word, not line by line: text copied from a rendered wiki page has lost its
//! line breaks, and has curly quotes.

use std::iter::Peekable;

use hpc_portal_shared::chart::{Chart, Series};

pub(super) fn read_chart(script: &str) -> Result<Chart, String> {
    let words = split_words(script);
    let plot = words.iter().position(|word| word == "plot").ok_or("it has no plot command")?;

    let mut chart = Chart::default();
    apply_settings(&mut chart, &words[..plot]);

    let mut after_plot = words[plot + 1..].iter().map(String::as_str).peekable();
    chart.series = read_plot_command(&mut after_plot)?;
    for series in &mut chart.series {
        read_points(series, &mut after_plot)?;
    }

    chart.validate()?;
    Ok(chart)
}

/// The chart as a block of Markdown.
pub(super) fn markdown_block(chart: &Chart) -> String {
    format!("```chart\n{}```", toml::to_string(chart).unwrap_or_default())
}

/// The script's words without its comments. A quoted text is one word.
fn split_words(script: &str) -> Vec<String> {
    let lines: Vec<&str> =
        script.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let text = lines.join(" ").replace(['“', '”'], "\"").replace(['‘', '’'], "'");

    let mut words = Vec::new();
    let mut rest = text.as_str();
    loop {
        rest = rest.trim_start_matches(|next: char| is_separator(next) || next == '\\');

        let (word, after) = match rest.chars().next() {
            None => return words,
            Some(quote @ ('"' | '\'')) => rest[1..].split_once(quote).unwrap_or((&rest[1..], "")),
            Some(_) => rest.split_at(rest.find(is_separator).unwrap_or(rest.len())),
        };

        words.push(word.to_owned());
        rest = after;
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || ",;".contains(character)
}

fn parse_number(word: &str) -> Option<f64> {
    word.parse().ok()
}

/// Applies the `set` commands that stand before `plot`.
fn apply_settings(chart: &mut Chart, words: &[String]) {
    for setting in words.split(|word| word == "set") {
        let name = setting.first().map(String::as_str);
        let value = setting.get(1).cloned();

        match (name, value) {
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
}

/// Reads the arguments of `plot`, up to the first number of the data. The series have no points yet.
fn read_plot_command<'a>(
    words: &mut Peekable<impl Iterator<Item = &'a str>>,
) -> Result<Vec<Series>, String> {
    let mut all_series: Vec<Series> = Vec::new();

    while let Some(word) = words.next_if(|word| parse_number(word).is_none()) {
        if matches!(word, "-" | "") {
            let name = format!("Series {}", all_series.len() + 1);
            all_series.push(Series { name, points: Vec::new() });
            continue;
        }

        let Some(series) = all_series.last_mut() else {
            let is_axis_range = word.starts_with('[');
            if is_axis_range {
                continue;
            }
            return Err("its data is not in the script".to_owned());
        };

        match word {
            "title" | "t" | "ti" => series.name = words.next().unwrap_or_default().to_owned(),
            "using" | "u" => {
                let columns = words.next();
                if columns != Some("1:2") {
                    return Err("only “using 1:2” is understood".to_owned());
                }
            }
            // A style's value is skipped, so that it is not taken for data.
            "lw" | "lt" | "lc" | "ls" | "pt" | "ps" | "dt" | "linewidth" | "linetype"
            | "linecolor" | "pointtype" | "pointsize" => {
                words.next();
            }
            _ => {}
        }
    }
    Ok(all_series)
}

/// Reads the data of one series, which ends with the word `e`.
fn read_points<'a>(
    series: &mut Series,
    words: &mut impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    let mut numbers = Vec::new();
    for word in words.take_while(|word| *word != "e") {
        numbers.push(parse_number(word).ok_or_else(|| format!("“{word}” is not a number"))?);
    }

    let (pairs, []) = numbers.as_chunks::<2>() else {
        return Err(format!("“{}” does not have two columns", series.name));
    };

    series.points = pairs.iter().map(|[x, y]| (*x, *y)).collect();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_points(random: &mut fastrand::Rng) -> Vec<(f64, f64)> {
        let steps = 1..random.u32(2..9);
        steps.map(|step| (f64::from(step), f64::from(random.u32(1..999)) / 8.0)).collect()
    }

    fn data_block(points: &[(f64, f64)]) -> String {
        let rows: String = points.iter().map(|(x, y)| format!("{x} {y}\n")).collect();
        rows + "e\n"
    }

    #[test]
    fn a_script_reads_the_same_without_its_line_breaks() {
        let mut random = fastrand::Rng::with_seed(10);

        for _ in 0..200 {
            let first = random_points(&mut random);
            let second = random_points(&mut random);
            let rows = data_block(&first) + &data_block(&second);
            let script = format!(
                "set title \"A, b\"\nset log x\nset xtic (1,8)\nplot '-' using 1:2 lw 2 with lines title \"One\", \\\n '-' lw 2\n{rows}"
            );

            let chart = read_chart(&script).unwrap();

            assert_eq!(chart.title, "A, b");
            assert!(chart.x.log);
            assert!(!chart.y.log);
            assert_eq!(chart.series[0].name, "One");
            assert_eq!(chart.series[0].points, first);
            assert_eq!(chart.series[1].points, second);

            let copied = script.replace('\n', " ").replace("\"A, b\"", "“A, b”");
            assert_eq!(read_chart(&copied), Ok(chart));
        }

        assert_eq!(
            read_chart("plot 'data.txt' with lines"),
            Err("its data is not in the script".to_owned())
        );
    }
}
