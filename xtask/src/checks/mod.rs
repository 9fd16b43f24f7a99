//! Rules about the workspace that no compiler checks. Each gives one line for each breach.

pub(crate) mod budgets;
pub(crate) mod imports;
pub(crate) mod layers;
pub(crate) mod size;
