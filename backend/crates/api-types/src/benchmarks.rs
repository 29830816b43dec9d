//! Benchmark runs and trends.
