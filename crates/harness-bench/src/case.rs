//! Times work in a way that a busy machine disturbs little.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{fmt, iter};

/// Short enough that many samples run without losing the processor.
const SAMPLE: Duration = Duration::from_micros(100);

/// One named piece of work.
pub struct Case {
    name: String,
    time: Box<dyn FnMut(u64) -> Duration>,
}

/// The time of one run of a case, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// In the quickest sample. Other work on the machine can only add to it.
    pub least: f64,
    /// In the middle sample.
    pub median: f64,
}

impl Case {
    /// Work that says whether it got the right result.
    pub fn new(name: impl Into<String>, mut work: impl FnMut() -> bool + 'static) -> Self {
        Self::with_input(name, || (), move |()| work())
    }

    /// Work that consumes an input. Making the input is not timed; dropping it is.
    pub fn with_input<T>(
        name: impl Into<String>,
        mut input: impl FnMut() -> T + 'static,
        mut work: impl FnMut(T) -> bool + 'static,
    ) -> Self {
        let time = move |runs| {
            let inputs: Vec<T> = iter::repeat_with(&mut input).take(runs as usize).collect();
            let start = Instant::now();
            for input in inputs {
                assert!(work(black_box(input)), "a benchmark got the wrong result");
            }
            start.elapsed()
        };
        Self { name: name.into(), time: Box::new(time) }
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The time of this many runs in a row.
    pub fn time(&mut self, runs: u64) -> Duration {
        (self.time)(runs)
    }

    /// How many runs fill a sample.
    pub fn runs_per_sample(&mut self) -> u64 {
        let mut runs = 1;
        while (0..9).any(|_| self.time(runs) < SAMPLE) {
            runs *= 2;
        }
        runs
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Case").field(&self.name).finish()
    }
}

/// Samples the cases in turn, so that a slow spell of the machine falls on all alike.
pub fn interleave(cases: &mut [Case], rounds: usize) -> Vec<Timing> {
    let mut samples: Vec<_> =
        cases.iter_mut().map(|case| (case.runs_per_sample(), vec![])).collect();
    for _ in 0..rounds {
        for (case, (runs, nanos)) in cases.iter_mut().zip(&mut samples) {
            // The cases before it have emptied the caches.
            case.time(*runs);
            nanos.push(case.time(*runs).as_nanos() as f64 / *runs as f64);
        }
    }
    let timing = |(_, mut nanos): (u64, Vec<f64>)| {
        nanos.sort_by(f64::total_cmp);
        let at = |index| nanos.get(index).copied().unwrap_or(f64::NAN);
        Timing { least: at(0), median: at(rounds / 2) }
    };
    samples.into_iter().map(timing).collect()
}
