//! Finding where a mark is closed, without reading the same text again for each that is not.

/// For one text, read from its start to its end.
#[derive(Default)]
pub(super) struct Closers {
    /// What is not in the rest of the text is in no later part of it either.
    absent: Vec<&'static str>,
}

impl Closers {
    /// If `rest` starts with `open`: what stands before the next `close`, and what after it.
    pub(super) fn between<'a>(
        &mut self,
        rest: &'a str,
        open: &str,
        close: &'static str,
    ) -> Option<(&'a str, &'a str)> {
        let inside = rest.strip_prefix(open).filter(|_| !self.absent.contains(&close))?;
        let found = inside.split_once(close);

        if found.is_none() {
            self.absent.push(close);
        }
        found
    }
}
