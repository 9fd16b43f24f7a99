//! The commands that set the program up, and check that it is.

pub(crate) mod doctor;
mod hook_file;
pub(crate) mod import;
pub(crate) mod install;
mod replace;
