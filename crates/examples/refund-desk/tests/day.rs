use std::process::Command;

#[test]
fn a_day_at_the_desk_shows_each_feature() {
    let folder = tempfile::tempdir().unwrap();
    let mut desk = Command::new(env!("CARGO_BIN_EXE_refund-desk-example"));
    let output = desk.arg(folder.path().join("desk.db")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let said = String::from_utf8(output.stdout).unwrap();
    for expected in [
        "order 2: paid 45, allowed by rule `allow refund`",
        "  | Left out: iban",
        "Over budget: small refunds",
        "order 3: The tool did not run: the user denied it, and said: Offer a voucher instead.",
        "by dee, but the approval does not count: it needs the role `finance`",
        "by cy, but the approval does not count: the requester cannot approve their own call",
        "order 4: paid 900, approved once by bob",
        "order 5: paid 120, approved once by dee. A person changed the arguments",
        "order 6: paid 60, allowed by saved rule",
        "saved by dee, and used since: Use refund with these exact arguments",
        "shadow rule `euros only` would deny",
    ] {
        assert!(said.contains(expected), "no {expected:?} in:\n{said}");
    }
}
