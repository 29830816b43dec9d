//! Tables, whether they are drawn, or written as lists or as CSV.

use pandoc_ast::{Block, Row, TableBody, TableHead};

use super::{
    directive::Written,
    write::{Writer, with_caption},
};
use crate::edits::hang;

struct Cell {
    text: String,
    rows: i64,
    columns: i64,
    /// Whether it holds one line at most.
    is_simple: bool,
}

/// The rows of a `csv-table` as those of a `list-table`.
pub(super) fn csv_as_list(text: &str, written: &Written) -> String {
    let delimiter = match written.option("delim") {
        Some("tab") => b'\t',
        Some("space") => b' ',
        stated => stated.and_then(|sign| sign.bytes().next()).unwrap_or(b','),
    };

    let header = rows_as_list(written.option("header").unwrap_or_default(), b',');
    header + &rows_as_list(text, delimiter)
}

fn rows_as_list(text: &str, delimiter: u8) -> String {
    // docutils lets spaces stand before a cell's quotes.
    let delimiter_sign = char::from(delimiter);
    let cells: Vec<&str> =
        text.split(delimiter_sign)
            .map(|cell| {
                if cell.trim_start_matches(' ').starts_with('"') { cell.trim_start() } else { cell }
            })
            .collect();
    let text = cells.join(delimiter_sign.encode_utf8(&mut [0; 4]));

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut list = String::new();

    for record in reader.records().flatten() {
        for (index, cell) in record.iter().enumerate() {
            let lines: Vec<&str> = cell.trim().lines().map(str::trim).collect();
            let marker = if index == 0 { "* - " } else { "  - " };

            // An escaped space is nothing, and keeps an empty cell in its list.
            let cell = if lines.is_empty() { "\\ \\ ".to_owned() } else { lines.join("\n") };
            list += &format!("{marker}{}\n", hang(&cell, marker.len()));
        }
    }
    list
}

impl Writer<'_> {
    pub(super) fn drawn_table(
        &mut self,
        caption: &[Block],
        (_, head): &TableHead,
        bodies: &[TableBody],
    ) -> String {
        let body_rows = bodies.iter().flat_map(|(_, _, leading, rows)| leading.iter().chain(rows));
        let rows: Vec<Vec<Cell>> =
            head.iter().chain(body_rows).map(|row| self.drawn_row(row)).collect();

        with_caption(table(&rows, head.len()), &self.blocks(caption))
    }

    fn drawn_row(&mut self, (_, cells): &Row) -> Vec<Cell> {
        cells
            .iter()
            .map(|(_, _, rows, columns, content)| Cell {
                rows: *rows,
                columns: *columns,
                ..self.cell(content)
            })
            .collect()
    }

    /// What is not a list of lists is written as it is.
    pub(super) fn listed_table(&mut self, content: &[Block], header_rows: usize) -> String {
        let mut rows = Vec::new();

        for block in content {
            let Block::BulletList(items) = block else { return self.blocks(content) };

            for item in items {
                let [Block::BulletList(cells)] = item.as_slice() else {
                    return self.blocks(content);
                };
                rows.push(cells.iter().map(|cell| self.cell(cell)).collect());
            }
        }
        table(&rows, header_rows)
    }

    fn cell(&mut self, content: &[Block]) -> Cell {
        let is_simple =
            matches!(content, [] | [Block::Plain(_) | Block::Para(_) | Block::LineBlock(_)]);
        let text = self.blocks(content);

        Cell { is_simple: is_simple && !text.contains('\n'), text, rows: 1, columns: 1 }
    }
}

fn table(rows: &[Vec<Cell>], header_rows: usize) -> String {
    let is_plain = |cell: &Cell| cell.is_simple && cell.rows == 1 && cell.columns == 1;

    match rows {
        [] => String::new(),
        [header, body @ ..] if header_rows == 1 && rows.iter().flatten().all(is_plain) => {
            with_bars(header, body)
        }
        _ => as_html(rows, header_rows),
    }
}

fn with_bars(header: &[Cell], body: &[Vec<Cell>]) -> String {
    let width = body.iter().map(Vec::len).fold(header.len(), usize::max);
    let line = |cells: &[Cell]| {
        let texts = cells
            .iter()
            .map(|cell| format!("| {} ", cell.text.replace("\\|", "|").replace('|', "\\|")));
        texts.collect::<String>() + &"| ".repeat(width - cells.len()) + "|"
    };

    let mut lines = vec![line(header), "|---".repeat(width) + "|"];
    lines.extend(body.iter().map(|cells| line(cells)));
    lines.join("\n")
}

/// Between empty lines, a cell of HTML holds Markdown.
fn as_html(rows: &[Vec<Cell>], header_rows: usize) -> String {
    let mut html = "<div class=\"table-scroll\" tabindex=\"0\"><table>\n".to_owned();

    for (index, cells) in rows.iter().enumerate() {
        let tag = if index < header_rows { "th" } else { "td" };
        html += "<tr>\n";

        for cell in cells {
            let spans = [("rowspan", cell.rows), ("colspan", cell.columns)]
                .into_iter()
                .filter(|(_, span)| *span > 1);
            let spans: String = spans.map(|(name, span)| format!(" {name}=\"{span}\"")).collect();
            html += &format!("<{tag}{spans}>\n\n{}\n\n</{tag}>\n", cell.text);
        }
        html += "</tr>\n";
    }
    html + "</table></div>"
}
