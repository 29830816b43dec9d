//! CSV, with commas, semicolons or tabs. Either each row is one point, under
//! `benchmark,series,x_unit,x,y_unit,y`, or one column is `bytes` or `nodes` and each other
//! column is a measure, such as `Latency (us)`.

use super::{Dimension, MAX_POINTS, Output, Point, Series, over_time::Runs};
use crate::text::number;

struct Sheet {
    header: Vec<String>,
    /// Each with its line's number.
    rows: Vec<(u64, Vec<String>)>,
}

fn dimension(word: &str) -> Option<Dimension> {
    match word.to_lowercase().as_str() {
        "bytes" | "byte" | "size" | "size (bytes)" | "message size" | "message size (bytes)" => {
            Some(Dimension::Bytes)
        }
        "nodes" | "node" | "hosts" => Some(Dimension::Nodes),
        _ => None,
    }
}

fn is_prompt(row: &[String]) -> bool {
    matches!(row, [only] if only.ends_with(['$', '#', '%', '>']))
}

impl Sheet {
    fn find(text: &str) -> Option<Self> {
        let mut offset = 0;
        for (line, above) in text.split_inclusive('\n').zip(0_u64..).take(50) {
            for mark in
                [b',', b';', b'\t'].into_iter().filter(|mark| line.as_bytes().contains(mark))
            {
                let mut builder = csv::ReaderBuilder::new();
                let reader =
                    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(mark);
                let mut rows =
                    reader.from_reader(&text.as_bytes()[offset..]).into_records().flatten().map(
                        |row| {
                            let number = above + row.position().map_or(0, csv::Position::line);
                            (number, row.iter().map(str::to_owned).collect::<Vec<String>>())
                        },
                    );
                let sheet = Self { header: rows.next()?.1, rows: Vec::new() };
                if sheet.column("y").or(sheet.column("y_unit")).is_some()
                    || sheet.across().is_some()
                {
                    return Some(Self {
                        rows: rows
                            .filter(|(_, row)| {
                                row.iter().any(|cell| !cell.is_empty()) && !is_prompt(row)
                            })
                            .take(MAX_POINTS + 1)
                            .collect(),
                        ..sheet
                    });
                }
            }
            offset += line.len();
        }
        None
    }

    /// The column of sizes or node counts, in a sheet whose other columns are measures.
    fn across(&self) -> Option<(usize, Dimension)> {
        let mut headings = self.header.iter().enumerate();
        let (index, by) =
            headings.find_map(|(index, heading)| Some((index, dimension(heading)?)))?;

        // Many a table that is no benchmark has a column called "size" or "node".
        let has_a_measure = self
            .header
            .iter()
            .any(|heading| heading.ends_with([')', ']']) && dimension(heading).is_none());
        (self.header.len() > 1 && (index == 0 || has_a_measure)).then_some((index, by))
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|it| it.eq_ignore_ascii_case(name))
    }
}

/// One file writes all its decimals in one way.
fn decimal(cell: &str, has_decimal_commas: bool) -> Result<f64, String> {
    let plain = match cell.rsplit_once(',') {
        Some((whole, fraction)) if has_decimal_commas && !fraction.contains('.') => {
            format!("{}.{fraction}", whole.replace('.', ""))
        }
        _ if cell.contains(if has_decimal_commas { '.' } else { ',' }) => {
            return Err(format!(
                "“{cell:.60}” is ambiguous beside the file's other numbers; save it without thousands separators"
            ));
        }
        _ => cell.to_owned(),
    };
    number(&plain).ok_or_else(|| format!("“{cell:.60}” is not a number"))
}

fn whole(cell: &str) -> Result<u64, String> {
    let bare = cell.strip_suffix(".0").or(cell.strip_suffix(",0")).unwrap_or(cell);
    bare.parse().map_err(|_| {
        format!(
            "“{cell:.60}” is not a whole number; write sizes and counts in full, without separators"
        )
    })
}

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    super::check_cells(text, b",;\t")?;
    let Some(sheet) = Sheet::find(text) else { return Ok(None) };
    if sheet.rows.len() > MAX_POINTS || sheet.header.len() > super::MAX_SERIES + 1 {
        return Err(super::too_many_values());
    }

    let is_long = sheet.column("y").or(sheet.column("y_unit")).is_some();
    if let Some(lacking) = ["benchmark", "y_unit", "y"]
        .into_iter()
        .find(|name| is_long && sheet.column(name).is_none())
    {
        return Err(format!(
            "the CSV has no column called {lacking}; its header must be benchmark,series,x_unit,x,y_unit,y"
        ));
    } else if sheet.rows.is_empty() {
        return Err("the CSV has a header, but no rows".to_owned());
    }
    let y_column = sheet.column("y");
    let across = sheet.across().filter(|_| !is_long);
    let is_value = |index: &usize| match across {
        Some((x_column, _)) => *index != x_column,
        None => y_column == Some(*index),
    };
    let values = || {
        sheet
            .rows
            .iter()
            .flat_map(|(_, row)| row.iter().enumerate().filter(|(index, _)| is_value(index)))
    };
    // "1,234" alone could be either, so it takes one comma that cannot be a thousands separator.
    let has_decimal_commas = values().any(|(_, cell)| {
        cell.rsplit_once(',').is_some_and(|(whole, rest)| {
            !rest.contains('.') && (rest.len() != 3 || whole == "0" || whole.contains('.'))
        })
    });
    let mut output = Output::of("csv");
    let mut dated = Runs::default();
    for (line, row) in &sheet.rows {
        let added = match across {
            _ if row.iter().skip(sheet.header.len()).any(|cell| !cell.is_empty()) => Err("it has more cells than the header; with decimal commas, separate cells by semicolons".to_owned()),
            Some(across) => wide_row(&mut output, &sheet, across, row, has_decimal_commas),
            None => long_row(&mut output, &mut dated, &sheet, row, has_decimal_commas),
        };
        added.map_err(|why| format!("line {line}: {why}"))?;
        if output.is_spoilt() {
            break;
        }
    }
    Ok(Some(dated.join(output)))
}

/// The portal puts a quote before a name that a spreadsheet would run, or take for a number.
fn unguarded(cell: &str) -> &str {
    let is_guarded =
        |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit() || "=+-@".contains(c));
    cell.strip_prefix('\'').filter(is_guarded).unwrap_or(cell)
}

fn long_row(
    output: &mut Output,
    dated: &mut Runs,
    sheet: &Sheet,
    row: &[String],
    has_decimal_commas: bool,
) -> Result<(), String> {
    let cell =
        |name: &str| sheet.column(name).and_then(|index| row.get(index)).map_or("", String::as_str);
    if let Some(empty) = ["benchmark", "y"].into_iter().find(|name| cell(name).is_empty()) {
        return Err(format!("{empty} is empty"));
    }
    let [test, label, unit] = ["benchmark", "series", "y_unit"].map(|name| unguarded(cell(name)));
    let y = decimal(cell("y"), has_decimal_commas)?;

    let by =
        match cell("x_unit") {
            "" if cell("x").is_empty() => None,
            word if word.eq_ignore_ascii_case("time") => {
                return dated.add([test, label, cell("x"), unit], y);
            }
            word => Some(dimension(word).ok_or_else(|| {
                format!("x_unit is “{word:.60}”, and must be bytes, nodes or time")
            })?),
        };
    let stack = Some(label.to_owned()).filter(|label| !label.is_empty());
    let point = Point { x: by.map(|_| whole(cell("x"))).transpose()?, y };
    output.push(Series { stack, ..Series::new(test, "", unit, by) }, point);
    Ok(())
}

fn wide_row(
    output: &mut Output,
    sheet: &Sheet,
    (x_column, by): (usize, Dimension),
    row: &[String],
    has_decimal_commas: bool,
) -> Result<(), String> {
    let x = Some(whole(row.get(x_column).map_or("", String::as_str))?);

    for (index, (heading, cell)) in sheet.header.iter().zip(row).enumerate() {
        if index == x_column || cell.is_empty() {
            continue;
        }
        let (name, unit) = heading.rsplit_once(['(', '[']).ok_or_else(|| {
            format!("the column “{heading:.60}” needs a unit, as in “Latency (us)”")
        })?;
        let series = Series::new(name.trim(), "", unit.trim_end_matches([')', ']']), Some(by));
        output.push(series, Point { x, y: decimal(cell, has_decimal_commas)? });
    }
    Ok(())
}
