//! Plots and pages, read back as a browser would.

mod plots;
mod trees;
