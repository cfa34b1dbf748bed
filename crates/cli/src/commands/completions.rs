//! `retrim completions`

use clap::CommandFactory;

use crate::{Arguments, Context, Result};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell to write them for
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "retrim", &mut script);
        let script = String::from_utf8_lossy(&script);
        context.print(&serde_json::json!({ "script": script }), || script.to_string())
    }
}
