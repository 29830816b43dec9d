//! Reads CSV, with commas, semicolons or tabs.
//!
//! In a long sheet each row is one point, under `benchmark,series,x_unit,x,y_unit,y`. In a wide
//! sheet one column is `bytes` or `nodes`, and each other column is a measure, such as
//! `Latency (us)`.

use super::{
    Dimension, Output, Point, Series,
    bounds::{self, MAX_POINTS, MAX_SERIES},
    over_time::{DatedRow, DatedRuns},
};
use crate::text::{number, starts_with_digit};

const DELIMITERS: &[u8] = b",;\t";
/// How far down the text a header is looked for.
const MAX_HEADER_LINE: usize = 50;

struct Sheet {
    header: Vec<String>,
    rows: Vec<Row>,
}

struct Row {
    line_number: u64,
    cells: Vec<String>,
}

/// The column of a wide sheet that holds the sizes or the node counts.
#[derive(Clone, Copy)]
struct XColumn {
    index: usize,
    dimension: Dimension,
}

/// Turns the rows of one sheet into points.
struct RowReader<'a> {
    sheet: &'a Sheet,
    /// A long sheet has no such column.
    x_column: Option<XColumn>,
    has_decimal_commas: bool,
    undated: Output,
    dated: DatedRuns,
}

pub(super) fn read(text: &str) -> Result<Option<Output>, String> {
    bounds::check_cells(text, DELIMITERS)?;
    let Some(sheet) = Sheet::find(text) else { return Ok(None) };
    sheet.check()?;

    let mut reader = RowReader::new(&sheet);
    for Row { line_number, cells } in &sheet.rows {
        reader.add_row(cells).map_err(|error| format!("line {line_number}: {error}"))?;
        if !reader.undated.is_complete() {
            break;
        }
    }

    Ok(Some(reader.dated.into_output(reader.undated)))
}

impl Sheet {
    /// The sheet under the first line that is a header with any of the delimiters.
    fn find(text: &str) -> Option<Self> {
        let lines = text.split_inclusive('\n').zip(0_u64..);
        let mut offset = 0;

        for (line, lines_above) in lines.take(MAX_HEADER_LINE) {
            for &delimiter in DELIMITERS {
                if !line.as_bytes().contains(&delimiter) {
                    continue;
                }

                let mut rows = parse_rows(&text[offset..], delimiter, lines_above);
                let mut sheet = Self { header: rows.next()?.cells, rows: Vec::new() };
                if sheet.is_long() || sheet.x_column().is_some() {
                    sheet.rows = rows.filter(Row::has_data).take(MAX_POINTS + 1).collect();
                    return Some(sheet);
                }
            }
            offset += line.len();
        }
        None
    }

    /// Refuses a sheet that is too large, lacks a column or has no rows.
    fn check(&self) -> Result<(), String> {
        if self.rows.len() > MAX_POINTS || self.header.len() > MAX_SERIES + 1 {
            return Err(bounds::too_many_values_error());
        }

        let mut required = ["benchmark", "y_unit", "y"].into_iter();
        if self.is_long()
            && let Some(missing) = required.find(|name| self.column(name).is_none())
        {
            return Err(format!(
                "the CSV has no column called {missing}; its header must be benchmark,series,x_unit,x,y_unit,y"
            ));
        }

        if self.rows.is_empty() {
            return Err("the CSV has a header, but no rows".to_owned());
        }
        Ok(())
    }

    fn is_long(&self) -> bool {
        self.column("y").is_some() || self.column("y_unit").is_some()
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|heading| heading.eq_ignore_ascii_case(name))
    }

    /// The column of sizes or node counts, in a sheet whose other columns are measures.
    fn x_column(&self) -> Option<XColumn> {
        let column = self.header.iter().enumerate().find_map(|(index, heading)| {
            Some(XColumn { index, dimension: parse_dimension(heading)? })
        })?;

        // Many a table that is no benchmark has a column called "size" or "node".
        let has_measure = self.header.iter().any(|heading| is_measure(heading));
        let is_wide = self.header.len() > 1 && (column.index == 0 || has_measure);

        is_wide.then_some(column)
    }

    /// Whether the measured values have decimal commas. One file writes all its decimals in one way.
    fn has_decimal_commas(&self, x_column: Option<XColumn>) -> bool {
        let y_index = self.column("y");
        let holds_values = |index: usize| match x_column {
            Some(x_column) => index != x_column.index,
            None => y_index == Some(index),
        };

        let mut cells = self.rows.iter().flat_map(|row| row.cells.iter().enumerate());
        cells.any(|(index, cell)| holds_values(index) && has_certain_decimal_comma(cell))
    }
}

impl Row {
    /// Whether the row is neither blank nor a shell's prompt.
    fn has_data(&self) -> bool {
        let is_blank = self.cells.iter().all(String::is_empty);
        let is_prompt = matches!(&self.cells[..], [only] if only.ends_with(['$', '#', '%', '>']));

        !is_blank && !is_prompt
    }
}

impl<'a> RowReader<'a> {
    fn new(sheet: &'a Sheet) -> Self {
        let x_column = if sheet.is_long() { None } else { sheet.x_column() };

        Self {
            sheet,
            x_column,
            has_decimal_commas: sheet.has_decimal_commas(x_column),
            undated: Output::new("csv"),
            dated: DatedRuns::default(),
        }
    }

    fn add_row(&mut self, cells: &[String]) -> Result<(), String> {
        let mut surplus_cells = cells.iter().skip(self.sheet.header.len());
        if surplus_cells.any(|cell| !cell.is_empty()) {
            return Err(
                "it has more cells than the header; with decimal commas, separate cells by semicolons"
                    .to_owned(),
            );
        }

        match self.x_column {
            Some(x_column) => self.add_wide_row(x_column, cells),
            None => self.add_long_row(cells),
        }
    }

    fn add_long_row(&mut self, cells: &[String]) -> Result<(), String> {
        let sheet = self.sheet;
        let cell = |name: &str| {
            let cell = sheet.column(name).and_then(|index| cells.get(index));
            cell.map_or("", String::as_str)
        };

        if let Some(name) = ["benchmark", "y"].into_iter().find(|name| cell(name).is_empty()) {
            return Err(format!("{name} is empty"));
        }

        let test = without_formula_guard(cell("benchmark"));
        let label = without_formula_guard(cell("series"));
        let unit = without_formula_guard(cell("y_unit"));
        let value = parse_decimal(cell("y"), self.has_decimal_commas)?;

        let x_unit = cell("x_unit");
        if x_unit.eq_ignore_ascii_case("time") {
            return self.dated.add(DatedRow { test, label, time: cell("x"), unit, value });
        }

        let is_single_value = x_unit.is_empty() && cell("x").is_empty();
        let dimension = if is_single_value { None } else { Some(parse_x_unit(x_unit)?) };
        let x = if is_single_value { None } else { Some(parse_whole_number(cell("x"))?) };

        let stack = (!label.is_empty()).then(|| label.to_owned());
        let series = Series { stack, ..Series::new(test, "", unit, dimension) };
        self.undated.add_point(series, Point { x, y: value });
        Ok(())
    }

    fn add_wide_row(&mut self, x_column: XColumn, cells: &[String]) -> Result<(), String> {
        let x_cell = cells.get(x_column.index).map_or("", String::as_str);
        let x = Some(parse_whole_number(x_cell)?);

        for (index, (heading, cell)) in self.sheet.header.iter().zip(cells).enumerate() {
            if index == x_column.index || cell.is_empty() {
                continue;
            }

            let (name, unit) = heading.rsplit_once(['(', '[']).ok_or_else(|| {
                format!("the column “{heading:.60}” needs a unit, as in “Latency (us)”")
            })?;
            let unit = unit.trim_end_matches([')', ']']);
            let value = parse_decimal(cell, self.has_decimal_commas)?;

            let series = Series::new(name.trim(), "", unit, Some(x_column.dimension));
            self.undated.add_point(series, Point { x, y: value });
        }
        Ok(())
    }
}

fn parse_rows(text: &str, delimiter: u8, lines_above: u64) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());

    reader.into_records().flatten().map(move |record| Row {
        line_number: lines_above + record.position().map_or(0, csv::Position::line),
        cells: record.iter().map(str::to_owned).collect(),
    })
}

fn parse_dimension(word: &str) -> Option<Dimension> {
    match word.to_lowercase().as_str() {
        "bytes" | "byte" | "size" | "size (bytes)" | "message size" | "message size (bytes)" => {
            Some(Dimension::Bytes)
        }
        "nodes" | "node" | "hosts" => Some(Dimension::Nodes),
        _ => None,
    }
}

fn parse_x_unit(word: &str) -> Result<Dimension, String> {
    parse_dimension(word)
        .ok_or_else(|| format!("x_unit is “{word:.60}”, and must be bytes, nodes or time"))
}

fn is_measure(heading: &str) -> bool {
    heading.ends_with([')', ']']) && parse_dimension(heading).is_none()
}

/// Whether a cell has a comma that cannot be a thousands separator. "1,234" alone could be either.
fn has_certain_decimal_comma(cell: &str) -> bool {
    let Some((whole, fraction)) = cell.rsplit_once(',') else { return false };
    !fraction.contains('.') && (fraction.len() != 3 || whole == "0" || whole.contains('.'))
}

fn parse_decimal(cell: &str, has_decimal_commas: bool) -> Result<f64, String> {
    let thousands_separator = if has_decimal_commas { '.' } else { ',' };

    let with_decimal_point = if has_decimal_commas
        && let Some((whole, fraction)) = cell.rsplit_once(',')
        && !fraction.contains('.')
    {
        format!("{}.{fraction}", whole.replace('.', ""))
    } else if cell.contains(thousands_separator) {
        return Err(format!(
            "“{cell:.60}” is ambiguous beside the file's other numbers; save it without thousands separators"
        ));
    } else {
        cell.to_owned()
    };

    number(&with_decimal_point).ok_or_else(|| format!("“{cell:.60}” is not a number"))
}

fn parse_whole_number(cell: &str) -> Result<u64, String> {
    let digits = cell.strip_suffix(".0").or(cell.strip_suffix(",0")).unwrap_or(cell);

    digits.parse().map_err(|_| {
        format!(
            "“{cell:.60}” is not a whole number; write sizes and counts in full, without separators"
        )
    })
}

/// Drops the quote that the portal puts before a name that a spreadsheet would run, or take for a
/// number.
fn without_formula_guard(cell: &str) -> &str {
    let Some(name) = cell.strip_prefix('\'') else { return cell };
    let needs_guard = starts_with_digit(name) || name.starts_with(['=', '+', '-', '@']);

    if needs_guard { name } else { cell }
}
