#![no_main]

#[allow(dead_code)]
#[path = "../../crates/tree/tests/suite/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|text: &str| {
    exercise::code(text);
});
