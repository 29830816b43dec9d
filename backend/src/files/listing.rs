//! A folder's entries, a page at a time.

use hpc_portal_base::workers;
use hpc_portal_cluster::sftp::{Attributes, names};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Place, versions};
use crate::{failure::Failure, web::paging::Paging};

const PER_PAGE: usize = 100;
const MAX_ENTRIES: usize = 250_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = FileOrder)]
pub enum Order {
    #[default]
    Name,
    Size,
    Modified,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Filter {
    /// Part of the name.
    pub q: String,
    #[param(inline)]
    pub sort: Order,
}

#[derive(Serialize, ToSchema)]
#[schema(as = FileEntry)]
pub struct Entry {
    /// For people, with odd bytes written out.
    pub name: String,
    pub path: String,
    /// `folder`, `file`, `link` or `other`.
    pub kind: &'static str,
    pub size: u64,
    pub modified_at: Timestamp,
    /// In octal.
    pub mode: String,
    /// For an upload that is to replace this file as it is now.
    pub version: String,
}

impl Entry {
    pub fn new(path: String, it: &Attributes) -> Self {
        let kinds = [(it.is_folder(), "folder"), (it.is_file(), "file"), (it.is_link(), "link")];
        Self {
            name: names::shown(path.rsplit('/').next().unwrap_or_default()),
            kind: kinds.into_iter().find(|kind| kind.0).map_or("other", |kind| kind.1),
            size: it.size,
            modified_at: it.modified,
            mode: format!("{:04o}", it.mode & 0o7777),
            version: versions::of_file(it),
            path,
        }
    }

    pub fn looks_like_a_script(&self) -> bool {
        self.kind == "file"
            && [".sh", ".sbatch", ".slurm", ".job", ".sl", ".bash"]
                .iter()
                .any(|end| self.path.ends_with(end))
    }
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = FolderListing)]
pub struct Listing {
    /// Folders first, 100 to a page.
    pub items: Vec<Entry>,
    pub total: usize,
    /// The folder has more than 250,000 entries, and only that many were read.
    pub is_partial: bool,
}

impl Listing {
    /// The files' versions by name, for the upload form to send back.
    pub fn versions(&self) -> String {
        let files = self.items.iter().filter(|entry| entry.kind == "file");
        let pairs = files.filter_map(|file| Some((file.path.rsplit_once('/')?.1, &file.version)));
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }
}

pub async fn read(place: &Place, filter: &Filter, paging: &mut Paging) -> Result<Listing, Failure> {
    let mut all = place.files().list(&place.resolved().await?, MAX_ENTRIES).await?;
    let is_partial = all.len() > MAX_ENTRIES;
    let wanted = filter.q.trim().to_lowercase();
    workers::run(|| {
        all.retain(|(name, _)| wanted.is_empty() || name.to_lowercase().contains(&wanted));
        all.sort_by_cached_key(|(name, it)| {
            let weight = [0, it.size, it.modified.0.unsigned_abs()][filter.sort as usize];
            (!it.is_folder(), std::cmp::Reverse(weight), name.starts_with('.'), name.to_lowercase())
        });
    })
    .await;
    let items = paging
        .cut(all, PER_PAGE)
        .into_iter()
        .map(|(name, it)| Entry::new(format!("{}/{name}", place.path), &it))
        .collect();
    Ok(Listing { items, total: paging.total, is_partial })
}
