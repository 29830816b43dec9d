//! A private nginx, which stops when its child is dropped.

use std::{fs, net::SocketAddr, path::Path};

use tokio::process::{Child, Command};

use super::eventually;

/// Starts nginx, and returns its URL and its process. `site` goes into the `http` block, and
/// listens on `address`.
pub async fn start(folder: &Path, address: SocketAddr, site: &str) -> (String, Child) {
    let temp_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    let settings = format!(
        "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {temp_paths}\n{site}\n}}"
    );
    fs::write(folder.join("nginx.conf"), settings).unwrap();

    let mut command = Command::new("nginx");
    command.arg("-p").arg(folder).args(["-c", "nginx.conf", "-e", "nginx.log"]);
    let child = command.kill_on_drop(true).spawn().unwrap();

    eventually("nginx", async || std::net::TcpStream::connect(address).ok()).await;
    (format!("http://{address}"), child)
}
