//! Finds the released promises that no longer hold, and that nobody has explained.

use std::collections::BTreeSet;

/// `breaks` has paragraphs, each a reason in lines that start with `#` and then the lines it covers.
pub(crate) fn breaches(released: &str, current: &str, breaks: &str) -> Vec<String> {
    let current: BTreeSet<_> = current.lines().collect();
    let broken: BTreeSet<_> = released.lines().filter(|line| !current.contains(line)).collect();
    let (mut explained, mut has_reason) = (BTreeSet::new(), false);
    for line in breaks.lines() {
        match line.chars().next() {
            None => has_reason = false,
            Some('#') => has_reason = true,
            Some(_) => explained.extend(has_reason.then_some(line)),
        }
    }
    let unexplained = broken.difference(&explained).map(|line| format!("broken: {line}"));
    let needless = explained.difference(&broken).map(|line| format!("not broken: {line}"));
    unexplained.chain(needless).collect()
}

#[cfg(test)]
mod tests {
    use super::breaches;
    use crate::{listing, rustdoc};

    const RELEASED: &str = "
        mod private { #[derive(Clone)] pub struct Thing(u8); }
        pub use private::Thing;
        pub mod open { pub fn make(size: u8) -> Option<crate::Thing> { None } }
        pub enum Closed { A, B { only: u8 } }
        #[non_exhaustive] pub enum Growing { C }
        pub struct Plain { pub field: u8 }
        pub trait Ours { fn needed(&self); fn provided(&self) {} }
    ";

    fn listing_of(source: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (folder, file) = (folder.path(), folder.path().join("sample.rs"));
        std::fs::write(&file, source).unwrap();
        let flags = rustdoc::FLAGS.split(' ').chain(["--edition=2024", "--out-dir"]);
        let args = flags.chain([folder, &file].map(|path| path.to_str().unwrap()));
        rustdoc::stand_in(&Vec::from_iter(args.map(String::from))).unwrap();
        listing::of(&folder.join("sample.json")).unwrap()
    }

    #[test]
    fn what_breaks_no_program_passes() {
        let changed = (RELEASED.replace("private", "moved").replace("size:", "count:"))
            .replace("Clone", "Clone, Debug")
            .replace("{ C }", "{ C, D }")
            .replace("fn provided", "fn more(&self) {} fn provided");
        let changed = listing_of(&(changed + "pub fn new() {}"));
        assert_eq!(breaches(&listing_of(RELEASED), &changed, ""), [""; 0]);
    }

    #[test]
    fn each_kind_of_break_fails() {
        let released = listing_of(RELEASED);
        for (old, new, named) in [
            ("pub fn make", "fn make", "pub fn open::make(u8) -> Option<Thing>"),
            ("size: u8", "size: u16", "pub fn open::make(u8)"),
            ("pub mod open", "pub mod renamed", "pub fn open::make(u8)"),
            ("#[derive(Clone)]", "", "impl Clone for Thing"),
            ("Thing(u8)", "Thing(std::rc::Rc<u8>)", "impl Send for Thing"),
            ("{ A,", "{ A, New,", "pub enum Closed needs only: A, B"),
            ("only: u8", "only: u8, new: u8", "pub Closed::B needs only: only"),
            ("pub enum Closed", "#[non_exhaustive] pub enum Closed", "pub enum Closed"),
            ("pub field: u8", "pub field: u8, hidden: u8", "pub struct Plain needs only: field"),
            ("provided(&self) {}", "provided(&self);", "pub trait Ours needs only: needed"),
        ] {
            let found = breaches(&released, &listing_of(&RELEASED.replace(old, new)), "").concat();
            assert!(found.contains(&format!("broken: sample: {named}")), "{new}: {found}");
        }
    }

    #[test]
    fn a_break_passes_only_under_a_reason_and_a_reason_only_over_a_break() {
        let check = |breaks| breaches("kept\ngone\n", "kept\nnew\n", breaks);
        assert_eq!(check("# Why.\ngone\n"), [""; 0]);
        assert_eq!(check("# Why.\n\ngone\n"), ["broken: gone"]);
        assert_eq!(check("# Why.\ngone\nkept\n"), ["not broken: kept"]);
    }
}
