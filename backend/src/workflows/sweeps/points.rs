//! A sweep's points, from a grid or a table.

use hpc_portal_api_types::workflows::{GridAxis, SweepRequest};
use hpc_portal_shared::words;

use crate::failure::Failure;

/// Slurm's default `MaxArraySize` allows no higher task.
const MAX_POINTS: usize = 1000;
const MAX_PARAMETERS: usize = 20;
const MAX_VALUE_BYTES: usize = 200;
/// A shell or Slurm would go wrong if these were set.
const TAKEN_NAMES: [&str; 9] =
    ["PATH", "HOME", "IFS", "UID", "EUID", "PPID", "PWD", "RANDOM", "point"];
const TAKEN_PREFIXES: [&str; 3] = ["SLURM_", "BASH", "SWEEP_"];

#[derive(Debug, PartialEq)]
pub struct Points {
    pub names: Vec<String>,
    /// Each point's values, in the order of the names.
    pub rows: Vec<Vec<String>>,
}

impl Points {
    pub fn of(request: &SweepRequest) -> Result<Self, Failure> {
        let (points, field) = match (request.grid.is_empty(), request.table.trim().is_empty()) {
            (false, true) => (Self::from_grid(&request.grid), "grid"),
            (true, false) => (Self::from_table(&request.table), "table"),
            _ => (Err("Give either a grid or a table of parameters.".to_owned()), "grid"),
        };

        points.and_then(Self::checked).map_err(|why| Failure::invalid(why).at(field))
    }

    /// The last parameter changes fastest.
    fn from_grid(grid: &[GridAxis]) -> Result<Self, String> {
        if let Some(axis) = grid.iter().find(|axis| axis.values.is_empty()) {
            return Err(format!("{} has no value.", axis.name));
        }
        let count = grid.iter().map(|axis| axis.values.len()).fold(1, usize::saturating_mul);
        check_size(count, grid.len())?;
        grid.iter().flat_map(|axis| &axis.values).try_for_each(|value| check_value(value))?;

        let mut rows = vec![Vec::new()];
        for axis in grid {
            let extend = |row: Vec<String>| {
                axis.values
                    .iter()
                    .map(move |value| [row.as_slice(), std::slice::from_ref(value)].concat())
            };
            rows = rows.into_iter().flat_map(extend).collect();
        }
        Ok(Self { names: grid.iter().map(|axis| axis.name.clone()).collect(), rows })
    }

    /// It takes what a spreadsheet saves, or copies.
    fn from_table(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let first_line = text.lines().next().unwrap_or_default();
        let delimiter = first_line.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');

        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut rows: Vec<Vec<String>> = Vec::new();

        for record in reader.records() {
            let record = record.map_err(|why| format!("The table cannot be read: {why}."))?;
            let is_excels_hint = rows.is_empty() && record.get(0) == Some("sep=");
            if is_excels_hint || record.iter().all(str::is_empty) {
                continue;
            }

            // A spreadsheet also saves the empty columns on the right.
            let mut cells: Vec<&str> = record.iter().collect();
            let width = rows.first().map_or(0, Vec::len);
            while cells.len() > width && cells.last() == Some(&"") {
                cells.pop();
            }
            check_size(rows.len().max(1), cells.len())?;

            if width > 0 && cells.len() != width {
                let number = rows.len();
                let values = words::count(cells.len() as u64, "value");
                let names = words::count(width as u64, "name");
                return Err(format!("Point {number} has {values}, and the first row has {names}."));
            }
            cells.iter().try_for_each(|cell| check_value(cell))?;
            rows.push(cells.into_iter().map(str::to_owned).collect());
        }

        if rows.len() < 2 {
            return Err("The table needs a row of names, and then a row for each point.".to_owned());
        }
        Ok(Self { names: rows.remove(0), rows })
    }

    fn checked(self) -> Result<Self, String> {
        for (index, name) in self.names.iter().enumerate() {
            let is_variable = name.starts_with(|first: char| !first.is_ascii_digit())
                && name.len() <= MAX_VALUE_BYTES
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if !is_variable {
                return Err(format!(
                    "“{name}” cannot be a variable's name. Use letters, digits and _."
                ));
            }
            if TAKEN_NAMES.contains(&name.as_str())
                || TAKEN_PREFIXES.iter().any(|start| name.starts_with(start))
            {
                return Err(format!("The name {name} is taken. Choose another."));
            }
            if self.names[..index].contains(name) {
                return Err(format!("{name} is there twice."));
            }
        }
        Ok(self)
    }

    pub fn numbers(&self) -> Vec<u32> {
        (1..=self.rows.len() as u32).collect()
    }

    /// The text with a point's number and values in place of `{point}` and `{name}`.
    pub fn fill_in(&self, pattern: &str, number: u32) -> String {
        let row = &self.rows[number as usize - 1];
        let mut pieces = pattern.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();

        for piece in pieces {
            let known = piece.split_once('}').and_then(|(name, rest)| {
                let index = self.names.iter().position(|known| known == name);
                let value = index.map(|index| row[index].clone());
                Some(value.or_else(|| (name == "point").then(|| number.to_string()))? + rest)
            });
            filled += &known.unwrap_or_else(|| format!("{{{piece}"));
        }
        filled
    }
}

fn check_size(points: usize, parameters: usize) -> Result<(), String> {
    if points > MAX_POINTS {
        return Err("A sweep can have at most 1,000 points.".to_owned());
    }
    if parameters > MAX_PARAMETERS {
        return Err(format!("A sweep can have at most {MAX_PARAMETERS} parameters."));
    }
    Ok(())
}

fn check_value(value: &str) -> Result<(), String> {
    if value.len() > MAX_VALUE_BYTES || value.contains(char::is_control) {
        return Err(format!("A value must be one line of at most {MAX_VALUE_BYTES} bytes."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> Result<Points, String> {
        let request = SweepRequest { table: text.to_owned(), ..SweepRequest::default() };
        Points::of(&request).map_err(|failure| failure.message)
    }

    #[test]
    fn a_grid_and_a_table_as_spreadsheets_save_it_give_the_same_points() {
        let grid = ["lr = [1e-3, 010]", "data=\"a, b\""].map(|line| GridAxis::parse(line).unwrap());
        let expected =
            Points::of(&SweepRequest { grid: grid.into(), ..SweepRequest::default() }).ok();

        for text in [
            "lr,data\n1e-3,\"a, b\"\n010,\"a, b\"",
            "\u{feff}lr;data\r\n1e-3;a, b\r\n;\r\n010;a, b\r\n",
            "sep=;\nlr;data;;\n1e-3;a, b;;\n010;a, b;;\n",
            "\nlr\tdata\n1e-3\ta, b\n 010 \ta, b\n\n",
        ] {
            assert_eq!(table(text).ok(), expected, "{text:?}");
        }
        assert_eq!(expected.unwrap().fill_in("r/{lr}-{point}/{x}{", 2), "r/010-2/{x}{");
    }

    #[test]
    fn a_wrong_table_says_what_is_wrong() {
        for (text, cause) in [
            ("lr", "a row for each point"),
            ("a,b\n1,2\n3", "Point 2 has 1 value, and the first row has 2 names"),
            ("a,b,\n1,2,3", "Point 1 has 3 values"),
            ("learning rate\n1", "cannot be a variable"),
            ("a,a\n1,2", "twice"),
            ("PATH\n1", "is taken"),
            ("a\n\"1\n2\"", "one line"),
            (&format!("a{}", "\n1".repeat(1001)), "at most 1,000"),
        ] {
            assert!(table(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
