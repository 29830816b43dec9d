//! The live parts of pages, in Leptos. The server renders each one to HTML, which is complete
//! without JavaScript. An island then runs in the browser, and the others are drawn again here.

// A view's type nests as deep as its markup.
#![recursion_limit = "256"]

mod array_page;
mod bars;
mod chart;
mod composer;
mod diagnosis;
mod efficiency;
mod health;
mod job_controls;
mod job_list;
mod job_page;
mod job_row;
mod nodes;
mod output;
mod overview;
mod queue;
mod served;
mod sessions;
mod spark;
mod status;
mod stream;
mod widgets;

pub use array_page::{LiveArray, array_page};
pub use bars::{bars, bars_over_time};
pub use chart::{chart, chart_with_csv};
pub use composer::{Composer, SessionForm};
pub use health::{LiveHealth, health_board, health_board_at};
pub use job_list::{ListKind, LiveJobs, jobs_form, table as job_table};
pub use job_page::{DrawnJob, LiveJob};
pub use nodes::{LiveNodes, node_with_jobs};
pub use overview::{LiveOverview, overview};
pub use queue::{live_queue, queue_page};
pub use sessions::{LiveSessions, session_cards};
pub use status::{LiveStatus, free_now, meter};
pub use widgets::state_badge;

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    std::panic::set_hook(Box::new(|panic| leptos::logging::error!("{panic}")));
    leptos::mount::hydrate_islands();
}
