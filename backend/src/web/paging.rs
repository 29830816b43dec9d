//! Long lists, a page at a time.

use std::ops::Range;

use serde::{Deserialize, Serialize};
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
    /// The number of this page, counted from 1.
    pub fn number(&self) -> usize {
        self.page.unwrap_or(1).max(1) as usize
    }

    /// The address of this page of a filtered list.
    pub fn url(&self, path: &str, filter: &impl Serialize) -> String {
        let query = serde_urlencoded::to_string(filter).unwrap_or_default();
        format!("{path}?{query}&page={}", self.number())
    }

    /// How many items come before this page.
    pub fn skipped(&self, per_page: usize) -> usize {
        (self.number() - 1) * per_page
    }

    /// The positions of this page's items in the whole list.
    pub fn wanted(&self, per_page: usize) -> Range<usize> {
        let start = self.skipped(per_page);
        start..start + per_page
    }

    /// Notes the length of the whole list.
    pub fn count(&mut self, total: usize, per_page: usize) {
        self.total = total;
        self.pages = total.div_ceil(per_page);
    }

    /// Notes the length of the whole list, and returns this page of it.
    pub fn cut<T>(&mut self, all: Vec<T>, per_page: usize) -> Vec<T> {
        self.count(all.len(), per_page);
        all.into_iter().skip(self.skipped(per_page)).take(per_page).collect()
    }
}
