//! Seeded input for property tests.

/// Two thousand strings, each of up to twelve of `pieces`. The same on every run.
pub fn from_pieces(pieces: &[&str]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(2090);
    let mut text =
        || (0..random.usize(..=12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    (0..2000).map(|_| text()).collect()
}
