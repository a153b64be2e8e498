#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| opgraph_fuzz::hcl(text));
