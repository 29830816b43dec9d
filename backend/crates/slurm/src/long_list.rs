//! Reading a reply's one long list record by record. A queue of 100,000 jobs is 700 MB of JSON.

/// Cuts the objects out of the array at one top-level key, as the bytes arrive.
pub struct Splitter {
    quoted_key: String,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    is_in_list: bool,
    /// The start of a record that the last chunk ended in.
    partial_record: Vec<u8>,
    /// All that is not a record.
    rest: Vec<u8>,
}

impl Splitter {
    pub fn new(key: &str) -> Self {
        Self {
            quoted_key: format!("\"{key}\""),
            depth: 0,
            is_in_string: false,
            is_escaped: false,
            is_in_list: false,
            partial_record: Vec::new(),
            rest: Vec::new(),
        }
    }

    /// Reads the next chunk, and calls `on_record` with each record that ends in it.
    pub fn feed<E>(
        &mut self,
        chunk: &[u8],
        mut on_record: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut record_start = 0;

        for (index, &byte) in chunk.iter().enumerate() {
            let was_in_record = self.is_in_record();
            let is_structure = !self.is_in_string;
            self.track_nesting(byte);

            match (was_in_record, self.is_in_record()) {
                (true, true) => {}
                (false, true) => record_start = index,
                (true, false) => {
                    self.partial_record.extend_from_slice(&chunk[record_start..=index]);
                    on_record(&self.partial_record)?;
                    self.partial_record.clear();
                }
                (false, false) if self.is_in_list => {
                    self.is_in_list = self.depth == 2;
                    // Anything else here is no record, and makes the rest unreadable.
                    if byte != b',' && !byte.is_ascii_whitespace() {
                        self.rest.push(byte);
                    }
                }
                (false, false) => {
                    self.is_in_list =
                        is_structure && byte == b'[' && self.depth == 2 && self.is_after_key();
                    self.rest.push(byte);
                }
            }
        }

        if self.is_in_record() {
            self.partial_record.extend_from_slice(&chunk[record_start..]);
        }
        Ok(())
    }

    /// The reply, with an empty list.
    pub fn finish(self) -> Vec<u8> {
        self.rest
    }

    fn is_in_record(&self) -> bool {
        self.is_in_list && self.depth > 2
    }

    fn track_nesting(&mut self, byte: u8) {
        if self.is_escaped {
            self.is_escaped = false;
            return;
        }

        match byte {
            b'"' => self.is_in_string = !self.is_in_string,
            b'\\' => self.is_escaped = self.is_in_string,
            b'{' | b'[' if !self.is_in_string => self.depth += 1,
            b'}' | b']' if !self.is_in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    fn is_after_key(&self) -> bool {
        let before_colon = self.rest.trim_ascii_end().strip_suffix(b":").unwrap_or_default();
        let before_key = before_colon.trim_ascii_end().strip_suffix(self.quoted_key.as_bytes());
        before_key.is_some_and(|bytes| !bytes.ends_with(b"\\"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn any_value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let parts = ["jobs", "\"jobs", "\"jobs\":[", "\\", "\"", "{", "]", "é", ","];
        let text = |random: &mut fastrand::Rng| -> String {
            (0..random.u8(..3)).map(|_| random.choice(parts).unwrap()).collect()
        };

        let kinds = if depth == 0 { 2 } else { 4 };
        match random.u8(..kinds) {
            0 => json!(random.i8(..)),
            1 => json!(text(random)),
            2 => (0..random.u8(..3)).map(|_| any_value(random, depth - 1)).collect(),
            _ => {
                (0..random.u8(..3)).map(|_| (text(random), any_value(random, depth - 1))).collect()
            }
        }
    }

    fn split(bytes: &[u8], chunk_size: usize) -> (Vec<Value>, serde_json::Result<Value>) {
        let mut splitter = Splitter::new("jobs");
        let mut records = Vec::new();

        for chunk in bytes.chunks(chunk_size) {
            let collect =
                |record: &[u8]| serde_json::from_slice(record).map(|value| records.push(value));
            splitter.feed(chunk, collect).unwrap();
        }

        (records, serde_json::from_slice(&splitter.finish()))
    }

    #[test]
    fn any_reply_in_any_chunks_reads_as_it_does_whole_and_a_cut_one_never_does() {
        let random = &mut fastrand::Rng::with_seed(8);

        for round in 0..500 {
            let jobs: Vec<Value> =
                (0..random.u8(..4)).map(|_| json!({ "jobs": any_value(random, 3) })).collect();
            let mut reply = json!({
                "\"jobs": [{}],
                "a": any_value(random, 3),
                "jobs": jobs,
                "z": any_value(random, 3),
            });
            let text = if round % 2 == 0 { format!("{reply}") } else { format!("{reply:#}") };

            let (records, rest) = split(text.as_bytes(), random.usize(1..40));
            reply["jobs"] = json!([]);
            assert_eq!((records, rest.unwrap()), (jobs, reply), "{text}");

            let cut_text = &text.as_bytes()[..random.usize(..text.len())];
            let (_, rest) = split(cut_text, 7);
            assert!(rest.is_err(), "{text}");
        }
    }
}
