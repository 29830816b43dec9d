//! `hpc-portal-probe collect`: samples the node's jobs for as long as it runs, and reports them.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::Result;
use hpc_portal_probe::{
    Destination,
    jobs::{Backlog, Layout, Sampled, Sampler, gpus},
};
use hpc_portal_shared::samples::SampleReport;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

const SAMPLES_PER_REPORT: u32 = 2;

pub struct Service {
    pub node: String,
    pub root: PathBuf,
    pub has_several_nodes: bool,
    pub interval_seconds: u32,
    pub timeout: Duration,
}

/// Says a problem when it begins and when it ends, and not at each sample.
#[derive(Default)]
struct Complaint(Option<String>);

impl Complaint {
    fn update(&mut self, subject: &str, problem: Option<String>) {
        match &problem {
            _ if problem == self.0 => {}
            Some(problem) => eprintln!("{subject}: {problem}"),
            None => eprintln!("{subject}: it works again"),
        }
        self.0 = problem;
    }
}

impl Service {
    fn new_sampler(&self) -> Sampler {
        let layout = if self.has_several_nodes {
            Layout::of_shared_host(self.root.join("proc"))
        } else {
            Layout::below(&self.root)
        };
        Sampler::new(layout)
    }

    fn sample(&self, sampler: &mut Sampler, complaint: &mut Complaint, now: i64) -> Vec<Sampled> {
        sampler.sample(now, || {
            let gpus = gpus::read(&self.root, self.timeout)?;
            complaint.update("GPUs", gpus.as_ref().err().cloned());
            gpus.ok()
        })
    }

    /// Prints one sample of each job.
    pub fn print(&self) -> Result<()> {
        let mut sampler = self.new_sampler();

        for Sampled { job, user, from_processes, sample, .. } in
            self.sample(&mut sampler, &mut Complaint::default(), now())
        {
            let line = serde_json::json!({ "job": job, "user": user, "from_processes": from_processes, "sample": sample });
            writeln!(io::stdout(), "{line}")?;
        }
        Ok(())
    }

    pub async fn run(&self, portal: &Destination) {
        let header = SampleReport {
            node: self.node.clone(),
            interval_seconds: self.interval_seconds,
            ..SampleReport::default()
        };
        let mut backlog = Backlog::new(header);
        let mut sampler = self.new_sampler();
        let mut about_gpus = Complaint::default();
        let mut about_portal = Complaint::default();

        eprintln!(
            "Sampling the jobs on {} every {} seconds. Nothing is sent while there is none.",
            self.node, self.interval_seconds
        );

        // Nodes that boot together must not report together.
        let period = Duration::from_secs(self.interval_seconds.into());
        let mut ticks = interval_at(Instant::now() + period.mul_f64(fastrand::f64()), period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);

        for turn in
            (0..SAMPLES_PER_REPORT).cycle().skip(fastrand::usize(..SAMPLES_PER_REPORT as usize))
        {
            ticks.tick().await;
            let now = now();
            backlog.add(now, self.sample(&mut sampler, &mut about_gpus, now));

            // A portal that hangs must not cost the next sample.
            if turn == 0 {
                let problem = match timeout(period, backlog.send(portal)).await {
                    Ok(sent) => sent.err().map(|cause| format!("{cause:#}")),
                    Err(_) => Some("it is slow to answer".to_owned()),
                };
                about_portal.update("reports", problem);
            }
        }
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
