//! One file for each task. To add one, declare its module here and list its `TASK`.

mod api;
mod bench;
mod ci;
mod clients;
mod compare;
mod crash;
mod examples;
mod imports;
mod package;
mod proptest;
mod size;
mod soak;
mod task;

pub(crate) use task::Task;
mod table;

pub(crate) const TASKS: &[Task] = &[
    ci::TASK,
    imports::TASK,
    size::TASK,
    api::TASK,
    proptest::TASK,
    examples::TASK,
    clients::TASK,
    crash::TASK,
    bench::TASK,
    compare::TASK,
    soak::TASK,
    table::TASK,
    package::TASK,
];
