use hpc_portal_api_types::{
    calendar::Event,
    docs::Doc,
    job_templates::JobTemplate,
    news::Post,
    people::{Person, Role},
    software::Catalogue,
};
use hpc_portal_base::slugs::{SLUG_RULE, is_slug};
use hpc_portal_shared::system::System;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Item, catalogue, doc, event,
    inputs::{Input, decode},
    job_template, post, system,
};
use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    System,
    Doc,
    News,
    Event,
    Software,
    Template,
}

struct About {
    /// Its word in the database, in addresses and in an exported folder.
    name: &'static str,
    one: &'static str,
    many: &'static str,
    /// The start of an item's address.
    url: &'static str,
    /// Who may edit it.
    role: Role,
    inputs: &'static [Input],
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::System, Self::Doc, Self::News, Self::Event, Self::Software, Self::Template];

    fn about(self) -> About {
        let (name, one, many, url, role, inputs) = match self {
            Self::System => {
                ("systems", "system", "Systems", "/systems/", Role::Admin, system::INPUTS)
            }
            Self::Doc => ("docs", "page", "Docs", "/docs/", Role::Editor, doc::INPUTS),
            Self::News => ("news", "post", "News", "/news/", Role::Editor, post::INPUTS),
            Self::Event => {
                ("events", "event", "Calendar", "/calendar/", Role::Editor, event::INPUTS)
            }
            Self::Software => (
                "software",
                "catalogue",
                "Software",
                "/software?system=",
                Role::Admin,
                catalogue::INPUTS,
            ),
            Self::Template => (
                "templates",
                "template",
                "Job templates",
                "/jobs/templates/",
                Role::Admin,
                job_template::INPUTS,
            ),
        };
        About { name, one, many, url, role, inputs }
    }

    pub fn name(self) -> &'static str {
        self.about().name
    }

    pub fn one(self) -> &'static str {
        self.about().one
    }

    pub fn many(self) -> &'static str {
        self.about().many
    }

    pub fn inputs(self) -> &'static [Input] {
        self.about().inputs
    }

    pub fn url(self, slug: &str) -> String {
        format!("{}{slug}", self.about().url)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn is_edited_by(self, person: &Person) -> bool {
        person.role >= self.about().role
    }

    /// The kind of this name, if the person may edit it.
    pub fn for_editor(name: &str, person: &Person) -> Result<Self, Failure> {
        let kind = Self::named(name)
            .ok_or_else(|| Failure::not_found("There is no such kind of content."))?;
        person.require(kind.about().role)?;
        Ok(kind)
    }

    /// Only docs nest: `running-jobs/arrays`.
    pub fn check_slug(self, slug: &str) -> Result<(), String> {
        match self {
            Self::Doc if slug.split('/').count() <= 6 && slug.split('/').all(is_slug) => Ok(()),
            Self::Doc => Err(format!("{SLUG_RULE}, with / between at most six levels")),
            Self::Template if slug == "new" => Err("“new” is taken by the portal".to_owned()),
            _ => is_slug(slug).then_some(()).ok_or_else(|| SLUG_RULE.to_owned()),
        }
    }

    pub fn decode(self, value: &Value) -> Result<Box<dyn Item>, String> {
        fn boxed<T: Item + DeserializeOwned + 'static>(
            value: &Value,
        ) -> Result<Box<dyn Item>, String> {
            Ok(Box::new(decode::<T>(value)?))
        }
        match self {
            Self::System => boxed::<System>(value),
            Self::Doc => boxed::<Doc>(value),
            Self::News => boxed::<Post>(value),
            Self::Event => boxed::<Event>(value),
            Self::Software => boxed::<Catalogue>(value),
            Self::Template => boxed::<JobTemplate>(value),
        }
    }

    /// The record as it is stored.
    pub fn body_of(self, record: &Value) -> Result<String, String> {
        Ok(self.decode(record)?.to_json())
    }
}

pub fn link(kind: Kind, page: &str, slug: &str) -> String {
    format!("/admin/{}/{page}?slug={slug}", kind.name())
}
