//! Tokens for a site's publishing scripts. They belong to no person, so they go on when someone
//! leaves.

mod arguments;
mod store;
mod token;

pub use arguments::Arguments;
pub use store::{create, grant, list, revoke};
pub use token::{PREFIX, Token};
