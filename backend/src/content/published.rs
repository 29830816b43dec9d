//! Everything that is published, in memory. A counter in the database says when to read it again,
//! so a publish by another process shows on the next request.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_shared::system::System;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::{Kind, store};
use crate::{app::Portal, job_templates::JobTemplate, web::AppError};

pub struct Published {
    generation: i64,
    pub systems: BTreeMap<String, System>,
    pub templates: BTreeMap<String, JobTemplate>,
}

#[derive(Default)]
pub struct Cache(Mutex<Option<Arc<Published>>>);

impl Portal {
    pub async fn published(&self) -> Result<Arc<Published>, AppError> {
        let generation = store::generation(&self.db).await?;
        let mut cached = self.content.0.lock().await;
        if let Some(current) = cached.as_ref().filter(|it| it.generation >= generation) {
            return Ok(current.clone());
        }
        let fresh = Published {
            generation,
            systems: self.read_all(Kind::System).await?,
            templates: self.read_all(Kind::Template).await?,
        };
        Ok(cached.insert(Arc::new(fresh)).clone())
    }

    async fn read_all<T: DeserializeOwned>(
        &self,
        kind: Kind,
    ) -> Result<BTreeMap<String, T>, AppError> {
        let decode = |(slug, body): (String, String)| {
            Ok((slug, serde_json::from_str(&body).map_err(|cause| AppError::internal(&cause))?))
        };
        store::published(&self.db, kind).await?.into_iter().map(decode).collect()
    }
}

impl Published {
    pub fn system(&self, slug: &str) -> Result<&System, AppError> {
        self.systems
            .get(slug)
            .ok_or_else(|| AppError::not_found(format!("There is no system called “{slug}”.")))
    }
}
