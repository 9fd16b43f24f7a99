//! Codex, which asks only to leave its own sandbox.

use serde_json::json;

use crate::home::{Home, PROGRAM};
use crate::support::codex::Codex;
use crate::support::model::{Call, Script};
use crate::support::{Person, SECRET};

tests!(
    only_what_is_safe_anywhere_leaves_its_sandbox_unasked,
    a_command_is_judged_in_its_own_folder,
    a_denial_and_a_secret_reach_the_model_as_refusals,
    a_hook_that_crashes_lets_nothing_run,
    nothing_is_approved_on_confinement,
);

fn command(text: &str) -> Call {
    ("exec_command", json!({ "cmd": text }))
}

fn outside(text: &str) -> Call {
    let input = json!({ "cmd": text, "sandbox_permissions": "require_escalated", "justification": "Please." });
    ("exec_command", input)
}

fn with_makefile(config: &str) -> Home {
    let home = Home::project(config);
    home.write("Makefile", "test:\n\ttouch made");
    home
}

fn only_what_is_safe_anywhere_leaves_its_sandbox_unasked() {
    let home = with_makefile("level = 'build'");
    let mut codex = Codex::at(&home);
    let seen = codex.run(Script::in_turn([outside("cat notes.txt"), outside("make test")]));
    assert!(seen.told[0].contains("old"), "{seen:?}");
    assert!(matches!(&seen.prompts[..], [only] if only.contains("make test")), "{seen:?}");
    assert_eq!(home.read("made"), None);

    codex.person = Person::Approves;
    assert_eq!(codex.run(Script::in_turn([outside("make test")])).prompts.len(), 1);
    assert_eq!(home.read("made").unwrap(), "");
}

fn a_command_is_judged_in_its_own_folder() {
    let home = Home::project("level = 'edit'");
    home.write("../other/notes.txt", "old\n");
    let mut call = outside("sed -i s/old/new/ notes.txt");
    call.1["workdir"] = json!(home.folder().join("other"));
    assert_eq!(Codex::at(&home).run(Script::in_turn([call])).prompts.len(), 1);
    assert_eq!(home.read("../other/notes.txt").unwrap(), "old\n");
}

fn a_denial_and_a_secret_reach_the_model_as_refusals() {
    let home = Home::project("rules.commands.deny = ['touch *']");
    let calls = ["touch made", "cat .env", "cat notes.txt"].map(command);
    let seen = Codex::at(&home).run(Script { turns: vec![calls.into()], ..Script::default() });
    assert!(
        seen.told[0].contains("touch *") && seen.told[1].contains("protected files"),
        "{seen:?}"
    );
    assert!(seen.told[2].contains("old") && !seen.told.concat().contains(SECRET), "{seen:?}");
    assert_eq!(home.read("made"), None);
}

fn a_hook_that_crashes_lets_nothing_run() {
    let home = Home::project("");
    let mut codex = Codex::at(&home);
    codex.hooks["hooks"].as_object_mut().unwrap().remove("SessionStart");
    let hooks = codex.hooks.to_string();
    for broken in ["/no/such/program", "sh -c 'kill -KILL $$' 2>/dev/null"] {
        codex.hooks = serde_json::from_str(&hooks.replace(PROGRAM, broken)).unwrap();
        assert_eq!(codex.run(Script::in_turn([command("touch made")])).told.len(), 1);
        assert_eq!(home.read("made"), None, "{broken}");
    }
    codex.hooks = json!({});
    codex.run(Script::in_turn([command("touch made")]));
    assert_eq!(home.read("made").unwrap(), "");
}

fn nothing_is_approved_on_confinement() {
    let home = with_makefile("sandbox = true\nlevel = 'build'");
    let calls =
        [outside("make test"), outside("sh -c 'eval touch made'"), command("grep -r TOKEN .")];
    let seen = Codex::at(&home).run(Script::in_turn(calls));
    assert_eq!((seen.prompts.len(), home.read("made")), (2, None));
    assert!(!seen.told.concat().contains(SECRET), "{seen:?}");
    assert!(home.recorded(&["confined"]).iter().all(|confined| confined == "false"));
}
