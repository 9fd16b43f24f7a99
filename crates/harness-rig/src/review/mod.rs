//! Classifiers, and the conversation that they read. A review's result is one more input to
//! `decide`, and ends no gate by itself.

mod case;
mod transcript;

pub(crate) use {case::*, transcript::*};
