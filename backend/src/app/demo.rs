//! What pages know of a portal that runs as the demo.

pub struct Demo {
    /// Whoever has this secret can sign in as any demo account.
    pub secret: String,
    /// The Slurm release that runs, or why none does.
    pub slurm: Result<String, String>,
    /// Whether its past weeks are generated, and its queues are kept busy.
    pub is_lived_in: bool,
}
