//! `retrim demo`

mod drone;
mod servo;

use std::path::{Path, PathBuf};

use retrim_study::{Error, Study, template};

use crate::{Context, Result};

#[derive(clap::Args)]
pub struct Demo {
    /// The folder for the study [default: retrim-demo, or retrim-demo-2 and so on if that is taken]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The world that stands in for the real one: a drone's, or `servo` for a PID loop that wobbles
    #[arg(long, default_value = "delfly/env2")]
    world: String,
    /// The seed of the study
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64 - 100))]
    seed: u64,
}

impl Demo {
    pub fn run(self, context: &Context) -> Result<()> {
        let tables = retrim_robots::world_tables(&self.world)?;
        let folder = self.out.clone().unwrap_or_else(free_folder);
        std::fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
        if self.world == retrim_robots::SERVO {
            servo::run(context, &folder, self.seed, &tables)
        } else {
            drone::run(context, &folder, self.seed, &self.world, &tables)
        }
    }
}

/// Writes a study into a folder, and opens it.
fn create(context: &Context, folder: &Path, text: &str) -> Result<Study> {
    let path = folder.join("retrim.toml");
    template::write_new(&path, text)?;
    Ok(Study::open_with(path, context.robots.clone().shared())?)
}

/// What the user can do with the demo's study.
fn invitation(folder: &Path) -> String {
    let history = retrim_views::commands::typed(&folder.join("retrim.toml"), "history");
    format!("Open {}, or look around with `{history}`.", folder.join("report.html").display())
}

/// An earlier demo's study may have been worked on since, so it is never replaced.
fn free_folder() -> PathBuf {
    let numbered = (2..).map(|number| format!("retrim-demo-{number}"));
    let mut names = ["retrim-demo".to_string()].into_iter().chain(numbered).map(PathBuf::from);
    names.find(|folder| !folder.exists()).unwrap_or_default()
}
