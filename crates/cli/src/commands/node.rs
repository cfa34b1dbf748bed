//! The options of `scan` and `init` that name a running ROS 2 node.

use retrim_robots::ros::{self, Declared, Shell};

use crate::{Context, Result, output};

#[derive(clap::Args)]
#[group(skip)]
pub struct Node {
    /// A running ROS 2 node, such as /controller_server
    #[arg(long = "node", id = "node", value_name = "NAME")]
    pub name: Option<String>,
    /// Reach the node from this host, through ssh
    #[arg(long, value_name = "HOST", requires = "node")]
    ssh: Option<String>,
    /// Source this ROS 2 setup file first; may be repeated
    #[arg(long, value_name = "FILE", requires = "node")]
    source: Vec<String>,
}

impl Node {
    pub fn shell(&self) -> Shell {
        Shell { ssh: self.ssh.clone(), source: self.source.clone(), python: None }
    }

    pub fn scan(&self, name: &str, context: &Context) -> Result<()> {
        let found = ros::scan(&self.shell(), name)?;
        context.print(&found, || {
            if found.is_empty() { "Nothing here can be tuned.".into() } else { table(&found) }
        })
    }
}

fn table(found: &[Declared]) -> String {
    let row = |declared: &Declared| {
        let step = declared.step.map(|step| format!(" by {step}")).unwrap_or_default();
        let short = |end: f64| if end.abs() < 1e9 { end.to_string() } else { format!("{end:.0e}") };
        let range = declared.range.map(|[low, high]| format!("{} to {}{step}", short(low), short(high)));
        vec![
            declared.parameter.clone(),
            declared.type_name.into(),
            declared.value.as_str().map_or(declared.value.to_string(), String::from),
            if declared.read_only { "read-only".into() } else { range.unwrap_or_default() },
            declared.description.lines().next().unwrap_or_default().into(),
        ]
    };
    let header = ["parameter", "type", "value", "declared range", "description"].map(String::from).to_vec();
    output::table(&[header].into_iter().chain(found.iter().map(row)).collect::<Vec<_>>())
}
