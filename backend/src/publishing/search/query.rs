//! A reader's search, and one page of its hits.

use hpc_portal_api_types::{search::Hit, visibility::Visibility};
use hpc_portal_base::workers;
use hpc_portal_search::Found;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{content::Published, failure::Failure, web::paging::Paging};

const HITS_PER_PAGE: usize = 20;
/// So short a search usually takes under a millisecond, and so stays on its async thread.
const MAX_SHORT_QUERY_WORDS: usize = 4;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// Every word must occur. Words in double quotes must occur together.
    #[serde(default)]
    pub q: String,
}

pub struct Hits {
    pub items: Vec<Hit>,
    pub are_approximate: bool,
}

impl SearchQuery {
    /// Finds the page of hits that `paging` asks for, and tells it how many hits there are in all.
    pub async fn find_hits(
        &self,
        site: &Published,
        clearance: Visibility,
        paging: &mut Paging,
    ) -> Result<Hits, Failure> {
        let wanted = paging.wanted(HITS_PER_PAGE);

        self.find(site, clearance, wanted.end, |found| {
            paging.count(found.total, HITS_PER_PAGE);
            Hits {
                are_approximate: found.is_approximate(),
                items: found.hits(wanted.start).collect(),
            }
        })
        .await
    }

    /// Finds the best `limit` pages, and gives them to `read`.
    pub async fn find<T>(
        &self,
        site: &Published,
        clearance: Visibility,
        limit: usize,
        read: impl FnOnce(Found) -> T,
    ) -> Result<T, Failure> {
        let index = site.index.snapshot(site).await.map_err(|cause| Failure::internal(&cause))?;

        let search = || index.search(&self.q, clearance, limit).map(read);
        let outcome = if self.is_short() { search() } else { workers::run(search).await };
        outcome.map_err(|cause| Failure::internal(&cause))
    }

    fn is_short(&self) -> bool {
        let parts = self.q.split(|letter: char| !letter.is_alphanumeric());
        parts.filter(|word| !word.is_empty()).nth(MAX_SHORT_QUERY_WORDS).is_none()
    }
}
