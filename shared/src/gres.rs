//! GPUs in Slurm's GRES and TRES strings.

use std::{collections::BTreeSet, mem::take};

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
    let gpu_entries = entries(list).into_iter().filter(|entry| entry.name == "gpu");
    gpu_entries.map(|Entry { kind, count, .. }| Gpus { kind, count }).collect()
}

/// The names in a GRES list, each once. One with a count of 0 is left out.
pub fn names(list: &str) -> Vec<String> {
    let present = entries(list).into_iter().filter(|entry| entry.count > 0);
    let named = present.map(|entry| entry.name).filter(|name| !name.is_empty());
    BTreeSet::from_iter(named).into_iter().collect()
}

/// The GPUs that no job could have whole, from a node's GRES and those of them that are in use.
/// Slurm does not count a GPU as used while jobs hold shards of it, or a share through MPS.
pub fn taken_gpus(all: &str, used: &str) -> Vec<Gpus> {
    let mut taken = gpus(used);

    let shares = entries(used).into_iter().filter(|entry| matches!(&*entry.name, "shard" | "mps"));
    for share in shares.filter(|share| share.count > 0) {
        // A note such as `1/4,0/4` tells each GPU's part. Without one, only the least is known.
        let count = if share.note.contains('/') && !share.note.contains(':') {
            share.note.split(',').filter(|part| !part.starts_with("0/")).count() as u64
        } else {
            min_gpus_holding(&share, all)
        };
        add(&mut taken, vec![Gpus { kind: share.kind, count }]);
    }
    taken
}

/// The fewest GPUs that could hold the shares in use, on a node with the GRES list `all`.
fn min_gpus_holding(used_shares: &Entry, all: &str) -> u64 {
    let alike = entries(all).into_iter().filter(|entry| entry.name == used_shares.name);
    let total_shares = alike.map(|entry| entry.count).fold(0, u64::saturating_add);
    let total_gpus = total(&gpus(all));

    used_shares.count.saturating_mul(total_gpus).div_ceil(total_shares.max(1))
}

/// One entry of a GRES list, such as `gpu:h100:8(S:1,3)`.
struct Entry {
    name: String,
    kind: Option<String>,
    count: u64,
    /// What stands in the entry's last brackets.
    note: String,
}

fn entries(list: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut text = String::new();
    let mut note = String::new();
    let mut is_in_note = false;

    for character in list.chars() {
        match (character, is_in_note) {
            (')', true) => is_in_note = false,
            (_, true) => note.push(character),
            ('(', false) => {
                is_in_note = true;
                note.clear();
            }
            (',', false) => entries.push(parse_entry(&take(&mut text), take(&mut note))),
            (_, false) => text.push(character),
        }
    }

    entries.push(parse_entry(&text, note));
    entries
}

fn parse_entry(text: &str, note: String) -> Entry {
    let text = text.strip_prefix("gres/").or_else(|| text.strip_prefix("gres:")).unwrap_or(text);
    let mut fields: Vec<&str> = text.split([':', '=']).collect();

    let count = fields.last().and_then(|last| whole_number(last));
    if count.is_some() {
        fields.pop();
    }

    Entry {
        name: fields.first().copied().unwrap_or_default().to_owned(),
        kind: fields.get(1).filter(|kind| !kind.is_empty()).map(|kind| (*kind).to_owned()),
        count: count.unwrap_or(1),
        note,
    }
}

pub fn total(gpus: &[Gpus]) -> u64 {
    gpus.iter().map(|gpus| gpus.count).fold(0, u64::saturating_add)
}

/// The GPUs of a TRES list, which counts a typed GPU twice: `gres/gpu=1,gres/gpu:a100=1` is one.
pub fn tres_total(list: &str) -> u64 {
    let (untyped, typed): (Vec<Gpus>, Vec<Gpus>) =
        gpus(list).into_iter().partition(|entry| entry.kind.is_none());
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
    fn a_gpu_with_a_shard_in_use_is_taken() {
        for (used, taken) in [
            ("gpu:a100:0(IDX:N/A),shard:a100:0(0/4,0/4)", 0),
            ("gpu:a100:0(IDX:N/A),shard:a100:2(1/4,1/4)", 2),
            ("gpu:a100:1(IDX:0),shard:a100:3(0/4,3/4)", 2),
            ("gpu:(null):0(IDX:N/A),shard:(null):3(3/4,0/4)", 1),
            ("gpu:a100:0(IDX:N/A),shard:5", 2),
            ("gpu:a100:0(IDX:N/A),shard:a100:4(IDX:N/A)", 1),
        ] {
            assert_eq!(total(&taken_gpus("gpu:a100:2,shard:a100:8", used)), taken, "{used}");
        }
    }

    #[test]
    fn a_typed_gpu_is_counted_once() {
        assert_eq!(tres_total("cpu=1,gres/gpu=1,gres/gpu:a100=1"), 1);
        assert_eq!(tres_total("gres/gpu:a=1,gres/gpu:b=2,gres/gpuutil=97"), 3);
    }

    #[test]
    fn a_note_never_changes_the_count() {
        let pieces = ["gpu", ":", "2", "a100", ",", "=", "gres/", "é", "9999999999"];

        for list in random_text::from_pieces(&pieces) {
            assert_eq!(gpus(&format!("{list}(IDX:0,2)")), gpus(&list), "{list}");
        }
    }
}
