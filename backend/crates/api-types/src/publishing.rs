//! Records and their revisions.
