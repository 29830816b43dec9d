//! An array's indices must stay below the cluster's `MaxArraySize`.

use crate::{
    job::array::Tasks,
    sbatch::Options,
    submission::{Offer, Problem},
    words,
};

const DEFAULT_MAX_ARRAY_SIZE: u64 = 1001;

pub(super) fn check(offer: &Offer, options: &Options) -> Option<Problem> {
    let setting = options.setting("array")?;
    let (_, highest) = Tasks::parse(&setting.value)?.bounds()?;
    if highest < offer.max_array_size.unwrap_or(DEFAULT_MAX_ARRAY_SIZE) {
        return None;
    }

    let highest = words::grouped(highest);
    let problem = match offer.max_array_size {
        Some(0) => setting.error("This system runs no arrays: its MaxArraySize is 0."),
        Some(size) => setting.error(format!(
            "This system's MaxArraySize allows indices up to {}, and the array goes up to \
             {highest}.",
            words::grouped(size - 1)
        )),
        None => setting.warning(format!(
            "The array goes up to {highest}. Slurm refuses indices above {}, unless the centre \
             has raised MaxArraySize.",
            words::grouped(DEFAULT_MAX_ARRAY_SIZE - 1)
        )),
    };
    Some(problem)
}
