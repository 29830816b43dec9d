//! Finding where a mark is closed, without reading the same text again for each that is not.

/// Finds the closing marks of one text, which is read from its start to its end.
#[derive(Default)]
pub(super) struct Closers {
    /// The marks that were not in the rest of the text, and so are in no later part of it either.
    absent: Vec<&'static str>,
}

impl Closers {
    /// If `rest` starts with `open`, returns what stands before the next `close` and what after it.
    pub(super) fn between<'a>(
        &mut self,
        rest: &'a str,
        open: &str,
        close: &'static str,
    ) -> Option<(&'a str, &'a str)> {
        let inside = rest.strip_prefix(open)?;
        if self.absent.contains(&close) {
            return None;
        }

        let parts = inside.split_once(close);
        if parts.is_none() {
            self.absent.push(close);
        }
        parts
    }
}
