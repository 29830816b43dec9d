//! Reads `nvidia-smi --query-gpu=… --format=csv`.

use std::collections::BTreeMap;

use super::{is_yes, known_value, parse_link, set_gpus, slowdown_by_margin};
use crate::{
    hardware::{Gpu, Inventory, bounds},
    text::leading_number,
};

/// The limit for a line. A query for every field gives one of about 5 kB.
const MAX_ROW_BYTES: usize = 32 << 10;

/// A header is known as nvidia-smi's by a column whose name starts with one of these.
const COLUMN_PREFIXES: [&str; 8] = [
    "remapped_rows.",
    "pci.",
    "pcie.",
    "memory.",
    "temperature.",
    "utilization.",
    "ecc.",
    "driver_version",
];

/// The columns that tell one GPU from another, the best first.
const ID_COLUMNS: [&str; 4] = ["uuid", "pci.bus_id", "gpu_bus_id", "index"];

struct Header {
    columns: Vec<String>,
    delimiter: char,
}

/// The values of one GPU, by the names of their columns.
type Row = BTreeMap<String, String>;

pub fn read_csv(text: &str, inventory: &mut Inventory) -> Result<bool, String> {
    let mut numbered_lines = text.lines().zip(1_usize..);
    let Some(header) = numbered_lines.find_map(|(line, _)| parse_header(line)) else {
        return Ok(false);
    };

    let rows = parse_rows(&header, numbered_lines)?;
    let first_row = rows.first().cloned().ok_or("nvidia-smi's CSV has a header, but no GPU")?;

    let gpus = rows.into_iter().map(parse_gpu).collect();
    set_gpus(inventory, gpus, field(&first_row, "count"), field(&first_row, "driver_version"));
    Ok(true)
}

fn parse_header(line: &str) -> Option<Header> {
    if line.len() > MAX_ROW_BYTES || !COLUMN_PREFIXES.iter().any(|prefix| line.contains(prefix)) {
        return None;
    }

    let mut delimiters = [',', ';', '\t'].into_iter();
    let delimiter = delimiters.find(|delimiter| line.trim().contains(*delimiter)).unwrap_or(',');
    let headings = split_cells(line, delimiter);
    let columns: Vec<String> = headings.iter().map(|heading| column_name(heading)).collect();

    let has_only_names = columns.iter().all(|column| is_column_name(column));
    let has_known_column = columns.iter().any(|column| has_known_prefix(column));
    (has_only_names && has_known_column).then_some(Header { columns, delimiter })
}

/// The name in a heading such as `memory.total [MiB]`.
fn column_name(heading: &str) -> String {
    let without_unit = heading.split(" [").next().unwrap_or_default();
    without_unit.to_ascii_lowercase()
}

fn is_column_name(name: &str) -> bool {
    name.chars().all(|character| character.is_ascii_alphanumeric() || "._".contains(character))
}

fn has_known_prefix(column: &str) -> bool {
    COLUMN_PREFIXES.iter().any(|prefix| column.starts_with(prefix))
}

/// The last row of each GPU, from the lines below the header.
fn parse_rows<'a>(
    header: &Header,
    numbered_lines: impl Iterator<Item = (&'a str, usize)>,
) -> Result<Vec<Row>, String> {
    let mut rows: Vec<Row> = Vec::new();

    for (line, number) in numbered_lines {
        if line.trim().is_empty() || parse_header(line).is_some() {
            continue;
        }

        bounds::GPUS.check(rows.len())?;
        if line.len() > MAX_ROW_BYTES {
            return Err(format!("line {number} is too long to be a row of nvidia-smi's"));
        }

        let values = split_cells(line, header.delimiter);
        let is_below_table = values.len() == 1 && header.columns.len() > 1;
        if is_below_table {
            break;
        }
        if values.len() != header.columns.len() {
            return Err(format!(
                "line {number}: nvidia-smi's header has {} columns, and this row has {}",
                header.columns.len(),
                values.len()
            ));
        }

        let fields = header.columns.iter().cloned().zip(values);
        let row: Row = fields.filter(|(column, _)| !column.is_empty()).collect();

        // `--loop` prints each GPU again and again.
        match index_of_same_gpu(&rows, &row) {
            Some(index) => rows[index] = row,
            None => rows.push(row),
        }
    }
    Ok(rows)
}

fn index_of_same_gpu(earlier_rows: &[Row], row: &Row) -> Option<usize> {
    let id_column = ID_COLUMNS.into_iter().find(|column| row.contains_key(*column))?;
    earlier_rows.iter().position(|earlier| earlier[id_column] == row[id_column])
}

fn split_cells(line: &str, delimiter: char) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter as u8)
        .from_reader(line.trim().as_bytes());

    let mut cells = Vec::new();
    for record in reader.records().flatten() {
        cells.extend(record.iter().map(|cell| cell.trim().to_owned()));
    }
    cells
}

fn parse_gpu(row: Row) -> Gpu {
    let value = |column: &str| field(&row, column);
    let celsius = value("temperature.gpu");

    Gpu {
        address: value("pci.bus_id").or_else(|| value("gpu_bus_id")).map(str::to_owned),
        name: value("name").map(str::to_owned),
        memory_mib: value("memory.total").and_then(leading_number),
        celsius: celsius.and_then(leading_number),
        slowdown_celsius: slowdown_by_margin(celsius, value("temperature.gpu.tlimit"), "0"),
        busy_percent: value("utilization.gpu").and_then(leading_number),
        corrected_ecc_errors: value("ecc.errors.corrected.volatile.total").and_then(leading_number),
        uncorrected_ecc_errors: value("ecc.errors.uncorrected.volatile.total")
            .and_then(leading_number),
        row_remapping_failed: value("remapped_rows.failure").map(is_yes),
        row_remapping_pending: value("remapped_rows.pending").map(is_yes),
        vbios: value("vbios_version").map(str::to_owned),
        capable: parse_link(value("pcie.link.gen.max"), value("pcie.link.width.max")),
        running: parse_link(value("pcie.link.gen.current"), value("pcie.link.width.current")),
        mig_enabled: value("mig.mode.current").map(|mode| mode == "Enabled"),
        mig_memory_mib: Vec::new(),
        fields: row,
    }
}

fn field<'a>(row: &'a Row, column: &str) -> Option<&'a str> {
    known_value(row.get(column)?)
}
