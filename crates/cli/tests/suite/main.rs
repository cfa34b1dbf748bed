//! The `retrim` command, run as users run it.
#![cfg(unix)]

mod accidents;
mod behaviors;
mod commands;
mod docs;
mod files;
mod formats;
mod logs;
mod measurements;
mod nav2;
mod plots;
mod regressions;
mod report;
mod reproduce;
mod robot;
mod ros;
mod safety;
mod serve;
mod supervision;
mod support;
mod traces;
