//! Where to go after signing in.

use serde::{Deserialize, Serialize};

const MAX_PATH_BYTES: usize = 1024;

/// The page that a request asks to go to after signing in. Anyone may have written it.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Next {
    #[serde(default)]
    next: String,
}

impl Next {
    /// The page's path, or `/` if it could lead to another site.
    pub fn path(&self) -> &str {
        let is_plain = self.next.len() <= MAX_PATH_BYTES
            && self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let is_on_this_site = self.next.starts_with('/') && !self.next.starts_with("//");

        if is_plain && is_on_this_site { &self.next } else { "/" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_back_never_leaves_the_site() {
        let path = |next: &str| Next { next: next.to_owned() }.path().to_owned();

        assert_eq!(path("/jobs/new?system=castor"), "/jobs/new?system=castor");

        for next in [
            "",
            "https://example.org",
            "//example.org",
            "/\\example.org",
            "/\t/example.org",
            "/a\r\nb: c",
        ] {
            assert_eq!(path(next), "/", "{next:?}");
        }
    }
}
