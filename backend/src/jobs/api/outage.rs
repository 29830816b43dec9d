//! How the API answers while Slurm cannot be asked.

use hpc_portal_api_types::error::ErrorCode;

use crate::failure::Failure;

/// Fails during an outage, because a program would take an old state for the current one.
pub(super) fn require_current(outage: Option<&str>) -> Result<(), Failure> {
    match outage {
        Some(outage) => Err(Failure::new(ErrorCode::SlurmUnavailable, outage)),
        None => Ok(()),
    }
}
