//! Each cost in units of another from the same run, so that figures carry between machines.
//!
//! The last line of the output is one JSON object, from name to ratio.

use std::collections::BTreeMap;

use harness_bench::{Timing, cases, interleave};
use harness_gate::BoxError;

const ROUNDS: usize = 600;

/// A figure's name, the cases whose slowest it reports, its unit, and the most that it should be.
type Figure = (&'static str, &'static [&'static str], &'static str, f64);

const IN_HASHES: &[Figure] = &[
    ("review_small", &["review_small"], "hash_small", 8.0),
    ("review_typical", &["review_typical"], "hash_typical", 5.0),
    ("review_large", &["review_large"], "hash_large", 5.0),
    ("evaluate", &["evaluate_small", "evaluate_typical", "evaluate_large"], "hash_small", 0.05),
    ("hooks_1", &["hooks_1"], "hash_small", 0.15),
    ("hooks_8", &["hooks_8"], "hash_small", 0.5),
    ("authorize", &["authorize"], "hash_small", 0.2),
];

/// Shown in the table only.
const GROWTH: &[Figure] = &[("rules_10000", &["rules_10000"], "rules_100", 3.0)];

fn main() -> Result<(), BoxError> {
    let mut cases = cases()?;
    let timings = interleave(&mut cases, ROUNDS);
    let timings: BTreeMap<_, _> = cases.iter().map(|case| case.name()).zip(timings).collect();
    let timing = |name: &str| timings.get(name).copied().ok_or(format!("no case is named {name}"));

    println!("{:16}{:>12}{:>9}{:>9}{:>8}  unit", "", "least ns", "least", "median", "target");
    let report = |&(name, cases, unit_name, target): &Figure| {
        let mut slowest = Timing { least: 0.0, median: 0.0 };
        for case in cases {
            let Timing { least, median } = timing(case)?;
            slowest =
                Timing { least: slowest.least.max(least), median: slowest.median.max(median) };
        }
        let (unit, nanos) = (timing(unit_name)?, slowest.least);
        let (least, median) = (nanos / unit.least, slowest.median / unit.median);
        let unit = format!("{unit_name} ({:.0} ns)", unit.least);
        println!("{name:16}{nanos:12.0}{least:9.3}{median:9.3}{target:8}  {unit}");
        Ok((name, (least * 1e4).round() / 1e4))
    };
    let ratios = IN_HASHES.iter().map(report).collect::<Result<BTreeMap<_, _>, String>>()?;
    GROWTH.iter().try_for_each(|figure| report(figure).map(drop))?;
    println!("{}", serde_json::to_string(&ratios)?);
    Ok(())
}
