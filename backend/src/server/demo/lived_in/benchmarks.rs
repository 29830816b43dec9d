//! Generated nightly benchmarks, written as their tools print them and imported like any others.

use anyhow::{Result, anyhow};
use fastrand::Rng;
use hpc_portal_base::clock;
use hpc_portal_shared::names::SystemName;
use jiff::{Span, civil::Date};

use crate::{
    app::App,
    benchmarks::import::{self, Incoming, Labels},
};

const NIGHTS: i32 = 42;
const NOTE: &str = "An example: the demo generated these figures, and nothing was measured.";

/// The regression began so many nights before the demo's first day, and lasts.
const REGRESSED_NIGHTS: i32 = 4;
const BANDWIDTH_WHEN_REGRESSED: f64 = 0.78;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    OsuBandwidth,
    OsuLatency,
    /// This is the one that regresses.
    NcclAllReduce,
}

/// A test on a network whose messages take a fixed time, and then a time for each byte.
struct Test {
    system: &'static str,
    tool: Tool,
    stack: &'static str,
    nodes: &'static str,
    latency_us: f64,
    megabytes_per_s: f64,
}

const TESTS: [Test; 5] = [
    Test {
        system: "castor",
        tool: Tool::OsuBandwidth,
        stack: "Open MPI (example)",
        nodes: "castor[03-04]",
        latency_us: 0.4,
        megabytes_per_s: 3200.0,
    },
    Test {
        system: "castor",
        tool: Tool::OsuLatency,
        stack: "Open MPI (example)",
        nodes: "castor[03-04]",
        latency_us: 1.5,
        megabytes_per_s: 3200.0,
    },
    Test {
        system: "daint",
        tool: Tool::OsuBandwidth,
        stack: "Cray MPICH (example)",
        nodes: "nid[005001-005002]",
        latency_us: 0.5,
        megabytes_per_s: 23_900.0,
    },
    Test {
        system: "daint",
        tool: Tool::OsuLatency,
        stack: "Cray MPICH (example)",
        nodes: "nid[005001-005002]",
        latency_us: 2.3,
        megabytes_per_s: 23_900.0,
    },
    Test {
        system: "daint",
        tool: Tool::NcclAllReduce,
        stack: "NCCL (example)",
        nodes: "nid[005001-005004]",
        latency_us: 38.0,
        megabytes_per_s: 49_000.0,
    },
];

/// Stores the runs of the last weeks. A night's output is always the same, so it is stored once.
pub async fn fill(app: &App, first_day: Date, today: Date) -> Result<()> {
    let first_bad_night = first_day.saturating_sub(Span::new().days(REGRESSED_NIGHTS));
    let mut runs = Vec::new();

    for nights_ago in (0..NIGHTS).rev() {
        let night = today.saturating_sub(Span::new().days(nights_ago));
        let time = format!("{night}T02:30");
        let ran_at = clock::parse(&time, &app.config.site.zone);
        let Some(ran_at) = ran_at.filter(|ran_at| *ran_at < clock::now()) else { continue };

        let mut random = Rng::with_seed(ran_at.0.unsigned_abs());
        for test in &TESTS {
            let is_regressed = test.tool == Tool::NcclAllReduce && night >= first_bad_night;
            let share = if is_regressed { BANDWIDTH_WHEN_REGRESSED } else { 1.0 };
            let that_night = Test { megabytes_per_s: test.megabytes_per_s * share, ..*test };

            let speed = 0.985 + 0.03 * random.f64();
            runs.push(that_night.run(app, &time, speed)?);
        }
    }

    let mut transaction = app.db.begin().await?;
    for run in runs {
        run.store(&mut transaction).await?;
    }
    Ok(transaction.commit().await?)
}

impl Test {
    /// `speed` is 1 for a run that is as quick as usual.
    fn run(&self, app: &App, time: &str, speed: f64) -> Result<Incoming> {
        let labels = Labels {
            stack: Some(self.stack.to_owned()),
            nodes: Some(self.nodes.to_owned()),
            date: Some(time.to_owned()),
            note: Some(NOTE.to_owned()),
        };
        let output = format!("# {NOTE}\n{}", self.output(speed));

        import::read(&SystemName::new(self.system), output.as_bytes(), &labels, &app.config)
            .map_err(|why| anyhow!("a generated benchmark was refused: {why}"))
    }

    fn output(&self, speed: f64) -> String {
        let (header, powers_of_two, footer) = match self.tool {
            Tool::OsuBandwidth => ("# OSU MPI Bandwidth Test\n# Size Bandwidth (MB/s)", 0..=22, ""),
            Tool::OsuLatency => ("# OSU MPI Latency Test\n# Size Latency (us)", 0..=22, ""),
            Tool::NcclAllReduce => (
                "# Collective test starting: all_reduce_perf\n\
                 # size count type redop root time algbw busbw #wrong",
                12..=32,
                "# Avg bus bandwidth : not worked out\n",
            ),
        };

        let rows: String = powers_of_two.map(|power| self.row(1 << power, speed)).collect();
        format!("{header}\n{rows}{footer}")
    }

    fn row(&self, bytes: u64, speed: f64) -> String {
        let microseconds = (self.latency_us + bytes as f64 / self.megabytes_per_s) / speed;
        let megabytes_per_s = bytes as f64 / microseconds;

        match self.tool {
            Tool::OsuBandwidth => format!("{bytes:<10} {megabytes_per_s:>12.2}\n"),
            Tool::OsuLatency => format!("{bytes:<10} {microseconds:>12.2}\n"),
            Tool::NcclAllReduce => {
                let floats = bytes / 4;
                let algorithm_rate = megabytes_per_s / 1000.0;
                // Each of the 16 ranks sends all but its own share, twice.
                let bus_rate = algorithm_rate * 2.0 * 15.0 / 16.0;

                format!(
                    "{bytes:>12} {floats:>12} float sum -1 {microseconds:>10.1} {algorithm_rate:>7.2} {bus_rate:>7.2} 0\n"
                )
            }
        }
    }
}
