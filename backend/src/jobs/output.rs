//! A job's output: its end at once, however long it is, and then what is added.

use std::ops::Range;

use hpc_portal_cluster::sftp::{FileError, Files};
use hpc_portal_shared::{
    job::{Job, Phase},
    live::Output,
};
use http_range_header::{EndPosition, StartPosition};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{find::Found, log_part::Part};

pub const TAIL_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Tail {
    pub offset: u64,
    pub size: u64,
    pub bytes: Vec<u8>,
}

/// The last 64 KiB, from the start of a line where there is one.
pub async fn tail(files: &Files, path: &str, size: u64) -> Result<Tail, FileError> {
    tail_of(files, path, 0..size).await
}

/// As `tail`, of one part of the file.
async fn tail_of(files: &Files, path: &str, part: Range<u64>) -> Result<Tail, FileError> {
    let size = part.end;
    let start = size.saturating_sub(TAIL_BYTES).max(part.start);
    let mut bytes = files.read(path, start..size).await?;
    let line_start =
        bytes.iter().take(4096).position(|byte| *byte == b'\n').map(|newline| newline + 1);
    let cut = if start == part.start {
        0
    } else {
        line_start.unwrap_or_else(|| {
            bytes.iter().take(3).take_while(|byte| **byte & 0xc0 == 0x80).count()
        })
    };
    bytes.drain(..cut);
    Ok(Tail { offset: start + cut as u64, size, bytes })
}

/// The part of a file of `size` bytes that a `Range` header with one range names.
pub fn byte_range(header: &str, size: u64) -> Option<Range<u64>> {
    // The crate's own `validate` refuses a suffix that is longer than the file, which HTTP allows.
    let [range] = http_range_header::parse_range_header(header).ok()?.ranges[..] else {
        return None;
    };
    let start = match range.start {
        StartPosition::Index(start) => start,
        StartPosition::FromLast(length) => size.saturating_sub(length),
    };
    let end = match range.end {
        EndPosition::Index(last) => last.saturating_add(1).min(size),
        EndPosition::LastByte => size,
    };
    (start < end).then_some(start..end)
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    #[default]
    Stdout,
    Stderr,
}

impl Channel {
    pub fn name(self) -> &'static str {
        ["stdout", "stderr"][self as usize]
    }

    /// A job that has not run has no output: a file at its path would be another job's.
    pub fn path(self, job: &Job) -> Option<String> {
        let own = job.error_path().filter(|_| matches!(self, Self::Stderr));
        own.or_else(|| job.output_path()).filter(|_| job.started_at.is_some())
    }
}

/// Remembers how much of the file one viewer has been sent.
pub struct Follower {
    channel: Channel,
    sent: Option<u64>,
    /// The part of the file that is shown, where the rest is other jobs'. It may have no end.
    shown: Range<u64>,
}

impl Follower {
    pub fn new(channel: Channel) -> Self {
        Self { channel, sent: None, shown: 0..u64::MAX }
    }

    /// As `next`, keeping to the job's own part of the file where that is known.
    pub async fn next_within(&mut self, found: &Found, parts: &[Part]) -> Output {
        let path = self.channel.path(&found.job);
        let part = parts.iter().find(|part| Some(&part.path) == path.as_ref());
        let shown = match part {
            Some(Part { range: Some(range), notice: Some(_), is_continued, .. }) => {
                range.start..if *is_continued { range.end } else { u64::MAX }
            }
            _ => 0..u64::MAX,
        };

        if shown != self.shown {
            self.shown = shown;
            self.sent = None;
        }
        self.next(found).await
    }

    pub async fn next(&mut self, found: &Found) -> Output {
        self.read(found).await.unwrap_or_else(|why| {
            self.sent = None;
            Output::Absent { why }
        })
    }

    async fn read(&mut self, found: &Found) -> Result<Output, String> {
        let owner = found.owner().map_err(|error| error.message)?;
        let job = &found.job;
        let path = self.channel.path(job).ok_or(match job.phase() {
            Phase::Waiting => "Output appears here when the job starts.",
            _ => "The job never started, so it has no output.",
        })?;
        let explain = |error: FileError| match error {
            FileError::Missing(_) if job.is_active() => {
                "The job has written nothing yet.".to_owned()
            }
            error => error.to_string(),
        };
        let files = owner.files();
        let size = files.size(&path).await.map_err(explain)?.min(self.shown.end);
        match self.sent {
            Some(sent) if sent == size => Ok(Output::More { text: String::new() }),
            Some(sent) if sent < size && size - sent <= TAIL_BYTES => Ok(Output::More {
                text: self.take(sent, &files.read(&path, sent..size).await.map_err(explain)?),
            }),
            // The first look, a file that was cut shorter, or one that outran us.
            _ => {
                let Tail { offset, bytes, .. } =
                    tail_of(&files, &path, self.shown.start.min(size)..size)
                        .await
                        .map_err(explain)?;
                Ok(Output::Tail { text: self.take(offset, &bytes), skipped: offset })
            }
        }
    }

    /// A character that is only half written waits for the next read.
    fn take(&mut self, offset: u64, bytes: &[u8]) -> String {
        let last_invalid = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished =
            std::str::from_utf8(last_invalid).is_err_and(|error| error.error_len().is_none());
        let whole = &bytes[..bytes.len() - if is_unfinished { last_invalid.len() } else { 0 }];
        self.sent = Some(offset + whole.len() as u64);
        String::from_utf8_lossy(whole).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_cut_to_the_file() {
        let ranges = ["bytes=2-3", "bytes=8-", "bytes=8-99", "bytes=-3", "bytes=-99"]
            .map(|header| byte_range(header, 10));
        assert_eq!(ranges, [2..4, 8..10, 8..10, 7..10, 0..10].map(Some));
        for header in ["bytes=10-", "bytes=3-2", "bytes=0-1,4-5", "lines=1-2"] {
            assert_eq!(byte_range(header, 10), None, "{header}");
        }
    }

    #[test]
    fn a_split_character_is_held_back_and_a_broken_one_is_not() {
        let mut follower = Follower::new(Channel::Stdout);
        assert_eq!((follower.take(10, b"a\xe2\x82").as_str(), follower.sent), ("a", Some(11)));
        assert_eq!(
            (follower.take(11, b"\xe2\x82\xac\xff").as_str(), follower.sent),
            ("€\u{fffd}", Some(15))
        );
    }
}
