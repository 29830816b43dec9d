//! Seeded input for property tests.

/// Makes two thousand strings, each of up to twelve of `pieces`. They are the same on every run.
pub fn from_pieces(pieces: &[&str]) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(2090);
    let mut next_text = || {
        let length = random.usize(..=12);
        (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect()
    };

    (0..2000).map(|_| next_text()).collect()
}
