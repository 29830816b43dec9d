//! A job's step as accounting reports it.

use hpc_portal_shared::job::Step;

use super::{
    tree::Tree,
    values::{ExitCode, Tres, Words},
};

impl Tree {
    pub fn step(&self) -> Step {
        // What slurmrestd calls "requested" is what the tasks were seen to use.
        let used: Vec<Tres> = self.at(&["/tres/requested/total"]);
        let memory_bytes = amount_used(&used, "mem", "").filter(|bytes| *bytes > 0);

        let number = |path: &str| self.number(&[path]).get().unwrap_or(0);
        let seconds = |kind: &str| {
            let whole = number(&format!("/time/{kind}/seconds"));
            let microseconds = number(&format!("/time/{kind}/microseconds"));
            whole as f64 + microseconds as f64 / 1e6
        };

        let id = self.text(&["/step/id"]).unwrap_or_else(|| number("/step/id").to_string());
        let (_, signal) = self.at::<ExitCode>(&["/exit_code"]).split();

        Step {
            id: id.rsplit('.').next().unwrap_or_default().to_owned(),
            name: self.at(&["/step/name"]),
            state: self.at::<Words>(&["/state"]).job_state(),
            started_at: self.number(&["/time/start"]).time(),
            seconds: number("/time/elapsed"),
            signal,
            cpu_seconds: seconds("user") + seconds("system"),
            memory_bytes,
            gpu_percent: gpu_percent(&used),
        }
    }
}

fn amount_used(used: &[Tres], kind: &str, name: &str) -> Option<u64> {
    let is_wanted =
        |entry: &&Tres| entry.r#type == kind && entry.name.as_deref().unwrap_or_default() == name;
    used.iter().find(is_wanted)?.count.get()
}

fn gpu_percent(used: &[Tres]) -> Option<u64> {
    // Without a plugin that reads the GPUs, Slurm reports zeros. A GPU in use holds memory.
    if amount_used(used, "gres", "gpumem")? == 0 {
        return None;
    }
    amount_used(used, "gres", "gpuutil")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn gpus_count_as_measured_only_when_their_memory_was() {
        for (memory, expected) in [(0, None), (4096, Some(0))] {
            let total = json!([
                { "type": "gres", "name": "gpumem", "count": memory },
                { "type": "gres", "name": "gpuutil", "count": 0 },
            ]);
            let record = json!({ "tres": { "requested": { "total": total } } });

            let step = serde_json::from_value::<Tree>(record).unwrap().step();

            assert_eq!((step.gpu_percent, step.memory_bytes), (expected, None));
        }
    }
}
