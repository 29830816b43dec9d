//! What is published, but not for readers yet or any more. It is taken out of the site as that is
//! loaded, so no page, feed or search has to remember it.

use std::collections::BTreeSet;

use hpc_portal_base::clock;

use super::Site;

impl Site {
    /// Takes out the posts that are dated in the future, and the software of each system that has a
    /// record which readers do not see.
    pub(super) fn withhold(&mut self, unpublished_systems: &BTreeSet<String>) {
        let now = clock::now();
        self.next_post = self.news.values().map(|post| post.date).filter(|date| *date > now).min();
        self.news.retain(|_, post| post.date <= now);

        self.software.retain(|system, _| !unpublished_systems.contains(system));
    }

    /// Whether this site is still what readers should see, given the database's counter.
    pub(super) fn is_current(&self, generation: i64) -> bool {
        self.generation == generation && self.next_post.is_none_or(|date| clock::now() < date)
    }
}
