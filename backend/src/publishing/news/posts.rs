//! Which posts a reader sees, and what a list says of each.

use std::cmp::Reverse;

use hpc_portal_api_types::{news::Post, visibility::Visibility};
use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::content::{Published, markdown::RenderContext, records::Kind};

const MAX_TEASER_WORDS: usize = 30;

/// The posts that a reader may see, newest first, each with its slug.
pub fn readable(site: &Published, clearance: Visibility) -> Vec<(&str, &Post)> {
    let mut posts: Vec<(&str, &Post)> = site
        .news
        .iter()
        .filter(|(_, post)| post.visibility <= clearance)
        .map(|(slug, post)| (slug.as_str(), post))
        .collect();

    posts.sort_by_key(|(_, post)| Reverse(post.date));
    posts
}

/// A post's summary, or else the start of its text.
pub fn teaser(post: &Post, site: &Published) -> String {
    if let Some(summary) = &post.summary {
        return summary.clone();
    }

    let drawing = site.drawing(&post.body, RenderContext::PAGE);
    let mut words = drawing.outline.text.split_whitespace();
    let first_words: Vec<&str> = words.by_ref().take(MAX_TEASER_WORDS).collect();

    let ellipsis = if words.next().is_some() { "…" } else { "" };
    first_words.join(" ") + ellipsis
}

/// Draws the posts that have no summary, so that [`teaser`] finds their texts in the cache.
pub async fn draw_teasers(site: &Published, posts: &[(&str, &Post)]) {
    for (slug, post) in posts {
        if post.summary.is_none() {
            site.draw_item(Kind::News, slug).await;
        }
    }
}

/// The date of a post that readers do not see yet. Any other record gives `None`.
pub fn held_until(kind: Kind, record: &Value) -> Option<Timestamp> {
    if kind != Kind::News {
        return None;
    }

    let date = Timestamp::deserialize(&record["date"]).ok()?;
    (date > clock::now()).then_some(date)
}
