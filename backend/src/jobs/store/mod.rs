//! What the portal itself stores about jobs, with a module for each table.

pub mod causes;
pub mod help_requests;
pub mod log_marks;
pub mod submissions;
