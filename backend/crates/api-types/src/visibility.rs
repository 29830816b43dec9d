//! Who may read a piece of content.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::people::Role;

/// Who may read something. As a viewer's clearance, the most private that they may read.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    #[default]
    Public,
    SignedIn,
    /// Editors and admins.
    Staff,
}

impl Visibility {
    pub const ALL: [Self; 3] = [Self::Public, Self::SignedIn, Self::Staff];
    pub const CHOICES: &[(&str, &str)] =
        &[("public", "Everyone"), ("signed_in", "Signed-in users"), ("staff", "Staff")];

    /// What someone with this role may read. A visitor has none.
    pub fn of(role: Option<Role>) -> Self {
        match role {
            None => Self::Public,
            Some(Role::User) => Self::SignedIn,
            Some(Role::Editor | Role::Admin) => Self::Staff,
        }
    }

    pub fn name(self) -> &'static str {
        Self::CHOICES[self as usize].0
    }

    /// What is not a known name is taken as the most private.
    pub fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|it| it.name() == name).unwrap_or(Self::Staff)
    }

    /// For the middle of a sentence.
    pub fn who(self) -> String {
        Self::CHOICES[self as usize].1.to_lowercase()
    }

    /// For what is not public.
    pub fn badge(self) -> Option<&'static str> {
        (self != Self::Public).then(|| Self::CHOICES[self as usize].1)
    }
}
