//! Which calls a token may make, and with which role. Every call with a token passes through here.

use std::fmt;

use axum::http::Method;
use hpc_portal_api_types::{
    error::ErrorCode,
    people::{Person, Role},
};

use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Read,
    Jobs,
    Files,
    Content,
    Admin,
}

impl Scope {
    pub const ALL: [Self; 5] = [Self::Read, Self::Jobs, Self::Files, Self::Content, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Jobs => "jobs",
            Self::Files => "files",
            Self::Content => "content",
            Self::Admin => "admin",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Read => "See systems, docs, usage and your jobs",
            Self::Jobs => "Submit, follow and cancel jobs. A job can do all that your account can",
            Self::Files => "Read and change your files",
            Self::Content => "Write and publish content",
            Self::Admin => "Manage people, health and benchmarks, and see everyone's jobs",
        }
    }

    /// The lowest role that has a use for it.
    pub fn role(self) -> Role {
        match self {
            Self::Read | Self::Jobs | Self::Files => Role::User,
            Self::Content => Role::Editor,
            Self::Admin => Role::Admin,
        }
    }

    /// Any one of these allows the call. `route` is the router's pattern, not the address asked for.
    fn allowing(method: &Method, route: &str) -> &'static [Self] {
        let route = route.trim_start_matches("/api/v1/").trim_start_matches("systems/{system}/");
        let steps: Vec<&str> = route.split('/').collect();

        match (steps.as_slice(), method.is_safe()) {
            (["me" | "openapi.json"], true) => &Self::ALL,
            (["content", ..], _) => &[Self::Content],
            (["people" | "audit" | "differences", ..], _) => &[Self::Admin],
            (["files", ..] | ["storage", "keep"], _) => &[Self::Files],
            (["storage", "purge"], true) => &[Self::Read, Self::Files],
            (["jobs" | "queue" | "templates" | "notices", ..], true) => &[Self::Read, Self::Jobs],
            (["jobs" | "templates" | "notices", ..], false) => &[Self::Jobs],
            (_, true) => &[Self::Read],
            (_, false) => &[Self::Admin],
        }
    }
}

#[derive(Clone)]
pub struct Scopes(Vec<Scope>);

impl Scopes {
    pub fn all() -> Self {
        Self::those(|_| true)
    }

    pub fn those(is_wanted: impl Fn(Scope) -> bool) -> Self {
        Self(Scope::ALL.into_iter().filter(|scope| is_wanted(*scope)).collect())
    }

    /// As `Display` writes them.
    pub fn parse(text: &str) -> Self {
        Self::those(|scope| text.split(' ').any(|word| word == scope.name()))
    }

    /// The role that they need, or `None` if there are none.
    pub fn role(&self) -> Option<Role> {
        self.0.iter().map(|scope| scope.role()).max()
    }

    pub fn are_for_staff(&self) -> bool {
        self.role() > Some(Role::User)
    }

    fn has(&self, scope: Scope) -> bool {
        self.0.contains(&scope)
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&names(&self.0).join(" "))
    }
}

fn names(scopes: &[Scope]) -> Vec<&'static str> {
    scopes.iter().map(|scope| scope.name()).collect()
}

/// What a token allows now.
pub struct Grant {
    pub holder: Person,
    pub scopes: Scopes,
    /// Roles come from the provider, which is asked only at a sign-in.
    pub has_lapsed: bool,
}

impl Grant {
    /// The holder, with the role that the token gives them for this call.
    pub fn admit(self, method: &Method, route: &str) -> Result<Person, Failure> {
        let allowing = Scope::allowing(method, route);
        if !allowing.iter().any(|scope| self.scopes.has(*scope)) {
            let needed = names(allowing).join(" or ");
            let message =
                format!("This call needs the scope {needed}. This token has: {}.", self.scopes);
            return Err(Failure::new(ErrorCode::InsufficientScope, message));
        }

        let is_for_staff = allowing.iter().all(|scope| scope.role() > Role::User);
        if is_for_staff && self.has_lapsed && self.holder.role > Role::User {
            return Err(Failure::new(
                ErrorCode::StaffRightsLapsed,
                "This token's staff rights have lapsed. Sign in with a browser to renew them.",
            ));
        }

        let role = self.holder.role.min(self.highest_role(allowing));
        Ok(Person { role, ..self.holder })
    }

    fn highest_role(&self, allowing: &[Scope]) -> Role {
        if self.has_lapsed || !self.scopes.are_for_staff() {
            Role::User
        } else if self.scopes.has(Scope::Admin) || allowing.contains(&Scope::Content) {
            // Some kinds of content are for admins alone.
            Role::Admin
        } else {
            Role::Editor
        }
    }
}
