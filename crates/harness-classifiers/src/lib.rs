//! Classifiers for shell and file tools.
