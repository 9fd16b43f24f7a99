//! The repository's own checks and chores. `cargo xtask` lists them.

mod checks;
mod command;
mod error;
mod source;
mod tasks;
mod workspace;

use std::process::ExitCode;

use error::Result;
use tasks::TASKS;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let result = match args.split_first() {
        Some((name, args)) if !["help", "--help", "-h"].contains(&name.as_str()) => run(name, args),
        _ => {
            println!("{}", usage());
            Ok(())
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(name: &str, args: &[String]) -> Result {
    match TASKS.iter().find(|task| task.name == name) {
        Some(task) => (task.run)(args),
        None => Err(format!("there is no task {name:?}\n\n{}", usage()).into()),
    }
}

fn usage() -> String {
    let line =
        |task: &tasks::Task| format!("\n  {} {}\n      {}", task.name, task.args, task.about);
    format!("Usage: cargo xtask TASK\n{}", TASKS.iter().map(line).collect::<String>())
}
