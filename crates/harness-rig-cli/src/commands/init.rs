//! `init`: a configuration file that explains itself.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use harness_gate::Escaped;

use crate::cli::Options;
use crate::config::places;
use crate::error::{Context, Error, Result};
use crate::output;

const TEMPLATE: &str = include_str!("../config/template.toml");

pub(crate) fn run(options: &Options) -> Result<()> {
    let path = options.config.clone().map_or_else(places::default_config, Ok)?;
    let level = format!("level = \"{}\"", options.level.unwrap_or_default());
    let name = path.display().to_string();
    match create(&path, &TEMPLATE.replacen("level = \"read\"", &level, 1)) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.exists() => {
            return Err(Error::new(format_args!("{name} exists already, and was left as it is")));
        }
        created => created.context(&name)?,
    }
    output::line(format_args!("Wrote {}", Escaped::line(&name)))
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::File::create_new(path)?.write_all(text.as_bytes())
}
