//! Users' files, over SFTP as that user, so that the kernel decides what they may read.

use std::{ops::Range, process::Stdio, sync::Arc, time::Duration};

use russh_sftp::{
    client::{RawSftpSession, error::Error as SftpError},
    protocol::{FileAttributes, OpenFlags, StatusCode},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::per_user::PerUser;
use crate::{secret, web::AppError};

/// A new session also picks up changes to the user's groups.
const SESSION_LIFETIME: Duration = Duration::from_secs(60);
const TIMEOUT_SECONDS: u64 = 5;
/// The largest read that every SFTP server must allow.
const CHUNK: u64 = 32 << 10;
const REGULAR: u32 = 0o100_000;
const DIRECTORY: u32 = 0o040_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("This portal is not set up to read files on this system.")]
    NotConfigured,
    #[error("The file system does not answer.")]
    Unavailable,
    #[error("There is no file at {0}.")]
    Missing(String),
    #[error("You may not read {0}.")]
    Denied(String),
    #[error("You cannot write {0}.")]
    NotWritable(String),
    #[error("{0} is not a regular file.")]
    NotAFile(String),
}

impl From<FileError> for AppError {
    fn from(error: FileError) -> Self {
        match error {
            FileError::NotConfigured | FileError::Unavailable => {
                Self::unavailable("files_unavailable", error.to_string())
            }
            FileError::Missing(_) | FileError::NotAFile(_) => Self::not_found(error.to_string()),
            FileError::Denied(_) | FileError::NotWritable(_) => {
                Self::forbidden("file_denied", error.to_string())
            }
        }
    }
}

struct Connection {
    session: RawSftpSession,
    _process: Child,
}

pub struct Pool {
    command: Vec<String>,
    connections: PerUser<Result<Arc<Connection>, FileError>>,
}

impl Pool {
    pub fn new(command: Vec<String>) -> Self {
        Self { command, connections: PerUser::keeping_for(SESSION_LIFETIME) }
    }

    pub(super) fn as_user<'a>(&'a self, user: &'a str) -> Files<'a> {
        Files { pool: self, user }
    }

    pub fn close_old_sessions(&self) {
        self.connections.drop_expired();
    }
}

pub struct Files<'a> {
    pool: &'a Pool,
    user: &'a str,
}

impl Files<'_> {
    pub async fn start_directory(&self) -> Result<String, FileError> {
        let names = self
            .connection()
            .await?
            .session
            .realpath(".")
            .await
            .map_err(|error| self.explain(".", &error))?;
        names.files.into_iter().next().map(|file| file.filename).ok_or(FileError::Unavailable)
    }

    /// The size of a regular file. Opening anything else, such as a pipe, could block for ever.
    pub async fn size(&self, path: &str) -> Result<u64, FileError> {
        Ok(self.stat(path, REGULAR).await?.size.unwrap_or(0))
    }

    /// Succeeds for a directory that the user may enter.
    pub async fn require_directory(&self, path: &str) -> Result<(), FileError> {
        self.stat(path, DIRECTORY).await?;
        self.stat(&format!("{path}/."), DIRECTORY).await.map(drop)
    }

    async fn stat(&self, path: &str, kind: u32) -> Result<FileAttributes, FileError> {
        let connection = self.connection().await?;
        let attributes =
            connection.session.stat(path).await.map_err(|error| self.explain(path, &error))?.attrs;
        let is_of_kind = attributes.permissions.is_some_and(|mode| mode & 0o170_000 == kind);
        is_of_kind.then_some(attributes).ok_or_else(|| FileError::NotAFile(path.to_owned()))
    }

    /// Found by trying, with an empty file that is removed at once: a mode says nothing of ACLs,
    /// read-only mounts or a full quota of files.
    pub async fn can_create_in(&self, directory: &str) -> Result<bool, FileError> {
        let path = format!("{directory}/.hpc-portal-{}", secret::id());
        let created =
            self.can_open(&path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUDE).await?;
        if created {
            self.connection().await?.session.remove(path).await.ok();
        }
        Ok(created)
    }

    /// For something that exists. It is left as it is.
    pub async fn can_overwrite(&self, path: &str) -> Result<bool, FileError> {
        match self.stat(path, REGULAR).await {
            Ok(_) => self.can_open(path, OpenFlags::WRITE).await,
            Err(FileError::NotAFile(_)) => Ok(self.stat(path, DIRECTORY).await.is_err()),
            Err(FileError::Denied(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn can_open(&self, path: &str, flags: OpenFlags) -> Result<bool, FileError> {
        let connection = self.connection().await?;
        match connection.session.open(path, flags, FileAttributes::empty()).await {
            Ok(opened) => Ok(connection.session.close(opened.handle).await.is_ok()),
            Err(SftpError::Status(_)) => Ok(false),
            Err(error) => Err(self.explain(path, &error)),
        }
    }

    pub async fn remove(&self, path: &str) -> Result<(), FileError> {
        self.connection()
            .await?
            .session
            .remove(path)
            .await
            .map(drop)
            .map_err(|error| self.explain(path, &error))
    }

    /// As `mkdir -p`, for an absolute path.
    pub async fn make_directories(&self, path: &str) -> Result<(), FileError> {
        let (connection, mut made) = (self.connection().await?, String::new());
        for name in path.split('/').filter(|name| !name.is_empty()) {
            made = format!("{made}/{name}");
            if self.stat(&made, DIRECTORY).await.is_err() {
                connection.session.mkdir(&made, FileAttributes::empty()).await.map_err(
                    |error| match error {
                        SftpError::Status(_) => FileError::NotWritable(made.clone()),
                        error => self.explain(&made, &error),
                    },
                )?;
            }
        }
        Ok(())
    }

    /// Fewer bytes come back if the file ends first.
    pub async fn read(&self, path: &str, range: Range<u64>) -> Result<Vec<u8>, FileError> {
        let connection = self.connection().await?;
        let (session, failed) =
            (&connection.session, |error: SftpError| self.explain(path, &error));
        let handle = session
            .open(path, OpenFlags::READ, FileAttributes::empty())
            .await
            .map_err(failed)?
            .handle;
        let mut bytes: Vec<u8> = Vec::new();
        let outcome = loop {
            let offset = range.start + bytes.len() as u64;
            let wanted = range.end.saturating_sub(offset).min(CHUNK) as u32;
            if wanted == 0 {
                break Ok(bytes);
            }
            match session.read(&handle, offset, wanted).await {
                Ok(chunk) if chunk.data.is_empty() => break Ok(bytes),
                Ok(chunk) => bytes.extend_from_slice(&chunk.data),
                Err(SftpError::Status(status)) if status.status_code == StatusCode::Eof => {
                    break Ok(bytes);
                }
                Err(error) => break Err(failed(error)),
            }
        };
        session.close(handle).await.ok();
        outcome
    }

    fn explain(&self, path: &str, error: &SftpError) -> FileError {
        match error {
            SftpError::Status(status) if status.status_code == StatusCode::NoSuchFile => {
                FileError::Missing(path.to_owned())
            }
            SftpError::Status(status) if status.status_code == StatusCode::PermissionDenied => {
                FileError::Denied(path.to_owned())
            }
            _ => {
                tracing::warn!(user = self.user, %error, "SFTP failed");
                self.pool.connections.forget(self.user);
                FileError::Unavailable
            }
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>, FileError> {
        let (program, arguments) =
            self.pool.command.split_first().ok_or(FileError::NotConfigured)?;
        let connect = async {
            connect(program, arguments, self.user).await.map(Arc::new).map_err(|cause| {
                tracing::warn!(user = self.user, "sftp_command gave no session: {cause:#}");
                FileError::Unavailable
            })
        };
        // A failure is kept too, so that a broken command is not run again every second.
        self.pool.connections.get(self.user, connect).await
    }
}

async fn connect(program: &str, arguments: &[String], user: &str) -> anyhow::Result<Connection> {
    let mut process = Command::new(program)
        .args(arguments.iter().map(|argument| argument.replace("{user}", user)))
        // The portal's environment may hold secrets, and this process becomes the user's.
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (Some(input), Some(output), Some(errors)) =
        (process.stdin.take(), process.stdout.take(), process.stderr.take())
    else {
        anyhow::bail!("no pipes");
    };
    tokio::spawn(async move {
        let mut lines = BufReader::new(errors).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            tracing::warn!(line, "sftp_command complains");
        }
    });
    let session = RawSftpSession::new(tokio::io::join(output, input));
    session.set_timeout(TIMEOUT_SECONDS);
    session.init().await?;
    Ok(Connection { session, _process: process })
}
