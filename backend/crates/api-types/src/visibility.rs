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
    /// The name and the label of each visibility, in the order of `ALL`.
    pub const CHOICES: &[(&str, &str)] =
        &[("public", "Everyone"), ("signed_in", "Signed-in users"), ("staff", "Staff")];

    /// What someone with this role may read. A visitor has none.
    pub fn for_role(role: Option<Role>) -> Self {
        match role {
            None => Self::Public,
            Some(Role::User) => Self::SignedIn,
            Some(Role::Editor | Role::Admin) => Self::Staff,
        }
    }

    pub fn name(self) -> &'static str {
        let (name, _) = Self::CHOICES[self as usize];
        name
    }

    /// The visibility with this name. An unknown name is taken as the most private.
    pub fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|visibility| visibility.name() == name).unwrap_or(Self::Staff)
    }

    /// The readers, in words for the middle of a sentence.
    pub fn who(self) -> String {
        self.label().to_lowercase()
    }

    /// The words on the badge that marks what is not public.
    pub fn badge(self) -> Option<&'static str> {
        if self == Self::Public { None } else { Some(self.label()) }
    }

    fn label(self) -> &'static str {
        let (_, label) = Self::CHOICES[self as usize];
        label
    }
}
