//! The application's own data, and its tool.
//!
//! A rig never stores a call's arguments, so whoever wants to submit a call again has to keep them.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rusqlite::{Connection, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub struct Refund {
    pub order: u32,
    pub cents: u32,
}

/// Its queries block. A busy service would use its async pool here.
pub struct Shop(Mutex<Connection>);

impl Shop {
    pub fn open(path: &Path) -> Result<Self> {
        let db = Connection::open(path)?;
        db.execute_batch(
            "CREATE TABLE IF NOT EXISTS refunds (order_id INTEGER PRIMARY KEY, cents INTEGER);
             CREATE TABLE IF NOT EXISTS payments (order_id INTEGER, cents INTEGER);",
        )?;
        Ok(Self(Mutex::new(db)))
    }

    /// Keeps the first refund that is asked for an order, and returns that one.
    pub fn keep(&self, Refund { order, cents }: Refund) -> Result<Refund> {
        self.db().execute("INSERT OR IGNORE INTO refunds VALUES (?, ?)", (order, cents))?;
        self.refund(order)
    }

    pub fn refund(&self, order: u32) -> Result<Refund> {
        let query = "SELECT cents FROM refunds WHERE order_id = ?";
        self.db().query_one(query, [order], |row| Ok(Refund { order, cents: row.get(0)? }))
    }

    /// The tool. Like a real payment, it pays again each time that it is called.
    pub fn pay(&self, Refund { order, cents }: Refund) -> Result<()> {
        self.db().execute("INSERT INTO payments VALUES (?, ?)", (order, cents)).map(drop)
    }

    fn db(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
