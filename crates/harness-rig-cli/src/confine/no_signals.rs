//! Stands for `signals` where nothing can be confined.

use std::{future, io};

pub(super) struct Signals;

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub(super) async fn next(&mut self) -> i32 {
        future::pending().await
    }
}
