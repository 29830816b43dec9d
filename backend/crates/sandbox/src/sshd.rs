//! A real sshd in the cluster, which trusts one certificate authority.

use std::path::PathBuf;

pub struct Sshd {
    pub port: u16,
    pub ca_key_file: PathBuf,
    /// The host's public key, as in a `.pub` file.
    pub host_key: String,
}

/// A shell script that makes sshd's keys and configuration, and prints the host's public key.
pub(crate) fn setup_script(port: u16) -> String {
    format!(
        "set -e
mkdir -p -m 755 /etc/ssh /run/sshd
cd /etc/ssh
for key in host ca; do [ -e $key ] || ssh-keygen -q -t ed25519 -N '' -C '' -f $key; done
cat > sshd_config <<END
ListenAddress 127.0.0.1:{port}
HostKey /etc/ssh/host
TrustedUserCAKeys /etc/ssh/ca.pub
AuthorizedKeysFile none
AuthenticationMethods publickey
PermitRootLogin no
PidFile none
Subsystem sftp internal-sftp
END
cat host.pub"
    )
}
