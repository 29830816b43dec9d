//! Loopback ports for one cluster.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Result, bail};

/// Blocks lie below the kernel's range for outgoing connections, which could take a port from us.
const FIRST_PORT: u16 = 20_000;
const PORTS_PER_BLOCK: u16 = 40;
const BLOCK_COUNT: u16 = 300;

pub struct Ports {
    base: u16,
    /// Holding the block's first port tells other clusters that the whole block is taken.
    _claim: TcpListener,
}

impl Ports {
    /// Claims a block of free ports. The search starts at a random block.
    pub fn claim() -> Result<Self> {
        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
        let first_block = fastrand::u16(..BLOCK_COUNT);

        for step in 0..BLOCK_COUNT {
            let block = (first_block + step) % BLOCK_COUNT;
            let base = FIRST_PORT + block * PORTS_PER_BLOCK;
            let Some(claim) = bind(base) else { continue };

            let is_free = (1..PORTS_PER_BLOCK).all(|offset| bind(base + offset).is_some());
            if is_free {
                return Ok(Self { base, _claim: claim });
            }
        }
        bail!("no block of free ports on 127.0.0.1")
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

    /// The port of a node's slurmd. `number` runs from 1 to 32.
    pub fn slurmd(&self, number: u16) -> u16 {
        self.base + 4 + number
    }
}
