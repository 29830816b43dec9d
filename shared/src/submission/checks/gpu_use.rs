//! A job that seems to want a GPU, and asks for none.

use crate::{
    cluster::Partition,
    sbatch::Reading,
    submission::{Offer, Problem, demand::Demand},
};

const SIGNS: [&str; 9] =
    ["cuda", "cudnn", "nvidia-smi", "torchrun", "deepspeed", "nsys", "ncu", "--nv", "rocm-smi"];

pub(super) fn check(offer: &Offer, reading: &Reading) -> Option<Problem> {
    // An exclusive job gets its nodes' GPUs without asking.
    let has_gpus = |demand: Demand| demand.is_exclusive || !demand.gpus.is_empty();
    if reading.has_errors() || reading.components.iter().map(Demand::of).any(has_gpus) {
        return None;
    }
    let problem = match (first_sign(&reading.script), offer.candidates(reading.first()).as_slice())
    {
        (Some((line, word)), _) => Problem::warning(format!(
            "“{word}” suggests a GPU program, but the job asks for no GPU and will see none."
        ))
        .at_line(line),
        (None, [partition]) if is_for_gpus(offer, partition) => {
            reading.first().blame(&["partition"]).warning(format!(
                "The partition {} is for GPU jobs, but this job asks for no GPU.",
                partition.name
            ))
        }
        _ => return None,
    };
    Some(
        problem
            .about("gpus-per-node")
            .with_fix("Ask for a GPU", reading.first().blame(&["gpus-per-node"]).change_to("1")),
    )
}

fn first_sign(script: &str) -> Option<(usize, &str)> {
    (1..).zip(script.lines()).find_map(|(number, line)| {
        let mut words =
            line.split('#').next()?.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        Some((number, words.find(|word| SIGNS.iter().any(|sign| sign.eq_ignore_ascii_case(word)))?))
    })
}

/// On a system whose nodes all have GPUs, only its name marks a partition out.
fn is_for_gpus(offer: &Offer, partition: &Partition) -> bool {
    offer.nodes_of(partition).all(|kind| !kind.gpus.is_empty())
        && (partition.name.contains("gpu") || offer.nodes.iter().any(|kind| kind.gpus.is_empty()))
}
