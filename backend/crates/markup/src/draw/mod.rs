//! From a tree to safe HTML.
//!
//! An author's HTML is sanitised. The portal's own widgets are put in afterwards, in slots whose
//! names no author can guess.

pub mod diagram;
mod faults;
pub mod icon;
mod math;
mod sanitiser;
mod widgets;
mod writer;

pub use faults::faults;

use crate::{CodeBlock, Node};

/// What the caller draws itself.
pub trait Host {
    /// A block of code as safe HTML.
    fn code(&mut self, block: &CodeBlock) -> String;

    /// What `diagram::lay_out` gives, if it ends within the caller's limits.
    fn lay_out(&mut self, diagram: &str) -> Option<String>;
}

/// A text as HTML that is not yet safe, with a slot for each widget.
pub struct Draft<'a> {
    html: String,
    widgets: widgets::Widgets<'a>,
}

impl<'a> Draft<'a> {
    /// `secret` names the slots. It holds only letters, digits, `-` and `_`.
    pub fn new(nodes: &'a [Node], secret: &str) -> Self {
        let mut widgets = widgets::Widgets::new(secret);
        let html = writer::write(nodes, &mut widgets);
        Self { html, widgets }
    }

    /// What the sanitiser will be given, for a caller that limits its depth and size.
    pub fn unsafe_html(&self) -> &str {
        &self.html
    }

    /// The safe HTML. `name` tells this text's tabs from those of another on the same page.
    pub fn finish(self, name: &str, host: &mut dyn Host) -> String {
        self.widgets.fill_slots(&sanitiser::clean(&self.html), name, host)
    }
}

/// Runs a library's code, which was not written for whatever an author types.
fn without_panic<T>(
    draw: impl FnOnce() -> Result<T, String> + std::panic::UnwindSafe,
) -> Result<T, String> {
    std::panic::catch_unwind(draw).unwrap_or_else(|_| Err("it cannot be read".to_owned()))
}
