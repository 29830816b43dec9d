//! A job that seems to want a GPU, and asks for none.

use crate::{
    cluster::Partition,
    sbatch::{Options, Reading},
    submission::{Offer, Problem, demand::Demand},
};

/// Words in a script that suggest a GPU program.
const GPU_WORDS: [&str; 9] =
    ["cuda", "cudnn", "nvidia-smi", "torchrun", "deepspeed", "nsys", "ncu", "--nv", "rocm-smi"];

pub(super) fn check(offer: &Offer, reading: &Reading) -> Option<Problem> {
    // An exclusive job gets its nodes' GPUs without asking.
    let has_gpus = |demand: Demand| demand.is_exclusive || !demand.gpus.is_empty();
    if reading.has_errors() || reading.components.iter().map(Demand::new).any(has_gpus) {
        return None;
    }

    let options = reading.first();
    let problem = if let Some((line, word)) = first_gpu_word(&reading.script) {
        let message = format!(
            "“{word}” suggests a GPU program, but the job asks for no GPU and will see none."
        );
        Problem::warning(message).at_line(line)
    } else if let [partition] = offer.candidates(options).as_slice()
        && is_for_gpus(offer, partition)
    {
        let setting = options.blame(&["partition"]);
        let problem = setting.warning(format!(
            "The partition {} is for GPU jobs, but this job asks for no GPU.",
            partition.name
        ));

        // Whoever names that partition wants a GPU. Whoever lands in it by default may not.
        if !options.has("partition")
            && let Some(Partition { name, .. }) = partition_without_gpus(offer, options)
        {
            let problem = problem.about("gpus-per-node");
            return Some(problem.with_fix(format!("Use {name}"), setting.change_to(name)));
        }
        problem
    } else {
        return None;
    };

    let edit = options.blame(&["gpus-per-node"]).change_to("1");
    Some(problem.about("gpus-per-node").with_fix("Ask for a GPU", edit))
}

/// The first partition that is not for GPU jobs, and that is known to take the job's project.
fn partition_without_gpus<'a>(offer: &'a Offer, options: &Options) -> Option<&'a Partition> {
    offer.partitions.iter().find(|partition| {
        let association = offer.association(options.get("account"), &partition.name);

        partition.takes_jobs()
            && !partition.is_hidden
            && !is_for_gpus(offer, partition)
            && association.is_some_and(|association| offer.admits_account(partition, association))
    })
}

/// The first of the `GPU_WORDS` outside comments, with the number of its line.
fn first_gpu_word(script: &str) -> Option<(usize, &str)> {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let is_gpu_word = |word: &&str| GPU_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));

    (1..).zip(script.lines()).find_map(|(number, line)| {
        let code = line.split('#').next()?;
        let word = code.split(is_separator).find(is_gpu_word)?;
        Some((number, word))
    })
}

/// Whether the partition is meant for GPU jobs. On a system whose nodes all have GPUs, only its
/// name marks a partition out.
fn is_for_gpus(offer: &Offer, partition: &Partition) -> bool {
    let has_only_gpu_nodes = offer.nodes_of(partition).all(|kind| !kind.gpus.is_empty());
    let system_has_other_nodes = offer.nodes.iter().any(|kind| kind.gpus.is_empty());

    has_only_gpu_nodes && (partition.name.contains("gpu") || system_has_other_nodes)
}
