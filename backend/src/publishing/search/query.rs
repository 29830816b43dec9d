//! A reader's search, and one page of its hits.

use hpc_portal_api_types::{search::Hit, visibility::Visibility};
use hpc_portal_base::workers;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{content::Published, failure::Failure, web::paging::Paging};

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
        let index = site.index.snapshot(site).await.map_err(|cause| Failure::internal(&cause))?;

        let skip = paging.skipped(HITS_PER_PAGE);
        let outcome = workers::run(|| index.search(&self.q, clearance, skip, HITS_PER_PAGE)).await;
        let (hits, total) = outcome.map_err(|cause| Failure::internal(&cause))?;

        paging.count(total, HITS_PER_PAGE);
        Ok(hits)
    }
}
