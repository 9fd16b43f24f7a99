#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod cascade;
mod configuration;
mod effects;
mod error;
mod exposure;
mod files;
mod finding;
mod judgement;
mod level;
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
mod rules;
mod sandboxed;
mod search_terms;
mod secrets;
mod settings;
mod shell;
mod survey;
mod syntax;
mod wildcard;
mod workspace;

pub use cascade::Cascade;
pub use error::SettingError;
pub use exposure::Secrecy;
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
pub use shell::{ShellClassifier, shell_request};
pub use workspace::workspace_evidence;
