//! Something that can be found, as plain text.

use hpc_portal_api_types::visibility::Visibility;

pub struct Page {
    /// What its hits give as their kind.
    pub kind: &'static str,
    pub title: String,
    pub url: String,
    pub visibility: Visibility,
    pub text: String,
    /// In the order of the text.
    pub sections: Vec<Section>,
}

pub struct Section {
    pub heading: String,
    /// The fragment of the page's address that leads to it.
    pub anchor: String,
    /// Where in the page's text it starts.
    pub offset: usize,
}
