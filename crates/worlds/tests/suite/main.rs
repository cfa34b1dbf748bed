//! The built-in worlds, as their callers see them.

mod delfly;
mod literal;
mod rodent;
mod trash;
