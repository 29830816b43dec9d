//! Loopback ports for one cluster.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};

/// Blocks lie below the kernel's range for outgoing connections, which could take a port from us.
const FIRST: u16 = 20_000;
const BLOCK: u16 = 40;
const BLOCKS: u16 = 300;

pub struct Ports {
    base: u16,
    /// Holding the block's first port tells other clusters that the whole block is taken.
    _claim: TcpListener,
}

impl Ports {
    pub fn claim() -> Result<Self> {
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
        let start = fastrand::u16(..BLOCKS);
        (0..BLOCKS)
            .map(|step| FIRST + (start + step) % BLOCKS * BLOCK)
            .find_map(|base| {
                let claim = bind(base)?;
                (1..BLOCK).all(|n| bind(base + n).is_some()).then_some(Self { base, _claim: claim })
            })
            .context("no block of free ports on 127.0.0.1")
    }

    pub fn slurmrestd(&self) -> u16 {
        self.base + 1
    }

    pub fn slurmctld(&self) -> u16 {
        self.base + 2
    }

    pub fn slurmdbd(&self) -> u16 {
        self.base + 3
    }

    pub fn mariadb(&self) -> u16 {
        self.base + 4
    }

    pub fn sshd(&self) -> u16 {
        self.base + 37
    }

    /// `number` runs from 1 to 32.
    pub fn slurmd(&self, number: u16) -> u16 {
        self.base + 4 + number
    }
}
