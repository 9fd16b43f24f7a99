#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod cascade;
#[cfg(feature = "cel")]
mod cel;
mod commands;
mod configuration;
#[cfg(test)]
#[cfg(unix)]
mod differential;
mod effects;
mod error;
mod exposure;
mod extra;
mod files;
mod finding;
mod judgement;
mod level;
mod lists;
#[cfg(feature = "model")]
mod model;
mod names;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod oracle;
mod path_use;
mod paths;
mod placement;
mod programs;
mod protected;
mod roots;
mod rules;
mod sandboxed;
mod scratch;
mod search_terms;
mod secrets;
mod settings;
mod shell;
mod survey;
mod syntax;
mod wildcard;
mod workspace;
mod worktrees;

#[cfg(feature = "cel")]
pub use self::cel::{Cel, CelError};
pub use cascade::Cascade;
pub use commands::ShellClassifier;
pub use error::SettingError;
pub use exposure::Secrecy;
pub use extra::Extra;
pub use files::{FileClassifier, FileRequest};
pub use judgement::Judgement;
pub use level::Level;
#[cfg(feature = "model")]
pub use model::{
    ModelClassifier, ModelError, ModelProvider, ModelReply, ModelRequest, OpenAiCompatible,
};
pub use placement::Placement;
pub use programs::{Program, Wrapper};
pub use protected::ProtectedFiles;
pub use rules::{PathRules, ProtectedRules, ShellRules, writes_configuration};
pub use settings::Settings;
pub use shell::{hidden_reach, shell_request, suggested_rules};
pub use workspace::workspace_evidence;
