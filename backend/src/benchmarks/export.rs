//! The points of charts as CSV, in the form that the portal also imports.

use hpc_portal_shared::timestamp::Timestamp;

use super::charts::{Figure, XAxis};
use crate::web::spreadsheet;

pub(super) fn to_csv(figures: &[Figure]) -> csv::Result<Vec<u8>> {
    let mut sheet = spreadsheet::writer();
    sheet.write_record(["benchmark", "series", "x_unit", "x", "y_unit", "y"])?;

    for figure in figures {
        let test = spreadsheet::text(&figure.test);
        let x_unit = x_unit(figure.x_axis);
        let y_unit = spreadsheet::text(&figure.unit);

        for series in &figure.chart.series {
            let name = spreadsheet::text(&series.name);

            for &(x, y) in &series.points {
                let x = x_cell(figure.x_axis, x);
                sheet.write_record([test.as_str(), &name, x_unit, &x, &y_unit, &y.to_string()])?;
            }
        }
    }

    sheet.into_inner().map_err(|error| error.into_error().into())
}

fn x_unit(x_axis: XAxis) -> &'static str {
    match x_axis {
        XAxis::Size => "bytes",
        XAxis::Nodes => "nodes",
        XAxis::Time => "time",
    }
}

fn x_cell(x_axis: XAxis, x: f64) -> String {
    match x_axis {
        XAxis::Size | XAxis::Nodes => x.to_string(),
        XAxis::Time => Timestamp(x as i64).rfc3339(),
    }
}
