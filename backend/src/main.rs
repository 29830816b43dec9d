//! The executable's entry point. It tunes the allocator, and runs the command line.

use std::{ffi::c_long, process::ExitCode};

/// glibc's allocator keeps each thread's freed memory to itself, and a long queue is read on many.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default, what a burst of requests freed is kept for seconds.
const PURGE_DELAY_MS: c_long = 10;
/// A larger block goes back to the system whole, and so stops counting against a ulimit.
const MAX_ARENA_OBJECT_KIB: c_long = 8 << 10;

#[tokio::main]
async fn main() -> ExitCode {
    tune_allocator();

    match hpc_portal::cli::run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Sets the options of mimalloc that the environment leaves alone.
fn tune_allocator() {
    if std::env::var_os("MIMALLOC_PURGE_DELAY").is_none() {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    }

    if std::env::var_os("MIMALLOC_ARENA_MAX_OBJECT_SIZE").is_none() {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_max_object_size, MAX_ARENA_OBJECT_KIB);
    }
}
