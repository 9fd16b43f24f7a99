//! The program's peak memory on large input, beyond that on a small one of its kind. GNU time gives the peak.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::home::{Home, Result, event};

const RUNS: usize = 11;
const CONFIG: &str = "level = 'edit'\nrules.tools.allow = ['mcp__a__*']
[[rules.calls]]\ntool = 'ruled'\nwhen = 'has(args.force)'\neffect = 'deny'
[[rules.calls]]\ntool = 'counted'\nwhen = 'size(args.items) == 0'\neffect = 'deny'\n";
/// It answers the gateway's one request.
const SERVER: &str =
    r#"head -n 1 >/dev/null; echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'; cat"#;

/// The program's arguments, and its input for a call of this tool.
type WayIn = (&'static [&'static str], fn(&str, Value) -> String);

const HOOK: WayIn = (&["hook", "claude"], event);
const BATCH: WayIn = (&["check", "--jsonl"], |tool, arguments| {
    json!({ "tool": tool, "arguments": arguments }).to_string()
});
const REPLAY: WayIn = (&["replay", "--jsonl", "-"], |tool, input| {
    let call = json!({ "type": "tool_use", "name": tool, "input": input });
    json!({ "role": "assistant", "content": [call] }).to_string()
});
const GATEWAY: WayIn = (&["mcp", "--name", "a", "--", "sh", "-c", SERVER], |tool, arguments| {
    let params = json!({ "name": tool, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
});

pub(crate) fn all() -> Result {
    let home = Home::new(CONFIG)?;
    let command: fn(String) -> Value = |text| json!({ "command": text });
    let document = |body: String| command(format!("cat > a <<'END'\n{body}\nEND"));
    let lines = &|count| document("a line of text\n".repeat(count));
    let words = &|count| document(format!("echo {}", "a ".repeat(count)));
    let write = &|bytes| json!({ "file_path": "a", "content": "x".repeat(bytes) });
    let text = &|lines| json!({ "text": "x\n".repeat(lines) });
    let objects = &|count| json!({ "items": vec![json!({ "a": 1 }); count] });
    let named = &|count| command(format!("a {}", objects(count)));
    let keys = &|count| Value::from_iter((0..count).map(|key: usize| (key.to_string(), "a")));
    let long = &|bytes| command("x".repeat(bytes));
    let cases: [(_, _, _, &dyn Fn(usize) -> Value, _, _); _] = [
        ("a command of 125 KiB", HOOK, "Bash", lines, 8500, 1),
        ("a line of one-letter words", HOOK, "Bash", words, 60_000, 1),
        ("a name and then JSON", HOOK, "Bash", named, 15_000, 1),
        ("a Write of 700 KiB", HOOK, "Write", write, 700 << 10, 1),
        ("a Write of 15 MiB", HOOK, "Write", write, 15 << 20, 1),
        ("a Write of 31 MiB", HOOK, "Write", write, 31 << 20, 1),
        ("24,000 small objects", HOOK, "mcp__a__b", objects, 24_000, 1),
        ("the same, with a rule on another argument", HOOK, "mcp__a__ruled", objects, 24_000, 1),
        ("the same, with a rule on the list", HOOK, "mcp__a__counted", objects, 24_000, 1),
        ("an object with 49,000 keys", HOOK, "mcp__a__b", keys, 49_000, 1),
        ("30 MB of small objects", HOOK, "mcp__a__b", objects, 3_750_000, 1),
        ("24,000 small objects", GATEWAY, "b", objects, 24_000, 1),
        ("15 MiB of text", GATEWAY, "b", text, 5 << 20, 1),
        ("24,000 small objects", BATCH, "mcp__a__b", objects, 24_000, 1),
        ("24,000 small objects", REPLAY, "mcp__a__b", objects, 24_000, 1),
        ("a transcript of 120 MB", REPLAY, "Bash", long, 4000, 29_000),
    ];
    for (name, (words, input_of), tool, arguments, size, times) in cases {
        let input = (input_of(tool, arguments(size)) + "\n").repeat(times);
        let own = peak(&home, words, &(input_of(tool, arguments(1)) + "\n"))?;
        let more = peak(&home, words, &input)? - own;
        let (program, ratio) = (words.first().unwrap_or(&""), more / input.len() as f64);
        println!("{program}, {name}: {:.1} MB more, {ratio:.1} times the input", more / 1e6);
    }
    Ok(())
}

/// The median, in bytes.
fn peak(home: &Home, words: &[&str], input: &str) -> Result<f64> {
    let run = |_| {
        let mut time = home.command("time");
        time.args(["--format=%M", env!("CARGO_BIN_EXE_harness-rig"), "--config"])
            .arg(home.config());
        let mut time = time.args(words).stderr(Stdio::piped()).spawn()?;
        // A hook stops reading at its limit.
        _ = time.stdin.as_mut().ok_or("no input")?.write_all(input.as_bytes());
        if words == GATEWAY.0 {
            let reply = BufReader::new(time.stdout.as_mut().ok_or("no output")?).lines().next();
            reply
                .transpose()?
                .filter(|it| it.contains(r#""content":[]"#))
                .ok_or("the call did not pass")?;
        }
        let said = String::from_utf8(time.wait_with_output()?.stderr)?;
        Ok(said.lines().last().unwrap_or("").parse::<u32>()?)
    };
    let mut peaks = (0..RUNS).map(run).collect::<Result<Vec<_>>>()?;
    Ok(f64::from(*peaks.select_nth_unstable(RUNS / 2).1) * 1024.0)
}
