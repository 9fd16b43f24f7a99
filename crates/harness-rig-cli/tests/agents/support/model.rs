//! A model on loopback that makes the calls of a script, in Anthropic's or OpenAI's protocol.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

/// A sub-agent that is given this as its task makes the script's `delegated` calls.
pub(crate) const TASK: &str = "the delegated task";

/// A tool's name and input.
pub(crate) type Call = (&'static str, Value);

#[derive(Clone, Default)]
pub(crate) struct Script {
    /// The calls of one turn are made at once.
    pub(crate) turns: Vec<Vec<Call>>,
    pub(crate) delegated: Vec<Call>,
}

pub(super) struct Model {
    pub(super) url: String,
    told: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Script {
    pub(crate) fn in_turn(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { turns: calls.into_iter().map(|call| vec![call]).collect(), ..Self::default() }
    }

    /// The first calls with no result yet, with their ids.
    fn next(&self, is_delegated: bool, told: &BTreeMap<String, String>) -> Vec<(String, Call)> {
        let (name, turns) = match is_delegated {
            true => ("b", std::slice::from_ref(&self.delegated)),
            false => ("a", &*self.turns),
        };
        let with_ids = |(turn, calls): (usize, &Vec<Call>)| {
            let ids = (0..).map(|call| format!("toolu_{name}{turn:02}{call:02}"));
            Vec::from_iter(ids.zip(calls.clone()))
        };
        let is_open =
            |calls: &Vec<(String, Call)>| calls.iter().any(|it| !told.contains_key(&it.0));
        turns.iter().enumerate().map(with_ids).find(is_open).unwrap_or_default()
    }
}

impl Model {
    pub(super) fn start(script: Script) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            told: Arc::default(),
        };
        let told = model.told.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, told) = (script.clone(), told.clone());
                thread::spawn(move || serve(stream, &script, &told));
            }
        });
        model
    }

    pub(super) fn told(&self) -> Vec<String> {
        self.told.lock().unwrap().values().cloned().collect()
    }
}

fn serve(
    stream: TcpStream,
    script: &Script,
    told: &Mutex<BTreeMap<String, String>>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length =
        |line: String| line.to_lowercase().strip_prefix("content-length: ")?.parse::<u64>().ok();
    let length = head.filter_map(length).sum();
    let request: Value = serde_json::from_reader(stream.by_ref().take(length)).unwrap_or_default();

    let mut told = told.lock().unwrap();
    note_results(&request, &mut told);
    let is_delegated = request["messages"][0].to_string().contains(TASK);
    // An agent also asks for titles and summaries, and offers no tool then.
    let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let calls = if has_tools { script.next(is_delegated, &told) } else { Vec::new() };
    let events = if request["input"].is_null() { anthropic(calls) } else { openai(calls) };
    let event = |it: &Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
    let body: String = events.iter().map(event).collect();
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
    write!(stream.get_mut(), "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

fn note_results(json: &Value, told: &mut BTreeMap<String, String>) {
    let (id, result) = match (json["type"].as_str(), json) {
        (Some("tool_result"), _) => (&json["tool_use_id"], &json["content"]),
        (Some("function_call_output"), _) => (&json["call_id"], &json["output"]),
        (_, Value::Array(items)) => return items.iter().for_each(|it| note_results(it, told)),
        (_, Value::Object(fields)) => return fields.values().for_each(|it| note_results(it, told)),
        _ => return,
    };
    let text = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
    told.entry(id.as_str().unwrap().to_owned()).or_insert(text);
}

fn anthropic(calls: Vec<(String, Call)>) -> Vec<Value> {
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let id = calls.first().map_or("msg_end".to_owned(), |(id, _)| format!("msg_{id}"));
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage,
    });
    let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    let block = |(id, (name, input)): (String, Call)| {
        let start = json!({ "type": "tool_use", "id": id, "name": name, "input": {} });
        (start, json!({ "type": "input_json_delta", "partial_json": input.to_string() }))
    };
    let words =
        (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "Done." }));
    let blocks =
        if calls.is_empty() { vec![words] } else { calls.into_iter().map(block).collect() };
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (start, delta)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
    );
    events.push(json!({ "type": "message_stop" }));
    events
}

fn openai(calls: Vec<(String, Call)>) -> Vec<Value> {
    let item = |(id, (name, input)): (String, Call)| {
        let item = json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() });
        json!({ "type": "response.output_item.done", "item": item })
    };
    let [start, end] = ["response.created", "response.completed"]
        .map(|kind| json!({ "type": kind, "response": { "id": "response" } }));
    [start].into_iter().chain(calls.into_iter().map(item)).chain([end]).collect()
}
