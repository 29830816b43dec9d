//! Whether a part of the browser's half must be built.

use std::{env, fmt::Display};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Build it if its tools are there.
    Auto,
    Require,
    Skip,
}

impl Mode {
    pub fn read(variable: &str) -> Self {
        println!("cargo::rerun-if-env-changed={variable}");

        match env::var(variable).unwrap_or_default().as_str() {
            "require" => Self::Require,
            "skip" => Self::Skip,
            // `cargo clippy` has an OUT_DIR of its own, so skipping there never affects a real build.
            _ if env::var_os("CLIPPY_ARGS").is_some() => Self::Skip,
            _ => Self::Auto,
        }
    }

    /// Says that `part` cannot be built. That fails the build if the part is required.
    pub fn report_missing(self, part: &str, why: &dyn Display) {
        if self == Self::Require {
            println!("cargo::error=cannot build {part}: {why}");
        } else {
            println!("cargo::warning=building without {part}: {why}");
        }
    }
}
