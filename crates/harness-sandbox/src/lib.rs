#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing can be confined there"))]

#[cfg(target_os = "linux")]
mod bubblewrap;
mod confined;
mod confinement;
mod error;
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod launch;
#[cfg(target_os = "linux")]
mod plan;
mod rules;
#[cfg(target_os = "linux")]
mod runs;
mod set_aside;
mod terms;

pub use confined::Confined;
pub use confinement::Confinement;
pub use error::Error;
pub use rules::{File, FileRules, View};
pub use set_aside::SetAside;
