//! A reader's search, and one page of its hits.

use hpc_portal_api_types::{search::Hit, visibility::Visibility};
use hpc_portal_base::workers;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    content::{Published, search::Found},
    failure::Failure,
    web::paging::Paging,
};

const HITS_PER_PAGE: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// Every word must occur. Words in double quotes must occur together.
    #[serde(default)]
    pub q: String,
}

impl SearchQuery {
    /// Finds the page of hits that `paging` asks for, and tells it how many hits there are in all.
    pub async fn find_hits(
        &self,
        site: &Published,
        clearance: Visibility,
        paging: &mut Paging,
    ) -> Result<Vec<Hit>, Failure> {
        let wanted = paging.wanted(HITS_PER_PAGE);

        self.find(site, clearance, wanted.end, |found| {
            paging.count(found.total, HITS_PER_PAGE);
            found.hits(wanted.start).collect()
        })
        .await
    }

    /// Finds the best `limit` pages, and gives them to `read`. Both happen off the async threads.
    pub async fn find<T>(
        &self,
        site: &Published,
        clearance: Visibility,
        limit: usize,
        read: impl FnOnce(Found) -> T,
    ) -> Result<T, Failure> {
        let index = site.index.snapshot(site).await.map_err(|cause| Failure::internal(&cause))?;

        let outcome = workers::run(|| index.search(&self.q, clearance, limit).map(read)).await;
        outcome.map_err(|cause| Failure::internal(&cause))
    }
}
