//! An upload's name, readers and origin.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::{media_types, slugs::slug_of};

const MAX_NAME_BYTES: usize = 120;

#[derive(sqlx_macros::FromRow)]
pub struct Upload {
    pub name: String,
    visibility: String,
    pub size: i64,
    pub hash: String,
    /// The content's generation at the upload's last change.
    pub changed_in: i64,
    is_from_page: i64,
}

/// Where an upload's bytes came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Import,
    UploadsPage,
}

impl Upload {
    pub fn origin(&self) -> Origin {
        if self.is_from_page == 0 { Origin::Import } else { Origin::UploadsPage }
    }

    pub fn visibility(&self) -> Visibility {
        Visibility::named(&self.visibility)
    }

    pub fn is_picture(&self) -> bool {
        picture_type(&self.name).is_some()
    }
}

/// The media type of a file with this name, if it is a picture.
pub fn picture_type(name: &str) -> Option<&'static str> {
    media_types::media_type(name.as_ref()).filter(|media_type| media_type.starts_with("image/"))
}

/// The name under which a file is stored: `Rack 1.JPG` becomes `rack-1.jpg`.
pub fn name_of(file: &str) -> Option<String> {
    let file_name = file.rsplit(['/', '\\']).next()?;
    let parts: Vec<String> =
        file_name.split('.').map(slug_of).filter(|part| !part.is_empty()).collect();

    let name = parts.join(".");
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return None;
    }
    Some(name)
}
