//! What a form sent, and where to.

use axum::http::Uri;

/// This field is added to the forms of a page that is shown at another address than its own.
pub const PAGE_FIELD: &str = "_page";

pub struct Submission {
    pub is_post: bool,
    pub action: Uri,
    /// The name and value of each field, in the order in which they were sent.
    pub fields: Vec<(String, String)>,
}

impl Submission {
    pub fn first_value(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(key, _)| key == name)?;
        Some(value)
    }
}
