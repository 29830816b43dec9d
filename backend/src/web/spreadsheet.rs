//! CSV that spreadsheets open safely.

use axum::{http::header, response::IntoResponse};

use crate::failure::Failure;

/// A spreadsheet would run a cell that starts like a formula, and change one such as `007` or `3-4`.
pub fn text(cell: &str) -> String {
    let is_number_or_date = cell.contains(|c: char| c.is_ascii_digit())
        && cell.chars().all(|c| c.is_ascii_digit() || "eE.,:/-+% ".contains(c));
    let is_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula || is_number_or_date { format!("'{cell}") } else { cell.to_owned() }
}

/// Excel reads UTF-8 only after a byte order mark. Quotes keep a semicolon from starting a cell.
pub fn writer() -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer("\u{feff}".as_bytes().to_vec())
}

pub fn download(
    name: &str,
    sheet: csv::Result<Vec<u8>>,
) -> Result<impl IntoResponse + use<>, Failure> {
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, sheet.map_err(|cause| Failure::internal(&cause))?))
}
