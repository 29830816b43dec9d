//! Following an output file as it grows.

use std::ops::Range;

use hpc_portal_api_types::jobs::OutputStream;
use hpc_portal_cluster::sftp::{FileError, Files};
use hpc_portal_shared::{job::Phase, live::Output};

use super::file::{TAIL_BYTES, Tail, path_of, tail};
use crate::jobs::{find::FoundJob, log_part::Part};

const WHOLE_FILE: Range<u64> = 0..u64::MAX;

/// Remembers how much of the file one viewer has been sent.
pub struct Follower {
    stream: OutputStream,
    /// The offset up to which the file has been sent.
    sent: Option<u64>,
    /// The part of the file that is shown, where the rest is other jobs'. It may have no end.
    shown: Range<u64>,
}

impl Follower {
    pub fn new(stream: OutputStream) -> Self {
        Self { stream, sent: None, shown: WHOLE_FILE }
    }

    /// The end of the output at first, and then what was added since the last call.
    pub async fn next(&mut self, found: &FoundJob) -> Output {
        match self.read(found).await {
            Ok(output) => output,
            Err(why) => {
                self.sent = None;
                Output::Absent { why }
            }
        }
    }

    /// What `next` gives, but from the job's own part of the file where that is known.
    pub async fn next_within(&mut self, found: &FoundJob, parts: &[Part]) -> Output {
        let path = path_of(&found.job, self.stream);
        let part = parts.iter().find(|part| Some(&part.path) == path.as_ref());
        let shown = match part {
            Some(Part { range: Some(range), notice: Some(_), is_continued, .. }) => {
                let end = if *is_continued { range.end } else { WHOLE_FILE.end };
                range.start..end
            }
            _ => WHOLE_FILE,
        };

        if shown != self.shown {
            self.shown = shown;
            self.sent = None;
        }
        self.next(found).await
    }

    /// Reads the next output. The error says in words why there is none.
    async fn read(&mut self, found: &FoundJob) -> Result<Output, String> {
        let owner = found.owner().map_err(|error| error.message)?;
        let job = &found.job;
        let path = path_of(job, self.stream).ok_or(match job.phase() {
            Phase::Waiting => "Output appears here when the job starts.",
            _ => "The job never started, so it has no output.",
        })?;

        match self.read_file(&owner.files(), &path).await {
            Err(FileError::Missing(_)) if job.is_active() => {
                Err("The job has written nothing yet.".to_owned())
            }
            output => output.map_err(|error| error.to_string()),
        }
    }

    async fn read_file(&mut self, files: &Files, path: &str) -> Result<Output, FileError> {
        let size = files.size(path).await?.min(self.shown.end);

        match self.sent {
            Some(sent) if sent == size => Ok(Output::More { text: String::new() }),
            Some(sent) if sent < size && size - sent <= TAIL_BYTES => {
                let bytes = files.read(path, sent..size).await?;
                Ok(Output::More { text: self.consume(sent, &bytes) })
            }
            // The first look, a file that was cut shorter, or one that outran us.
            _ => {
                let start = self.shown.start.min(size);
                let Tail { offset, bytes } = tail(files, path, start..size).await?;
                Ok(Output::Tail { text: self.consume(offset, &bytes), skipped: offset })
            }
        }
    }

    /// Decodes the bytes, and counts them as sent. A character that is only half written waits for
    /// the next read.
    fn consume(&mut self, offset: u64, bytes: &[u8]) -> String {
        let last_invalid = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished =
            std::str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none());
        let held_back = if is_unfinished { last_invalid.len() } else { 0 };

        let whole = &bytes[..bytes.len() - held_back];
        self.sent = Some(offset + whole.len() as u64);
        String::from_utf8_lossy(whole).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_character_is_held_back_and_a_broken_one_is_not() {
        let mut follower = Follower::new(OutputStream::Stdout);

        assert_eq!(follower.consume(10, b"a\xe2\x82"), "a");
        assert_eq!(follower.sent, Some(11));

        assert_eq!(follower.consume(11, b"\xe2\x82\xac\xff"), "€\u{fffd}");
        assert_eq!(follower.sent, Some(15));
    }
}
