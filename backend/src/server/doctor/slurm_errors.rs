//! The remedy for each error that a call to Slurm can give.

use hpc_portal_slurm::Error;

use super::report::Finding;

pub fn explain(error: &Error) -> Finding {
    let remedy = match error {
        Error::NoSigner { .. } => {
            "Start `hpc-portal signer`, read its log, and put this user in its group."
        }
        Error::AccountRefused(_) => {
            "Choose another account, or see signer.passwd_file, signer.min_uid, signer.locked_shells and allow_operators."
        }
        Error::Unreachable { .. } => {
            "Start slurmrestd, and check url, ca_file and any firewall between."
        }
        Error::NoCommonVersion => {
            "Check that url has no path of Slurm's, and that slurmrestd's -s and -d options leave one of these in."
        }
        Error::TokenRejected | Error::ControllerDownOrTokenRejected => {
            "Check `scontrol ping`. jwt_key_file must be an exact copy of the key in AuthAltParameters, the cluster must know the account, and both hosts need NTP."
        }
        Error::ControllerDown => "Start slurmctld.",
        Error::AccountingDown => {
            "Start slurmdbd. slurmdbd.conf needs AuthAltTypes=auth/jwt and the same key."
        }
        _ => "Read slurmrestd's log, and check that url leads to it.",
    };

    let detail = match error {
        Error::NoSigner { detail }
        | Error::Unreachable { detail }
        | Error::NoAnswer { detail }
        | Error::Unreadable { detail } => format!(" ({detail})"),
        _ => String::new(),
    };

    Finding::failure(format!("{error}{detail}"), remedy)
}
