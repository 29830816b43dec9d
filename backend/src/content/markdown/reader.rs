//! The reader's user name, in texts that all readers share.

use std::sync::LazyLock;

use hpc_portal_base::secret;
use memchr::memmem;

/// The stand-in for the reader's user name. It is one plain word, so the highlighter leaves it
/// whole.
pub static PLACEHOLDER: LazyLock<String> =
    LazyLock::new(|| format!("user{}", secret::id().replace(['-', '_'], "")));

/// What someone who has no cluster account sees in place of their user name.
pub const ANY_USER: &str = "USER";

/// Puts the reader's user name, or `ANY_USER`, in place of each stand-in.
pub fn fill_in(text: &str, user: Option<&str>) -> String {
    // Few texts have one, and this search is far quicker than that of `replace`.
    if memmem::find(text.as_bytes(), PLACEHOLDER.as_bytes()).is_none() {
        return text.to_owned();
    }
    text.replace(PLACEHOLDER.as_str(), user.unwrap_or(ANY_USER))
}
