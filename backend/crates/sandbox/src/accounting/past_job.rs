//! A job that never ran, as accounting is to remember it.

/// The ids of the resources that accounting tracks. Those of the GPUs are what the controller
/// gives them too, by their order in `AccountingStorageTRES`.
pub(super) mod tres {
    pub const CPU: u32 = 1;
    pub const MEMORY: u32 = 2;
    pub const NODE: u32 = 4;
    pub const BILLING: u32 = 5;
    pub const GPU: u32 = 1001;
    pub const TYPED_GPU: u32 = 1002;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Completed,
    Cancelled,
    Failed,
    TimedOut,
}

/// Times are in seconds since 1970, and amounts are those of the whole job.
#[derive(Clone)]
pub struct PastJob {
    pub name: String,
    pub user: String,
    pub project: String,
    pub script: String,
    pub directory: String,
    /// The path of its output, which may have Slurm's patterns.
    pub output: String,
    pub hostlist: String,
    pub nodes: u32,
    pub cores: u32,
    pub gpus: u32,
    pub memory_mib: u32,
    pub limit_minutes: u32,
    pub submitted_at: i64,
    pub started_at: i64,
    pub ended_at: i64,
    pub ending: Ending,
    /// How much of its cores' time and of its memory it used, from 0 to 1.
    pub efficiency: f64,
}

impl PastJob {
    pub fn seconds(&self) -> i64 {
        self.ended_at - self.started_at
    }

    /// How much it held of each resource, by the resource's id.
    pub(super) fn resources(&self) -> [(u32, u32); 6] {
        [
            (tres::CPU, self.cores),
            (tres::MEMORY, self.memory_mib),
            (tres::NODE, self.nodes),
            (tres::BILLING, self.cores),
            (tres::GPU, self.gpus),
            (tres::TYPED_GPU, self.gpus),
        ]
    }
}
