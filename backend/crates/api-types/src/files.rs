//! Files and folders.

use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileOrder {
    #[default]
    Name,
    Size,
    Modified,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct FolderListing {
    /// Folders first, 100 to a page.
    pub items: Vec<FileEntry>,
    pub total: usize,
    /// The folder has more than 250,000 entries, and only that many were read.
    pub is_partial: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    /// For people, with odd bytes written out.
    pub name: String,
    pub path: String,
    /// `folder`, `file`, `link` or `other`.
    pub kind: String,
    pub size: u64,
    pub modified_at: Timestamp,
    /// In octal.
    pub mode: String,
    /// For an upload that is to replace this file as it is now.
    pub version: String,
}

impl FileEntry {
    /// Whether the entry is a regular file.
    pub fn is_file(&self) -> bool {
        self.kind == "file"
    }

    pub fn is_link(&self) -> bool {
        self.kind == "link"
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FileMove {
    pub path: String,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct FileText {
    pub text: String,
    /// Of the text that was read. Empty for a new file.
    #[serde(default)]
    pub version: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FileVersion {
    pub version: String,
}
