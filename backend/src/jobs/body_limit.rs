//! The limit on the size of a request that holds a script.

use hpc_portal_api_types::people::Role;

use crate::{
    app::App,
    web::{BodyLimit, text_body_limit},
};

/// A limit with room for the largest script when each of its bytes is escaped as six.
pub fn script_body_limit(app: &App) -> BodyLimit {
    text_body_limit(app, Role::User, app.config.limits.script_bytes)
}
