//! A first study for a running node.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use retrim_ros::{Config, Declared, Shell};
use retrim_study::files::{self, Allowed, Initialised, Live};
use retrim_study::{Error, Result, Value, template};

const ROBOT: &str = r#"
[robot]
time_limit = 120            # seconds
unattended = false          # false: wait for Enter before each trial

# As it stands, you drive each trial and type its outcome. Name an action to have it driven.
[robot.ros]
# action = "/navigate_to_pose"
# goal = { pose = { header = { frame_id = "map" }, pose = { position = { x = 2.0 } } } }
# crash_when = "/bumper.data"
"#;

/// Writes a study of a node's parameters, within their declared ranges. With no `files`, it first saves the node's
/// values as a parameter file beside the study, which gives the result a place to go.
pub fn init(
    study: &Path,
    files: &[PathBuf],
    patterns: &[String],
    shell: &Shell,
    node: &str,
) -> Result<Initialised> {
    if study.exists() {
        return Err(Error::Exists(study.into()));
    }
    let mut declared = super::scan(shell, node)?;
    declared.retain(|declared| !declared.read_only);
    let node = &declared
        .first()
        .ok_or_else(|| Error::Unusable(format!("{node} has no number or switch to tune")))?
        .node;
    let mut table = toml::Table::from_iter([("node".into(), node.as_str().into())]);
    table.extend(shell.ssh.clone().map(|host| ("ssh".into(), host.into())));
    table.extend((!shell.source.is_empty()).then(|| ("source".into(), shell.source.clone().into())));
    let config = Config::read(&serde_json::Map::from_iter([("node".into(), node.as_str().into())]))
        .map_err(super::error)?;
    let allowed = |at: &str| {
        let target = config.target_at(None, at).ok()?.filter(|target| node.ends_with(&target.node))?;
        let name = target.index.map_or(target.name.clone(), |index| format!("{}[{index}]", target.name));
        let found = declared.iter().find(|declared| declared.parameter == name)?;
        Some(Allowed { range: found.range?, step: found.step })
    };
    let live = Live { robot: &format!("{ROBOT}{table}"), allowed: &allowed };
    if !files.is_empty() {
        return files::init_live(study, files, patterns, &live);
    }
    let saved = study.with_file_name(format!("{}.yaml", node.rsplit('/').next().unwrap_or_default()));
    template::write_new(&saved, &parameter_file(node, &declared))?;
    files::init_live(study, std::slice::from_ref(&saved), patterns, &live)
        .inspect_err(|_| drop(std::fs::remove_file(&saved)))
}

fn parameter_file(node: &str, declared: &[Declared]) -> String {
    let list = |declared: &Declared| declared.parameter.split_once('[').map(|(list, _)| list.to_owned());
    let spelled = |declared: &Declared| match serde_json::from_value(declared.value.clone()) {
        // YAML writes `.inf`, `-.inf` and `.nan`.
        Ok(Value::Choice(word)) => word.replace("inf", ".inf").replace("nan", ".nan"),
        value => value.map(|value| value.to_string()).unwrap_or_default(),
    };
    let mut text = format!("{node}:\n  ros__parameters:\n");
    for items in declared.chunk_by(|a, b| list(a).is_some() && list(a) == list(b)) {
        let values = items.iter().map(spelled).collect::<Vec<_>>().join(", ");
        _ = match list(&items[0]) {
            Some(name) => writeln!(text, "    {name}: [{values}]"),
            None => writeln!(text, "    {}: {values}", items[0].parameter),
        };
    }
    text
}
