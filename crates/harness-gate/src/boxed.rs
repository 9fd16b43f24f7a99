//! The boxes that the object-safe traits return.

use std::pin::Pin;

/// What the object-safe traits return. Make one with `Box::pin(async move { … })`.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The failure of something that the host supplied. Its text is never logged or stored.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;
