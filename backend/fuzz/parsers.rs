#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hpc_portal::fuzzing::run_chosen(bytes));
