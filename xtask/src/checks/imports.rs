//! The modules of a crate import one way, and never through its root's re-exports.
//!
//! A name counts as a need of the module that defines it, whichever `use` items it came through.
//! Neighbours are compared with all that is under them, so two folders may not need each other
//! even if no two files do. A module's own file is a neighbour of its children. Tests are exempt,
//! and a method call, which names no module, is not seen.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::source::{Crate, Segments};
use crate::workspace;

/// For each module, the modules that it needs, each with one import that shows it.
type Needs = BTreeMap<String, BTreeMap<String, String>>;

/// In the packages with these names, or in all if there are none.
pub(crate) fn breaches(names: &[String]) -> Result<Vec<String>> {
    let mut packages = workspace::packages()?;
    packages.extend(workspace::packages_in("crates/examples")?);
    if let Some(unknown) = names.iter().find(|name| packages.iter().all(|it| it.name != **name)) {
        return Err(format!("there is no package {unknown}").into());
    }
    let mut breaches = Vec::new();
    for package in packages.iter().filter(|it| names.is_empty() || names.contains(&it.name)) {
        for root in &package.roots {
            let found = judge(&Crate::read(root)?);
            breaches.extend(found.iter().map(|breach| format!("{}: {breach}", package.name)));
        }
    }
    Ok(breaches)
}

fn judge(code: &Crate) -> Vec<String> {
    let (mut breaches, mut needs) = (Vec::new(), Needs::new());
    for (place, module) in &code.modules {
        let mut through_root = BTreeSet::new();
        for path in &module.paths {
            let Some(owner) = owner(code, place, path, &mut through_root) else { continue };
            let shared = place.iter().zip(&owner).take_while(|(a, b)| a == b).count();
            let neighbour = |of: &[String]| name(of.get(..=shared).unwrap_or(of));
            if owner != *place {
                let example = format!("{} uses {}", name(place), path.join("::"));
                needs.entry(neighbour(place)).or_default().insert(neighbour(&owner), example);
            }
        }
        if !place.is_empty() && !through_root.is_empty() {
            let names = Vec::from_iter(through_root).join(", ");
            let file = module.file.strip_prefix(workspace::root()).unwrap_or(&module.file);
            breaches.push(format!("{} imports through the crate's root: {names}", file.display()));
        }
    }
    breaches.extend(cycles(&needs));
    breaches
}

/// The module that defines what `path` names in the module `from`, if that is in this crate.
fn owner(
    code: &Crate,
    from: &Segments,
    path: &[String],
    through_root: &mut BTreeSet<String>,
) -> Option<Segments> {
    let mut at = from.clone();
    for (index, word) in path.iter().enumerate() {
        let rest = path.get(index + 1..)?;
        let child = [&at[..], std::slice::from_ref(word)].concat();
        // A word on its own may be a variable with a module's name.
        let may_be_module = path.len() > 1;
        match word.as_str() {
            "crate" if may_be_module => at.clear(),
            "super" if may_be_module => drop(at.pop()),
            "self" => {}
            _ if may_be_module && code.modules.contains_key(&child) => at = child,
            _ => {
                // `use name;` and `use name::name;` name a macro or another crate.
                let source = code.modules.get(&at)?.imported.get(word);
                let is_child = code.modules.contains_key(&child);
                let Some(source) = source.filter(|it| is_child || it.first() != Some(word)) else {
                    return (index > 0).then_some(at);
                };
                through_root.extend((at.is_empty() && index > 0).then(|| word.clone()));
                // The module that passes a name on answers for its own imports.
                return owner(code, &at, &[source, rest].concat(), &mut BTreeSet::new());
            }
        }
    }
    Some(at)
}

fn name(place: &[String]) -> String {
    place.iter().fold("crate".into(), |name, word| format!("{name}::{word}"))
}

/// The shortest cycle through each need that is on one.
fn cycles(needs: &Needs) -> Vec<String> {
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    for (from, to) in needs.iter().flat_map(|(from, all)| all.keys().map(move |to| (from, to))) {
        let Some(back) = shortest_way(needs, to, from) else { continue };
        if seen.insert(BTreeSet::from_iter(back.clone())) {
            let steps = [from].into_iter().chain(back.clone()).zip(back);
            let examples = steps.filter_map(|(from, to)| needs.get(from)?.get(to).cloned());
            found.push(format!("a cycle: {}", Vec::from_iter(examples).join(", and ")));
        }
    }
    found
}

fn shortest_way<'a>(needs: &'a Needs, from: &'a String, to: &String) -> Option<Vec<&'a String>> {
    let (mut ways, mut reached) = (std::collections::VecDeque::from([vec![from]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        let last = *way.last()?;
        if last == to {
            return Some(way);
        }
        let onward = needs.get(last).into_iter().flat_map(BTreeMap::keys);
        let onward = onward.filter(|next| reached.insert(*next));
        ways.extend(onward.map(|next| [&way[..], &[next]].concat()));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::judge;
    use crate::source::crate_of;

    /// `a` has the children `x` and `y`, and each module defines its own name as a capital.
    fn check(added: &[(&str, &str)]) -> Vec<String> {
        let mut files = [
            ("lib.rs", "mod a; mod b; mod c; pub use b::B; pub struct Root;"),
            ("a/mod.rs", "mod x; mod y; pub use x::X; pub use y::Y; pub struct A;"),
            ("a/x.rs", "pub(crate) struct X;"),
            ("a/y.rs", "pub(super) struct Y;"),
            ("b.rs", "pub struct B;"),
            ("c.rs", "pub struct C;"),
        ]
        .map(|(name, text)| (name, text.to_owned()));
        for (name, code) in added {
            files.iter_mut().find(|file| file.0 == *name).unwrap().1 += code;
        }
        judge(&crate_of(&files.each_ref().map(|(name, text)| (*name, &**text))))
    }

    #[test]
    fn imports_that_point_one_way_pass() {
        let one_way = [
            (
                "a/x.rs",
                "use super::{A, Y}; use crate::{Root, b::B}; use log::log; fn f() { log!() }",
            ),
            ("b.rs", "fn f(a: u8) { crate::c::C; a }"),
            (
                "c.rs",
                "#[cfg(test)] mod tests { use crate::{B, a::*}; } mod inner { use super::C; }",
            ),
        ];
        assert_eq!(check(&one_way), [""; 0]);
    }

    #[test]
    fn a_cycle_fails_however_its_import_is_written() {
        for back in [
            "use crate::b::B;",
            "use super::b::{self as other};",
            "use crate::b::*;",
            "fn f() { use crate::{b::B}; }",
            "fn f() -> Vec<crate::b::B> {}",
            "fn f() { println!(\"{}\", (crate::b::B)); }",
            "macro_rules! m { () => { $crate::b::B }; }",
            "pub use crate::b::B; impl B {}",
            "mod inner { use super::super::b::B; }",
        ] {
            let found = check(&[("b.rs", "use crate::c::C;"), ("c.rs", back)]).concat();
            let start = "a cycle: crate::b uses crate::c::C, and crate::c uses ";
            assert!(found.starts_with(start), "{back}: {found}");
        }
    }

    #[test]
    fn a_cycle_fails_between_folders_parents_and_more_than_two() {
        let cycles: [&[_]; 5] = [
            &[("a/x.rs", "use crate::b::B;"), ("b.rs", "use crate::a::Y;")],
            &[("a/x.rs", "use super::Y;"), ("a/y.rs", "use super::X;")],
            &[("a/mod.rs", "fn f(x: X) {}"), ("a/x.rs", "use super::A;")],
            &[("lib.rs", "fn f() { c::C; }"), ("c.rs", "use crate::Root;")],
            &[
                ("a/mod.rs", "use crate::b::B;"),
                ("b.rs", "use crate::c::C;"),
                ("c.rs", "use crate::a::A;"),
            ],
        ];
        for cycle in cycles {
            let found = check(cycle);
            assert!(
                matches!(&*found, [only] if only.starts_with("a cycle")),
                "{cycle:?}: {found:?}"
            );
        }
    }

    #[test]
    fn an_import_through_the_root_fails() {
        for import in ["use crate::B;", "fn f() { super::B::new(); }"] {
            let found = check(&[("c.rs", import)]).concat();
            assert!(found.ends_with("c.rs imports through the crate's root: B"), "{found}");
        }
    }
}
