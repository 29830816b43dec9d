//! What the converters for other programs' files give.

use serde_json::Value;

use crate::content::records::Kind;

/// An item from another program.
pub struct Converted {
    pub kind: Kind,
    pub slug: String,
    pub record: Value,
    /// One sentence for each thing that did not convert.
    pub notes: Vec<String>,
}
