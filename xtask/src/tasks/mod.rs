//! One file for each task. To add one, declare its module here and list its `TASK`.

mod bench;
mod ci;
mod crash;
mod examples;
mod package;
mod proptest;
mod soak;

pub(crate) const TASKS: &[Task] = &[
    ci::TASK,
    proptest::TASK,
    examples::TASK,
    crash::TASK,
    bench::TASK,
    soak::TASK,
    package::TASK,
];

pub(crate) struct Task {
    pub(crate) name: &'static str,
    pub(crate) args: &'static str,
    pub(crate) about: &'static str,
    /// Takes the arguments after the task's name.
    pub(crate) run: fn(&[String]) -> crate::Result,
}

impl Task {
    /// Whether `args` is the task's one `flag`. Anything but that or nothing is an error.
    fn only_flag(&self, args: &[String], flag: &str) -> crate::Result<bool> {
        match args {
            [] => Ok(false),
            [only] if only == flag => Ok(true),
            _ => Err(format!("usage: cargo xtask {} {}", self.name, self.args).into()),
        }
    }
}
