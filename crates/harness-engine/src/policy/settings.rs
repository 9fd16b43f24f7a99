//! What the classifiers may approve, from the configuration.

use std::env;

use harness_classifiers::{ProtectedFiles, Settings};

use crate::config::{Config, places};
use crate::error::{Context, Result};

pub(crate) fn settings(config: &Config) -> Result<Settings> {
    let file = &config.file;
    let mut settings = Settings::new(config.level()).protected_files(protected_files(config)?);
    settings = file.programs.iter().cloned().fold(settings, Settings::program);
    settings = file.wrappers.iter().cloned().fold(settings, Settings::wrapper);
    settings = file.extras.iter().copied().fold(settings, Settings::extra);
    for folder in &file.folders {
        settings =
            config.check(folder, settings.folder(places::expand_home(folder.get_ref().trim())))?;
    }

    // An agent that could change one of these, or run us, could approve its own calls.
    let program = env::current_exe().ok();
    let name = program.as_ref().and_then(|path| path.file_name()?.to_str());
    settings = name.into_iter().chain(["harness-rig"]).fold(settings, Settings::guard_program);
    for path in config.own_settings() {
        settings = settings.guard_path(&path).context(path.display())?;
    }
    for path in config.own_data() {
        settings = settings.protect_path(&path).context(path.display())?;
    }
    let readable = config.folders(&file.sandbox.readable)?;
    let writable = config.folders(&file.sandbox.writable)?;
    for name in &file.sandbox.variables {
        if name.get_ref().is_empty() || name.get_ref().contains(['=', '*', '$', ' ', '\0']) {
            return Err(config.fault(name.span(), "expected the exact name of a variable"));
        }
        if config.secret_variables().any(|secret| secret == name.get_ref()) {
            return Err(config.fault(name.span(), "this holds the model's key or the store's URL"));
        }
    }
    Ok(if config.has_sandbox() { settings.confining(&readable, &writable) } else { settings })
}

fn protected_files(config: &Config) -> Result<ProtectedFiles> {
    let table = &config.file.protected;
    let mut protected = match table.defaults {
        Some(false) => ProtectedFiles::none(),
        _ => ProtectedFiles::default(),
    };
    for pattern in &table.files {
        protected = config.check(pattern, protected.with(pattern.get_ref()))?;
    }
    for pattern in &table.except {
        protected = config.check(pattern, protected.except(pattern.get_ref()))?;
    }
    Ok(protected)
}
