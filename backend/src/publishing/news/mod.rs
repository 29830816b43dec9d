//! Dated posts, and their Atom feed.

pub mod api;
mod feed;
mod pages;

use hpc_portal_api_types::{news::Post, visibility::Visibility};
use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;
pub use pages::{router, view};
use serde::Deserialize;
use serde_json::Value;

use crate::content::{Published, markdown, records};

/// The summary, or else how the text starts.
pub fn teaser(post: &Post, site: &Published) -> String {
    post.summary.clone().unwrap_or_else(|| {
        let drawing = site.drawing(&post.body, markdown::RenderContext::PAGE);
        let words: Vec<&str> = drawing.outline.text.split_whitespace().take(31).collect();
        if words.len() > 30 { words[..30].join(" ") + "…" } else { words.join(" ") }
    })
}

/// So that `Post::teaser` finds its text drawn.
pub async fn draw_teasers(site: &Published, posts: &[(&str, &Post)]) {
    for (slug, post) in posts {
        if post.summary.is_none() {
            site.draw_item(crate::content::records::Kind::News, slug).await;
        }
    }
}

/// The date of a post that readers do not see yet.
pub fn held_until(kind: records::Kind, record: &Value) -> Option<Timestamp> {
    let date = Timestamp::deserialize(&record["date"]).ok()?;
    (kind == records::Kind::News && date > clock::now()).then_some(date)
}

/// Newest first, each with its slug.
pub fn readable(site: &Published, clearance: Visibility) -> Vec<(&str, &Post)> {
    let mut posts: Vec<(&str, &Post)> = site
        .news
        .iter()
        .filter(|(_, post)| post.visibility <= clearance)
        .map(|(slug, post)| (slug.as_str(), post))
        .collect();
    posts.sort_by_key(|(_, post)| std::cmp::Reverse(post.date));
    posts
}
