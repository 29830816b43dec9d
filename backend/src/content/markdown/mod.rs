//! Markdown, as safe HTML with anchors, call-outs, highlighted code, charts and live figures.

mod cache;
mod code;
mod figures;
mod outline;
mod parse;
mod reader;
mod render;
mod scripts;
mod tags;
#[cfg(test)]
mod tests;

pub use cache::{Cache, Drawing, TEXTS_DRAWN};
pub use figures::Quotes;
pub use outline::{Heading, Outline, outline};
pub use reader::ANY_USER;
pub use render::RenderContext;
pub use scripts::find_script;
