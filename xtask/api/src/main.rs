//! Compares the libraries' public API with that of the last release. `cargo xtask api` runs it.
//!
//! `released/` has a listing of each library, which changes only at a release. `breaks.txt` has each
//! of its lines that no longer holds, under the reason.

mod compare;
mod error;
mod listing;
mod rustdoc;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use error::Result;

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let result = match args.split_first() {
        _ if rustdoc::is_standing_in() => rustdoc::stand_in(&args),
        Some((verb, [])) if verb == "check" => check(),
        Some((verb, [checkout, libraries @ ..])) if verb == "record" => record(checkout, libraries),
        _ => Err("give `check`, or `record CHECKOUT LIBRARY...`".into()),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| 0.into())
}

fn check() -> Result {
    let documented = rustdoc::document(&ours("../.."))?;
    let (mut released, mut current) = (String::new(), String::new());
    for file in fs::read_dir(ours("released"))? {
        let file = file?.path();
        let library = file.file_stem().ok_or("a listing has no name")?;
        released += &fs::read_to_string(&file)?;
        current += &listing::of(&documented.join(library).with_extension("json"))?;
    }
    let breaches = compare::breaches(&released, &current, &fs::read_to_string(ours("breaks.txt"))?);
    if !breaches.is_empty() {
        let advice = "Keep each, or explain it in xtask/api/breaks.txt and docs/changelog.md.";
        return Err(
            format!("the released API has changed\n{}\n{advice}", breaches.join("\n")).into()
        );
    }
    eprintln!("each of the {} released promises holds or is explained", released.lines().count());
    Ok(())
}

fn record(checkout: &str, libraries: &[String]) -> Result {
    let documented = rustdoc::document(Path::new(checkout))?;
    for library in libraries {
        let listing = listing::of(&documented.join(library).with_extension("json"))?;
        fs::write(ours("released").join(library).with_extension("txt"), listing)?;
    }
    Ok(())
}

fn ours(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
