//! The refusals of a form that was opened under a sign-in that has ended.

use hpc_portal_api_types::error::ErrorCode;

use super::Shell;
use crate::failure::Failure;

/// The refusal of a form that its handler hands back with all that was typed.
pub fn lapsed_form(shell: &Shell) -> Failure {
    let message = if shell.viewer.is_some() {
        "You have signed in again since this form was opened. Check it, and send it once more."
    } else {
        "Your sign-in has ended. Sign in from another tab, then send this form again."
    };
    Failure::new(ErrorCode::StaleForm, message)
}

/// The refusal of a form that cannot be handed back until its sender has signed in.
pub(super) fn sign_in_and_reload() -> Failure {
    Failure::new(
        ErrorCode::StaleForm,
        "Your sign-in has ended, so nothing was done. Sign in from another tab, then reload this page: your browser still has what you typed.",
    )
}

/// The refusal of a form whose sender is signed in, but which lacks that sign-in's CSRF token.
pub(super) fn stale_csrf_token() -> Failure {
    Failure::new(
        ErrorCode::StaleForm,
        "This form belongs to a sign-in that has ended, so nothing was done. Check it, and send it again.",
    )
}
