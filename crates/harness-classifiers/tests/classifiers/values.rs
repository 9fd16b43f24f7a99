//! Variables, loops and substitutions, in a real folder.

use harness_classifiers::Level;

use crate::support::{Workspace, check_levels};

#[test]
fn a_loop_is_held_to_all_that_its_glob_matches() {
    let workspace = Workspace::with(&[
        "src/a.rs",
        "docs/a b.md",
        "keys/a.pem",
        "out/a -> ../../outside/secret.txt",
        "odd/-n",
    ]);
    let reads = [
        r#"for f in src/*.rs; do head -5 "$f"; done"#,
        "for f in src/*.rs; do wc -l $f; done",
        r#"for f in docs/*; do cat "$f"; done"#,
        r#"for f in keys/*; do echo "$f"; done"#,
        r#"for d in s*; do ls "$d/inner"; done"#,
    ];
    check_levels(&workspace.root, Some(Level::Read), reads);
    check_levels(
        &workspace.root,
        Some(Level::Edit),
        [r#"for f in src/*.rs; do sed -i s/a/b/ "$f"; done"#],
    );
    let asks = [
        r#"for f in keys/*; do cat "$f"; done"#,
        r#"for f in out/*; do cat "$f"; done"#,
        "for f in docs/*; do cat $f; done",
        r#"cd odd && for f in *; do cat "$f"; done"#,
        "for f in 'a .env '*; do cat $f; done",
        "touch 'src/x .env y.rs'; for f in src/*.rs; do cat $f; done",
        r#"for f in s*; do cat "$f/../.env"; done"#,
        r#"for f in src/*; do "$f"; done"#,
    ];
    check_levels(&workspace.root, None, asks);
}
