//! A box that shortens the build.

use std::{borrow::Borrow, ops::Deref};

/// Holds a value whose type is large, and hides that type from the compiler's check of `Send`.
///
/// For each future that holds a reference to the value, the compiler would go through the whole
/// type again. With a value such as an HTTP client, that is most of the server's compile time.
pub struct Opaque<T>(Box<dyn Borrow<T> + Send + Sync>);

impl<T: Send + Sync + 'static> Opaque<T> {
    pub fn new(value: T) -> Self {
        Self(Box::new(value))
    }
}

impl<T: Default + Send + Sync + 'static> Default for Opaque<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for Opaque<T> {
    type Target = T;

    fn deref(&self) -> &T {
        (*self.0).borrow()
    }
}
