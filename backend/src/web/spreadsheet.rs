//! CSV that spreadsheets open safely.

use axum::{http::header, response::IntoResponse};

use crate::failure::Failure;

/// Escapes a cell so that a spreadsheet takes it as text.
///
/// It would otherwise run a cell that starts like a formula, and change one such as `007` or `3-4`.
pub fn text(cell: &str) -> String {
    if looks_like_formula(cell) || looks_like_number_or_date(cell) {
        format!("'{cell}")
    } else {
        cell.to_owned()
    }
}

fn looks_like_formula(cell: &str) -> bool {
    cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

fn looks_like_number_or_date(cell: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();

    cell.contains(is_digit)
        && cell.chars().all(|character| is_digit(character) || "eE.,:/-+% ".contains(character))
}

/// Starts a sheet.
///
/// Excel reads UTF-8 only after a byte order mark. Quotes keep a semicolon from starting a cell.
pub fn writer() -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer("\u{feff}".as_bytes().to_vec())
}

/// Answers with the sheet, as a file to be saved under `name`.
pub fn download(
    name: &str,
    sheet: csv::Result<Vec<u8>>,
) -> Result<impl IntoResponse + use<>, Failure> {
    let body = sheet.map_err(|cause| Failure::internal(&cause))?;

    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    Ok((headers, body))
}
