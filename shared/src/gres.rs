//! GPUs in Slurm's GRES and TRES strings.

use serde::{Deserialize, Serialize};

use crate::units::whole_number;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpus {
    /// Slurm's name for the type, where it has one.
    pub kind: Option<String>,
    pub count: u64,
}

/// The GPUs of a GRES list such as `gpu:h100:8(S:1,3),shard:32`, with or without `gres/` in front.
pub fn gpus(list: &str) -> Vec<Gpus> {
    let mut in_note = false;
    let bare: String = list
        .chars()
        .filter(|c| {
            let keep = !in_note && *c != '(';
            in_note = !keep && *c != ')';
            keep
        })
        .collect();
    bare.split(',').filter_map(entry).collect()
}

fn entry(text: &str) -> Option<Gpus> {
    let text = text.strip_prefix("gres/").or_else(|| text.strip_prefix("gres:")).unwrap_or(text);
    let mut fields: Vec<&str> = text.split([':', '=']).collect();
    let count = fields.last().and_then(|last| whole_number(last));
    fields.truncate(fields.len() - usize::from(count.is_some()));
    let kind = fields.get(1).filter(|kind| !kind.is_empty()).map(|kind| (*kind).to_owned());
    (fields.first() == Some(&"gpu")).then_some(Gpus { kind, count: count.unwrap_or(1) })
}

pub fn total(gpus: &[Gpus]) -> u64 {
    gpus.iter().map(|gpus| gpus.count).fold(0, u64::saturating_add)
}

/// The GPUs of a TRES list, which counts a typed GPU twice: `gres/gpu=1,gres/gpu:a100=1` is one.
pub fn tres_total(list: &str) -> u64 {
    let (untyped, typed): (Vec<Gpus>, Vec<Gpus>) =
        gpus(list).into_iter().partition(|g| g.kind.is_none());
    total(&untyped).max(total(&typed))
}

/// Adds `more` to `sums`, which has one entry for each type.
pub fn add(sums: &mut Vec<Gpus>, more: Vec<Gpus>) {
    for gpus in more {
        match sums.iter_mut().find(|sum| sum.kind == gpus.kind) {
            Some(sum) => sum.count = sum.count.saturating_add(gpus.count),
            None => sums.push(gpus),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn types_notes_and_shards_are_told_apart() {
        for (list, kind, count) in [
            ("gpu:nvidia_h200_nvl_4g.71gb:2", Some("nvidia_h200_nvl_4g.71gb"), 2),
            ("gpu:h100:8(S:1,3,5,7),shard:32", Some("h100"), 8),
            ("gpu:(null):4(IDX:0-3)", None, 4),
            ("gpu:m2090:0(IDX:N/A)", Some("m2090"), 0),
            ("gres:gpu:a100:2", Some("a100"), 2),
            ("gres/gpu:2080=3", Some("2080"), 3),
            ("gpu", None, 1),
        ] {
            assert_eq!(gpus(list), [Gpus { kind: kind.map(str::to_owned), count }], "{list}");
        }
        assert_eq!(gpus("gpumem:4,N/A,"), []);
    }

    #[test]
    fn a_typed_gpu_is_counted_once() {
        assert_eq!(tres_total("cpu=1,gres/gpu=1,gres/gpu:a100=1"), 1);
        assert_eq!(tres_total("gres/gpu:a=1,gres/gpu:b=2,gres/gpuutil=97"), 3);
    }

    #[test]
    fn a_note_never_changes_the_count() {
        for list in random_text::from_pieces(&[
            "gpu",
            ":",
            "2",
            "a100",
            ",",
            "=",
            "gres/",
            "é",
            "9999999999",
        ]) {
            assert_eq!(gpus(&format!("{list}(IDX:0,2)")), gpus(&list), "{list}");
        }
    }
}
