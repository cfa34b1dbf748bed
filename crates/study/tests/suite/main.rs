//! Studies through the library. What needs a process of its own is tested with the command line.

mod definition;
mod evidence;
mod excluded_start;
mod gate;
mod ledger;
mod loops;
mod places;
mod rehearsal;
mod running;
mod screen;
mod standing;
mod store;
mod support;
