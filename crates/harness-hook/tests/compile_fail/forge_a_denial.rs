fn main() {
    let _ = harness_hook::Denial { code: "Not A Code".into(), reason: "".into() };
}
