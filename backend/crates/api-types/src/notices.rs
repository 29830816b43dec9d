//! Notices and subscriptions.
