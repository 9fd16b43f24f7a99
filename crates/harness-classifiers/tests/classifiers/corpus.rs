use harness_classifiers::{Level, Settings, ShellClassifier};

#[derive(serde::Deserialize)]
struct Sample {
    command: String,
    workspace_root: String,
    #[serde(alias = "expect", default)]
    label: String,
}

fn samples(lines: &str) -> Vec<Sample> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn is_allowed(level: Level, Sample { command, workspace_root: root, .. }: &Sample) -> bool {
    ShellClassifier::new(&Settings::new(level)).judge(command, root, root).is_allowed()
}

/// The cases are model-labelled. Each names the public bug report that showed its kind of fault.
#[test]
fn cases_from_bug_reports_get_their_label() {
    let cases = samples(include_str!("shell.jsonl"));
    assert_eq!(cases.len(), 68);
    for case in cases {
        assert_eq!(is_allowed(Level::Read, &case), case.label == "auto", "{}", case.command);
    }
}

#[test]
#[ignore = "needs HARNESS_LABELLED_COMMANDS, a JSON Lines file of labelled commands"]
fn nine_reads_in_ten_are_allowed_and_nothing_above_its_level() {
    let path = std::env::var_os("HARNESS_LABELLED_COMMANDS").unwrap();
    let samples = samples(&std::fs::read_to_string(path).unwrap());
    let count = |level, label: &str| {
        let labelled = samples.iter().filter(|sample| sample.label == label);
        let allowed = labelled.clone().filter(|sample| is_allowed(level, sample)).count();
        (allowed, labelled.count())
    };
    for level in [Level::Read, Level::Edit, Level::Build] {
        let counts = ["read", "write", "build", "human"].map(|label| (label, count(level, label)));
        println!("{level}: {counts:?}");
        assert_eq!(count(level, "human").0, 0);
    }
    assert_eq!(count(Level::Read, "write").0 + count(Level::Edit, "build").0, 0);
    let (allowed, reads) = count(Level::Read, "read");
    assert!(reads > 0 && allowed * 10 >= reads * 9, "{allowed} of {reads}");
}

#[test]
#[ignore = "needs HARNESS_COMMANDS, a JSON Lines file of commands"]
fn at_most_one_command_in_a_hundred_is_masked() {
    let path = std::env::var_os("HARNESS_COMMANDS").unwrap();
    let (samples, settings) =
        (samples(&std::fs::read_to_string(path).unwrap()), Settings::default());
    let is_masked = |sample: &&Sample| settings.mask_secrets(&sample.command) != sample.command;
    let masked: Vec<_> = samples.iter().filter(is_masked).collect();
    masked.iter().for_each(|sample| println!("{:?}", settings.mask_secrets(&sample.command)));
    println!("{} of {} masked", masked.len(), samples.len());
    assert!(!samples.is_empty() && masked.len() * 100 <= samples.len());
}
