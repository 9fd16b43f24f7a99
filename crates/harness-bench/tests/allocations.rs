//! The counting allocator would slow the benchmarks, so it has a program of its own.
#![cfg(test)]

#[test]
fn every_case_works_and_evaluate_and_one_guard_allocate_nothing() {
    let mut silent = Vec::new();
    for mut case in harness_bench::cases().unwrap() {
        let count = allocation_counter::measure(|| _ = case.time(1)).count_total;
        if count == 0 && !case.name().starts_with("hash_") {
            silent.push(case.name().to_owned());
        }
    }
    for name in ["evaluate_small", "evaluate_typical", "evaluate_large", "hooks_1"] {
        assert!(silent.iter().any(|each| each == name), "{name} allocates");
    }
    assert!(!silent.iter().any(|each| each == "review_small"), "the allocator counts nothing");
}
