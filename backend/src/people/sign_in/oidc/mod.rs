//! Sign-in by OpenID Connect: the authorization code flow, with PKCE.

mod attempt;
mod claims;
mod flow;
mod id_token;
mod provider;
mod signed;
mod transport;

pub use attempt::Attempt;
pub use flow::{CallbackQuery, begin, finish};
pub use provider::Provider;
