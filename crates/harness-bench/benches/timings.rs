//! Every case under criterion, which compares one run with the last.

use std::time::Duration;

use criterion::Criterion;
use harness_gate::BoxError;

fn main() -> Result<(), BoxError> {
    let mut criterion = Criterion::default().configure_from_args();
    for mut case in harness_bench::cases()? {
        let (name, batch) = (case.name().to_owned(), case.runs_per_sample());
        criterion.bench_function(&name, |bencher| {
            // In batches, since a batch's inputs are all held at once.
            bencher.iter_custom(|runs| {
                let batches = (0..runs).step_by(batch as usize);
                batches.map(|done| case.time(batch.min(runs - done))).sum::<Duration>()
            });
        });
    }
    criterion.final_summary();
    Ok(())
}
