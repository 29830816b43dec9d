//! How well a job used what it held.

use hpc_portal_shared::{
    job::{Efficiency, Measure},
    words,
};
use leptos::prelude::*;

/// Writes an amount with its unit.
type FormatAmount = fn(u64) -> String;

pub fn card(efficiency: Efficiency) -> impl IntoView {
    let meters = [
        Some(meter("CPU", efficiency.cpu, words::duration)),
        Some(meter("Memory", efficiency.memory, words::mebibytes)),
        efficiency.gpu.map(|gpu| meter("GPU", gpu, words::duration)),
        Some(meter("Time", efficiency.time, words::duration)),
    ];
    let advice = efficiency.advice.into_iter().map(|advice| view! { <p>{advice}</p> });

    view! {
        <section class="card stack diagnosis">
            <h2>"Efficiency"</h2>
            <dl class="meters">{meters}</dl>
            {advice.collect_view()}
        </section>
    }
}

fn meter(label: &'static str, measure: Measure, format_amount: FormatAmount) -> impl IntoView {
    let (figure, detail) = figure_and_detail(measure, format_amount);
    let bar = measure.percent().map(|percent| {
        view! { <progress aria-hidden="true" max="100" value=format!("{percent:.0}")></progress> }
    });

    view! {
        <div>
            <dt>{label}</dt>
            <dd>
                <strong>{figure}</strong>
                {detail}
                {bar}
            </dd>
        </div>
    }
}

/// A meter's bold figure, and the text that follows it.
fn figure_and_detail(measure: Measure, format_amount: FormatAmount) -> (String, String) {
    let amount = |value: f64| {
        if is_fraction(value) {
            format!("under {}", format_amount(1))
        } else {
            format_amount(value.round() as u64)
        }
    };

    let Some(used) = measure.used else {
        return (String::new(), "Not measured".to_owned());
    };
    let Some((held, percent)) = measure.held.zip(measure.percent()) else {
        return (amount(used), String::new());
    };

    let figure = if is_fraction(percent) { "<1%".to_owned() } else { format!("{percent:.0}%") };
    (figure, format!(" used: {} of {}", amount(used), amount(held)))
}

fn is_fraction(value: f64) -> bool {
    value > 0.0 && value < 1.0
}
