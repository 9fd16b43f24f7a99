//! Names and times, as the API has them.

use std::time::{Duration, SystemTime};

/// Checks text that goes into a key or a label.
pub(crate) fn check_name(field: &str, text: &str, limit: usize) -> Result<(), String> {
    let is_usable =
        !text.trim().is_empty() && text.len() <= limit && !text.contains(char::is_control);
    let fault = || format!("`{field}` must be 1 to {limit} bytes, with no control character");
    is_usable.then_some(()).ok_or_else(fault)
}

/// RFC 3339, in UTC.
pub(crate) fn time(time: SystemTime) -> String {
    // Formatting panics outside the years 1970 to 9999.
    let latest = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_seconds(time.clamp(SystemTime::UNIX_EPOCH, latest)).to_string()
}

pub(crate) fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}
