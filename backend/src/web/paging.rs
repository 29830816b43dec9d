//! Long lists, a page at a time.

use serde::Deserialize;
use utoipa::IntoParams;

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Counted from 1.
    page: Option<u32>,
    #[serde(skip)]
    #[param(ignore)]
    pub total: usize,
    #[serde(skip)]
    #[param(ignore)]
    pub pages: usize,
}

impl Paging {
    pub fn number(&self) -> usize {
        self.page.unwrap_or(1).max(1) as usize
    }

    /// The address of this page of a filtered list.
    pub fn url(&self, path: &str, filter: &impl serde::Serialize) -> String {
        format!(
            "{path}?{}&page={}",
            serde_urlencoded::to_string(filter).unwrap_or_default(),
            self.number()
        )
    }

    pub fn skipped(&self, per_page: usize) -> usize {
        (self.number() - 1) * per_page
    }

    pub fn wanted(&self, per_page: usize) -> std::ops::Range<usize> {
        self.skipped(per_page)..self.skipped(per_page) + per_page
    }

    pub fn count(&mut self, total: usize, per_page: usize) {
        (self.total, self.pages) = (total, total.div_ceil(per_page));
    }

    pub fn cut<T>(&mut self, all: Vec<T>, per_page: usize) -> Vec<T> {
        self.count(all.len(), per_page);
        all.into_iter().skip(self.skipped(per_page)).take(per_page).collect()
    }
}
