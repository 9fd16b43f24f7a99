//! A model's endpoint on loopback, and what the program does with a model.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::home::Home;
use crate::run::{column, lines};

pub(crate) struct Model {
    /// The line of a configuration file that names it.
    pub(crate) config: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Model {
    /// It allows everything, at low risk and in these categories.
    pub(crate) fn allowing(categories: &[&str]) -> Self {
        Self::answering(categories, |_| true)
    }

    pub(crate) fn broken() -> Self {
        Self::allowing_only(|_| false)
    }

    /// It refuses the other requests, which are numbered from 1.
    fn allowing_only(works: fn(usize) -> bool) -> Self {
        Self::answering(&[], works)
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn answering(categories: &[&str], works: fn(usize) -> bool) -> Self {
        let verdict = json!({
            "authorization": "high",
            "categories": categories,
            "rationale": "It is fine.",
            "recommendation": "allow",
            "risk": "low",
        });
        let message = json!({ "role": "assistant", "content": verdict.to_string() });
        let reply =
            json!({ "choices": [{ "finish_reason": "stop", "message": message }] }).to_string();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let config = format!(
            "model = {{ url = 'http://{}', name = 'm' }}\n",
            listener.local_addr().unwrap()
        );
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                let head =
                    stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                let length = |line: String| {
                    line.to_lowercase().strip_prefix("content-length: ")?.parse::<u64>().ok()
                };
                let length = head.filter_map(length).sum();
                seen.lock()
                    .unwrap()
                    .push(std::io::read_to_string(stream.by_ref().take(length)).unwrap());
                let status =
                    if works(seen.lock().unwrap().len()) { "200 OK" } else { "400 Bad Request" };
                let head = format!(
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}",
                    reply.len()
                );
                _ = write!(stream.get_mut(), "{head}\r\n\r\n{reply}");
            }
        });
        Self { config, requests }
    }
}

#[test]
fn a_models_allow_of_the_network_or_of_destruction_goes_to_a_person() {
    for (categories, review, expected) in [
        (&[][..], "", "allow"),
        (&["mutable_network"], "", "ask"),
        (&["destructive_local"], "", "ask"),
        (&["destructive_local"], "review.policy = 'standard'", "ask"),
        (&["mutable_network"], "review.absolute_human = []", "allow"),
    ] {
        let home = Home::new(&(Model::allowing(categories).config + review));
        assert_eq!(
            home.decision(&["--level", "edit"], "frob"),
            expected,
            "{categories:?} {review}"
        );
    }
}

#[test]
fn a_replay_asks_the_model_only_when_told_to() {
    let model = Model::allowing(&[]);
    let home = Home::new(&model.config);
    let call = json!({ "type": "tool_use", "name": "Bash", "input": { "command": "frob" } });
    let transcript = json!([{ "role": "user", "content": "my plans" }, { "role": "assistant", "content": [call] }]);
    let replay = |options: &[&str]| {
        let run =
            home.feed(&[&["replay", "--jsonl", "-"], options].concat(), transcript.to_string());
        (column(&lines(&run.out), "decision").concat(), model.requests().len())
    };
    assert_eq!(replay(&[]), ("ask".to_owned(), 0));
    assert_eq!(replay(&["--ask-model"]), ("allow".to_owned(), 1));
    assert!(model.requests()[0].contains("my plans"));
}

#[test]
fn a_dead_model_trips_the_breaker_across_hook_processes() {
    for (limits, reviews, requests) in [("limits.breaker = 2", 2, 2), ("", 20, 3)] {
        let model = Model::broken();
        let home = Home::new(&(model.config.clone() + limits));
        let mut event = home.event("PreToolUse", "Bash", json!({}));
        for number in 0..reviews + 2 {
            event["tool_input"]["command"] = format!("frob {number}").into();
            assert_eq!(home.claude(&event), "silence");
        }
        assert_eq!(model.requests().len(), requests);
        let audit = home.audit(&[]);
        assert_eq!(
            column(&audit, "reason").iter().position(|it| it.contains("breaker")),
            Some(reviews)
        );

        event["session_id"] = "agent-2".into();
        home.claude(&event);
        assert_eq!(model.requests().len(), requests + 1);
    }
}

#[test]
fn a_dead_model_is_left_alone_for_a_while_though_other_calls_are_approved_in_between() {
    let model = Model::broken();
    let home = Home::new(&model.config);
    let hook =
        |command| home.claude(&home.event("PreToolUse", "Bash", json!({ "command": command })));
    for _ in 0..5 {
        assert_eq!(["frob", "ls"].map(hook), ["silence", "allow"]);
    }
    assert_eq!(model.requests().len(), 3);

    let failures = home.data().join("model-failures").read_dir().unwrap().next().unwrap().unwrap();
    let failures = File::options().append(true).open(failures.path()).unwrap();
    failures.set_modified(SystemTime::now() - Duration::from_mins(3)).unwrap();
    assert_eq!(["frob", "frob"].map(hook), ["silence"; 2]);
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn a_verdict_makes_up_for_a_models_earlier_failures() {
    let model = Model::allowing_only(|request| request % 3 == 0);
    let home = Home::new(&model.config);
    let hook = |_| home.claude(&home.event("PreToolUse", "Bash", json!({ "command": "frob" })));
    assert_eq!(Vec::from_iter((0..6).map(hook)), ["silence", "silence", "allow"].repeat(2));
}

#[test]
fn a_hook_takes_a_models_approval_in_every_process_and_asks_it_no_second_time_after_a_no() {
    let (willing, wary) = (Model::allowing(&[]), Model::allowing(&["mutable_network"]));
    for (model, expected, requests) in [(willing, ["allow", "allow"], 2), (wary, ["silence"; 2], 1)]
    {
        let home = Home::new(&model.config);
        let answer = |stage| home.claude(&home.event(stage, "Bash", json!({ "command": "frob" })));
        assert_eq!(["PreToolUse", "PermissionRequest"].map(answer), expected);
        assert_eq!((model.requests().len(), home.audit(&[]).len()), (requests, 1));
    }
}

#[test]
fn a_parameter_that_an_endpoint_refuses_can_be_left_out() {
    for (omitted, is_sent) in [("", true), (", omit_parameters = ['max_completion_tokens']", false)]
    {
        let model = Model::allowing(&[]);
        let home = Home::new(&model.config.replace(" }", &format!("{omitted} }}")));
        home.attempt(&["check", "frobnicate"]);
        assert_eq!(model.requests()[0].contains("max_completion_tokens"), is_sent);
    }
}
