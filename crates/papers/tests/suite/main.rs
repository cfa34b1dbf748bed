//! The papers' experiments.

mod capi;
mod leest;
mod plain;
