//! CSV: no panic, and the same result in any blocks.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pipescript_fuzz::read_both_ways(bytes, pipescript::formats::Format::Csv));
