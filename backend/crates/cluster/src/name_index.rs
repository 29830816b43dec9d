//! Finding a text in the names of many jobs.

use std::ops::Range;

use memchr::memmem::Finder;

/// A byte that UTF-8 never has, so that no search matches across two names.
const TERMINATOR: u8 = 0xFF;

#[derive(Default)]
pub(super) struct NameIndex {
    /// The names that occur, in lower case and in order, each followed by `TERMINATOR`.
    text: Vec<u8>,
    names: Vec<Name>,
}

struct Name {
    /// Where it is in `text`, with its terminator.
    bytes: Range<u32>,
    /// The places of the jobs that have it.
    places: Range<u32>,
}

impl NameIndex {
    /// Indexes the names of jobs that are sorted by their names in lower case.
    pub fn build<'a>(sorted_names: impl Iterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        let mut last_name = None;

        for (place, name) in (0..).zip(sorted_names) {
            if last_name.replace(name) != Some(name) {
                let start = index.text.len() as u32;
                index.text.extend(name.to_lowercase().bytes());
                index.text.push(TERMINATOR);
                index
                    .names
                    .push(Name { bytes: start..index.text.len() as u32, places: place..place });
            }

            if let Some(name) = index.names.last_mut() {
                name.places.end += 1;
            }
        }
        index
    }

    /// The places, in that order, of the jobs whose names contain the words.
    pub fn find(&self, words: &str) -> Vec<Range<u32>> {
        // Most matches are at the start of a name, and those all stand together.
        let first = self.names.partition_point(|name| self.bytes_of(name) < words.as_bytes());
        let (before, rest) = self.names.split_at(first);
        let count = rest.partition_point(|name| self.bytes_of(name).starts_with(words.as_bytes()));
        let (starting, after) = rest.split_at(count);

        let mut places = Vec::new();
        if let Some(first) = starting.first()
            && let Some(last) = starting.last()
        {
            places.push(first.places.start..last.places.end);
        }

        let finder = Finder::new(words);
        self.scan(before, &finder, &mut places);
        self.scan(after, &finder, &mut places);
        places
    }

    fn scan(&self, mut names: &[Name], finder: &Finder, places: &mut Vec<Range<u32>>) {
        let Some(last) = names.last() else { return };
        let end = last.bytes.end as usize;

        while let Some(first) = names.first() {
            let start = first.bytes.start as usize;
            let Some(offset) = finder.find(&self.text[start..end]) else { return };

            let skipped = names.iter().take_while(|name| name.bytes.end as usize <= start + offset);
            let index = skipped.count();
            places.push(names[index].places.clone());
            names = &names[index + 1..];
        }
    }

    fn bytes_of(&self, name: &Name) -> &[u8] {
        &self.text[name.bytes.start as usize..name.bytes.end as usize - 1]
    }
}
