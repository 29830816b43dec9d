//! A system's queue: filtered, sorted and paged.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{
    Cluster, PageRow, Unpack,
    selection::{Order, Selection, Stage},
};
use hpc_portal_shared::{
    job::{Job, Row},
    live::QueuePage,
    names::UserName,
};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::listing::Listing;
use crate::web::paging::Paging;

const ROWS_PER_PAGE: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct QueueFilter {
    /// Part of a name, or a whole id, user or project.
    pub q: String,
    #[param(value_type = String)]
    pub user: UserName,
    pub partition: String,
    #[param(inline)]
    pub state: Option<Stage>,
    #[param(inline)]
    pub sort: Order,
    /// Gives a row for each task of this array.
    pub array: Option<u32>,
}

impl QueueFilter {
    /// The stage that was asked for. The default is all of an array's tasks, or the active jobs.
    pub fn stage(&self) -> Stage {
        let default = if self.array.is_some() { Stage::All } else { Stage::Active };
        self.state.unwrap_or(default)
    }

    fn selection(&self) -> Selection {
        Selection {
            words: self.q.trim().to_lowercase(),
            user: self.user.trim().to_owned(),
            partition: self.partition.clone(),
            stage: self.stage(),
            order: self.sort,
        }
    }
}

/// One page of what the person may see of the queue.
pub async fn read(
    cluster: &Arc<Cluster>,
    person: &Person,
    filter: &QueueFilter,
    mut paging: Paging,
    unpack: Unpack,
) -> QueuePage {
    let listing = Listing::read(cluster, person).await;
    let selection = filter.selection();

    let rows = match filter.array {
        Some(array) => {
            let tasks = listing.tasks_of(array);
            let rows = paging.cut(task_rows(&tasks, &selection), ROWS_PER_PAGE);
            rows.into_iter().map(PageRow::from).collect()
        }
        None => {
            let (rows, total) = listing.page(&selection, paging.wanted(ROWS_PER_PAGE), unpack);
            paging.count(total, ROWS_PER_PAGE);
            rows
        }
    };

    let mut items = Vec::with_capacity(rows.len());
    items.extend(rows.into_iter().filter_map(|row| listing.view(row)));

    QueuePage {
        items,
        not_shown: (!cluster.keeps_jobs_private()).then(|| listing.hidden_count()),
        total: paging.total,
        page: paging.number(),
        pages: paging.pages,
        notices: listing.notice().into_iter().collect(),
    }
}

/// A row for each of the array's selected tasks. In the default order they stand by their ids.
fn task_rows<'a>(tasks: &'a [Job], selection: &Selection) -> Vec<Row<'a>> {
    let mut rows = selection.apply(tasks.iter().map(|job| Row { job, tasks: None }).collect());

    if selection.order == Order::Queue {
        rows.sort_by_key(|row| row.job.id);
    }
    rows
}
