//! Reading a `Range` header.

use std::ops::Range;

use http_range_header::{EndPosition, StartPosition};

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_cut_to_the_file() {
        let headers = ["bytes=2-3", "bytes=8-", "bytes=8-99", "bytes=-3", "bytes=-99"];
        let ranges = headers.map(|header| byte_range(header, 10));
        assert_eq!(ranges, [2..4, 8..10, 8..10, 7..10, 0..10].map(Some));

        for header in ["bytes=10-", "bytes=3-2", "bytes=0-1,4-5", "lines=1-2"] {
            assert_eq!(byte_range(header, 10), None, "{header}");
        }
    }
}
