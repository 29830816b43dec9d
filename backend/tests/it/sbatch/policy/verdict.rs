//! What the portal says of a job.

use serde_json::{Value, json};

use crate::support::{
    eventually,
    http::{Caller, JOBS},
};

/// The problems that the portal's checks found in a job.
pub struct Verdict(Vec<Value>);

impl Verdict {
    /// Has a job checked until no check is skipped. On a busy machine Slurm may answer too late,
    /// and a check that was skipped proves nothing.
    pub async fn fetch(caller: &Caller, directives: &str) -> Self {
        eventually("a check that has Slurm's answers", async || {
            let verdict = Self::fetch_once(caller, directives).await;
            let text = verdict.text();
            let signs_of_skipping = ["cannot be asked", "gives no answer", "show its reservations"];
            signs_of_skipping.iter().all(|sign| !text.contains(sign)).then_some(verdict)
        })
        .await
    }

    async fn fetch_once(caller: &Caller, directives: &str) -> Self {
        let script = format!("#!/bin/sh\n#SBATCH -o /dev/null {directives}\ntrue");
        let answer = caller.post_json(&format!("{JOBS}/check"), &json!({ "script": script })).await;

        let mut problems = answer.expect(200).json()["problems"].as_array().unwrap().clone();
        // The advice about GPUs says nothing of whether the job can run.
        problems
            .retain(|problem| !problem["message"].as_str().unwrap().contains("asks for no GPU"));
        Self(problems)
    }

    fn errors(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(|problem| problem["severity"] == "error")
    }

    pub fn refuses(&self) -> bool {
        self.errors().next().is_some()
    }

    pub fn can_force(&self) -> bool {
        self.errors().all(|error| error["can_force"] == true)
    }

    pub fn is_silent(&self) -> bool {
        self.0.is_empty()
    }

    /// Each problem as `severity: message [fix]`.
    pub fn text(&self) -> String {
        let line = |problem: &Value| {
            let Value::String(severity) = &problem["severity"] else { panic!("{problem}") };
            let fix = problem["fix"]["label"].as_str().unwrap_or("no fix");
            format!("{severity}: {} [{fix}]", problem["message"].as_str().unwrap())
        };
        self.0.iter().map(line).collect::<Vec<String>>().join(" ")
    }
}
