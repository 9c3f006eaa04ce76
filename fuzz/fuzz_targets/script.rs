//! Scripts: any text compiles, or gives an error that can be shown.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = pipescript::Script::compile(text) {
        assert!(!error.to_string().is_empty());
    }
});
