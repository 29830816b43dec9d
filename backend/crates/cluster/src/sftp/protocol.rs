//! SFTP version 3. It is written here because the libraries take file names as UTF-8, and so cannot
//! reach a file whose name is not.

use std::{process::Stdio, time::Duration};

use hpc_portal_shared::timestamp::Timestamp;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use super::names;

pub const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_PACKET: u32 = 1 << 20;

#[derive(Clone, Copy)]
pub enum Call {
    Open = 3,
    Close = 4,
    Read = 5,
    Write = 6,
    Lstat = 7,
    Setstat = 9,
    Fsetstat = 10,
    Opendir = 11,
    Readdir = 12,
    Remove = 13,
    Mkdir = 14,
    Rmdir = 15,
    Realpath = 16,
    Stat = 17,
    Rename = 18,
    Extended = 200,
}

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Path(&'a str),
    Bytes(&'a [u8]),
    U32(u32),
    U64(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    End,
    Missing,
    Denied,
    /// The protocol has one code for a full disk, a name that is taken, and all else.
    Failed,
    /// The connection is of no more use.
    Broken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub size: u64,
    pub owner: (u32, u32),
    pub mode: u32,
    pub accessed: Timestamp,
    pub modified: Timestamp,
}

impl Attributes {
    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    pub fn is_folder(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }

    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }
}

/// The body of an answer.
pub struct Reply {
    bytes: Vec<u8>,
    at: usize,
}

impl Reply {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, at: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&[u8], Fault> {
        let start = self.at;
        self.at = start.saturating_add(length);
        self.bytes.get(start..self.at).ok_or(Fault::Broken)
    }

    fn u32(&mut self) -> Result<u32, Fault> {
        Ok(self.take(4)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)))
    }

    pub fn u64(&mut self) -> Result<u64, Fault> {
        Ok(u64::from(self.u32()?) << 32 | u64::from(self.u32()?))
    }

    pub fn string(&mut self) -> Result<&[u8], Fault> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn attributes(&mut self) -> Result<Attributes, Fault> {
        let flags = self.u32()?;
        let mut it = Attributes::default();
        if flags & 1 != 0 {
            it.size = self.u64()?;
        }
        if flags & 2 != 0 {
            it.owner = (self.u32()?, self.u32()?);
        }
        if flags & 4 != 0 {
            it.mode = self.u32()?;
        }
        if flags & 8 != 0 {
            (it.accessed, it.modified) =
                (Timestamp(self.u32()?.into()), Timestamp(self.u32()?.into()));
        }
        for _ in 0..if flags >> 31 == 1 { self.u32()? } else { 0 } {
            self.string()?;
            self.string()?;
        }
        Ok(it)
    }

    pub fn names(&mut self) -> Result<Vec<(String, Attributes)>, Fault> {
        let entry = |reply: &mut Self| {
            let name = names::text(reply.string()?);
            reply.string()?;
            Ok((name, reply.attributes()?))
        };
        (0..self.u32()?).map(|_| entry(self)).collect()
    }
}

/// Serves one caller at a time, who may send several requests ahead.
pub struct Connection {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _process: Child,
    sent: u32,
    answered: u32,
    handles: u32,
    pub patience: Duration,
}

impl Connection {
    pub async fn start(mut command: Command) -> anyhow::Result<Self> {
        let mut process = command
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
            let mut lines = BufReader::new(errors.take(16 << 10)).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                tracing::warn!(line, "the SFTP command complains");
            }
        });
        let mut it = Self {
            input,
            output: BufReader::new(output),
            _process: process,
            sent: 0,
            answered: 0,
            handles: 0,
            patience: PATIENCE,
        };
        it.input.write_all(&[0, 0, 0, 5, 1, 0, 0, 0, 3]).await?;
        let greeting = timeout(2 * PATIENCE, it.packet()).await?;
        anyhow::ensure!(
            greeting.is_some_and(|bytes| bytes.first() == Some(&2)),
            "it does not speak SFTP"
        );
        Ok(it)
    }

    /// False if its caller left in the middle of something.
    pub fn is_clean(&self) -> bool {
        self.sent == self.answered && self.handles == 0
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self._process.try_wait(), Ok(None))
    }

    async fn packet(&mut self) -> Option<Vec<u8>> {
        let mut bytes = vec![
            0;
            self.output.read_u32().await.ok().filter(|length| *length <= LARGEST_PACKET)?
                as usize
        ];
        self.output.read_exact(&mut bytes).await.ok().map(|_| bytes)
    }

    pub async fn send(&mut self, call: Call, fields: &[Field<'_>]) -> Result<(), Fault> {
        self.sent = self.sent.wrapping_add(1);
        let mut packet: Vec<u8> = vec![0, 0, 0, 0, call as u8];
        for field in [Field::U32(self.sent)].iter().chain(fields) {
            let mut string = |bytes: &[u8]| {
                packet.extend((bytes.len() as u32).to_be_bytes().iter().chain(bytes))
            };
            match *field {
                // A server ends the session over a NUL.
                Field::Path(path) => string(
                    &names::bytes(path)
                        .into_iter()
                        .take(8192)
                        .map(|byte| byte.max(1))
                        .collect::<Vec<u8>>(),
                ),
                Field::Bytes(bytes) => {
                    packet.extend((bytes.len() as u32).to_be_bytes());
                    packet.extend_from_slice(bytes);
                }
                Field::U32(number) => packet.extend(number.to_be_bytes()),
                Field::U64(number) => packet.extend(number.to_be_bytes()),
            }
        }
        let length = packet.len() as u32 - 4;
        packet[..4].copy_from_slice(&length.to_be_bytes());
        timeout(self.patience, self.input.write_all(&packet))
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(Fault::Broken)
    }

    /// The answer to the oldest request that has none yet.
    pub async fn receive(&mut self) -> Result<Reply, Fault> {
        const STATUS: u8 = 101;
        let bytes =
            timeout(self.patience, self.packet()).await.ok().flatten().ok_or(Fault::Broken)?;
        let mut reply = Reply::new(bytes);
        let kind = reply.take(1)?[0];
        let id = reply.u32()?;
        self.answered =
            Some(id).filter(|id| *id == self.answered.wrapping_add(1)).ok_or(Fault::Broken)?;
        match if kind == STATUS { reply.u32()? } else { 0 } {
            0 => Ok(reply),
            1 => Err(Fault::End),
            2 => Err(Fault::Missing),
            3 => Err(Fault::Denied),
            _ => Err(Fault::Failed),
        }
    }

    /// Takes answers until only `ahead` are outstanding, and gives the first fault among them.
    pub async fn settle(&mut self, ahead: u32) -> Result<(), Fault> {
        let mut outcome = Ok(());
        while self.sent.wrapping_sub(self.answered) > ahead {
            match self.receive().await {
                Err(Fault::Broken) => return Err(Fault::Broken),
                other => outcome = outcome.and(other.map(drop)),
            }
        }
        outcome
    }

    pub async fn ask(&mut self, call: Call, fields: &[Field<'_>]) -> Result<Reply, Fault> {
        self.send(call, fields).await?;
        self.receive().await
    }

    /// For `Open` and `Opendir`.
    pub async fn open(&mut self, call: Call, fields: &[Field<'_>]) -> Result<Vec<u8>, Fault> {
        let handle = self.ask(call, fields).await?.string()?.to_vec();
        self.handles += 1;
        Ok(handle)
    }

    /// Drops the answers to what was asked ahead.
    pub async fn close(&mut self, handle: &[u8]) -> Result<(), Fault> {
        if self.settle(0).await == Err(Fault::Broken) {
            return Err(Fault::Broken);
        }
        self.handles -= 1;
        self.ask(Call::Close, &[Field::Bytes(handle)]).await.map(drop)
    }
}
