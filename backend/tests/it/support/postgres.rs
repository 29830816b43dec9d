//! A PostgreSQL server for one test. It ends when its input closes.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

pub struct Postgres {
    pub url: String,
    shell: Child,
}

impl Postgres {
    pub fn start() -> Self {
        let script = ". ../scripts/lib/setup.sh; . ../scripts/lib/postgres.sh; start_postgres; echo $postgres_url; read -r";
        let mut command = Command::new("bash");
        command.args(["-ec", script]).current_dir(env!("CARGO_MANIFEST_DIR"));
        let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

        let stdout = BufReader::new(shell.stdout.take().unwrap());
        let url = stdout.lines().next().expect("PostgreSQL did not start").unwrap();
        Self { url, shell }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        self.shell.wait().ok();
    }
}
