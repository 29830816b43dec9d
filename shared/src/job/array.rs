//! The tasks of a job array, such as `0-9,20-29:2%4`.

use crate::units::whole_number;

/// slurmrestd cuts a list of tasks at 64 characters, and ends it with this.
const CUT_MARK: &str = "...";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tasks {
    ranges: Vec<TaskRange>,
    pub at_once: Option<u64>,
}

/// Every `step`th index from `first` up to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct TaskRange {
    first: u64,
    last: u64,
    step: u64,
}

impl TaskRange {
    fn parse(text: &str) -> Option<Self> {
        let (span, step) = text.split_once(':').unwrap_or((text, "1"));
        let (first, last) = span.split_once('-').unwrap_or((span, span));

        let first = whole_number(first)?;
        let last = whole_number(last)?;
        let step = whole_number(step)?;
        (first <= last && step > 0).then_some(Self { first, last, step })
    }

    fn count(&self) -> u64 {
        ((self.last - self.first) / self.step).saturating_add(1)
    }

    fn highest(&self) -> u64 {
        self.last - (self.last - self.first) % self.step
    }

    fn contains(&self, task: u64) -> bool {
        (self.first..=self.last).contains(&task) && (task - self.first).is_multiple_of(self.step)
    }
}

impl Tasks {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_matches(['[', ']']);
        let (list, at_once) = match text.split_once('%') {
            Some((list, limit)) => (list, Some(whole_number(limit)?)),
            None => (text, None),
        };

        let ranges = list.split(',').map(TaskRange::parse).collect::<Option<_>>()?;
        Some(Self { ranges, at_once })
    }

    /// Parses a list from Slurm. One that is cut short gives the tasks before the cut.
    pub fn reported(text: &str) -> Option<Self> {
        let Some((list, throttle)) = text.split_once(CUT_MARK) else { return Self::parse(text) };
        let (whole_ranges, _cut_range) = list.rsplit_once(',')?;
        Self::parse(&format!("{whole_ranges}{throttle}"))
    }

    pub fn count(&self) -> u64 {
        self.ranges.iter().map(TaskRange::count).fold(0, u64::saturating_add)
    }

    /// The lowest index and the highest.
    pub fn bounds(&self) -> Option<(u64, u64)> {
        let lowest = self.ranges.iter().map(|range| range.first).min()?;
        let highest = self.ranges.iter().map(TaskRange::highest).max()?;
        Some((lowest, highest))
    }

    /// The indices, in the order in which they were written.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let indices = self.ranges.iter().flat_map(|&TaskRange { first, last, step }| {
            (first..=last).step_by(usize::try_from(step).unwrap_or(usize::MAX))
        });
        indices.map_while(|index| u32::try_from(index).ok())
    }

    pub fn contains(&self, task: u32) -> bool {
        self.ranges.iter().any(|range| range.contains(u64::from(task)))
    }
}

pub fn is_cut(list: &str) -> bool {
    list.contains(CUT_MARK)
}

/// Writes indices that are in order as a list, such as `1-3,7`.
pub fn list(tasks: &[u32]) -> String {
    let runs: Vec<String> = tasks
        .chunk_by(|task, next| task.checked_add(1) == Some(*next))
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    runs.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_steps_and_throttles_are_read() {
        let tasks = Tasks::parse("[0-9,20-29%2]").unwrap();
        assert_eq!((tasks.count(), tasks.at_once), (20, Some(2)));
        assert_eq!(["", "3-1", "1-5:0", "a", "1%"].map(Tasks::parse), [const { None }; 5]);
    }

    #[test]
    fn a_list_that_slurm_cut_gives_what_is_certain() {
        assert_eq!(Tasks::reported("1,4-6,12-1...%3"), Tasks::parse("1,4-6%3"));
        assert_eq!(Tasks::parse("1,4-6,..."), None);
    }

    #[test]
    fn the_count_is_the_number_of_members() {
        let mut random = fastrand::Rng::with_seed(7);

        for _ in 0..500 {
            let text =
                format!("{}-{}:{},90", random.u32(..40), random.u32(40..80), random.u32(1..9));
            let tasks = Tasks::parse(&text).unwrap();

            let member_count = (0..100).filter(|task| tasks.contains(*task)).count();
            assert_eq!(member_count as u64, tasks.count(), "{text}");

            let members: Vec<u32> = tasks.iter().collect();
            assert!(Tasks::parse(&list(&members)).unwrap().iter().eq(members), "{text}");
        }
    }
}
