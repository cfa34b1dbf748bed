//! The kinds of file, and how a file's kind is told from its name or its text.

use std::path::Path;

use crate::lines::{autopilot, ini, lines};

/// Endings that a template or a spare copy adds to a file's own extension.
const OUTER_EXTENSIONS: [&str; 9] =
    ["j2", "jinja", "jinja2", "erb", "in", "template", "example", "bak", "orig"];
/// Extensions under which bare `key = value` lines are settings, and not some language's code.
const SETTINGS_EXTENSIONS: [&str; 10] =
    ["", "ini", "cfg", "conf", "config", "properties", "env", "txt", "param", "params"];

/// The kinds of file that can be tuned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A BehaviorTree.CPP tree (v3 or v4) or a Groot2 project.
    Tree,
    /// Any other XML, such as a ROS launch file, URDF, SDF or MJCF.
    Xml,
    /// YAML, as libyaml reads it and ROS 2 types it.
    Yaml,
    /// JSON, with or without comments.
    Json,
    /// TOML.
    Toml,
    /// Sections of `key = value` or `key: value`, as Klipper has them.
    Ini,
    /// The parameters of ArduPilot, PX4, QGroundControl or Betaflight.
    Autopilot,
    /// Source code.
    Source(Language),
    /// Anything else. It offers no value, but a regular expression can mark one.
    Text,
}

/// The programming languages that are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C, C++ and Arduino sketches.
    C,
    /// Java.
    Java,
    /// Python.
    Python,
    /// Lua.
    Lua,
}

impl Format {
    /// The format that a file's extension stands for. Only the text can tell a tree from other XML.
    pub fn of(file: &Path) -> Option<Self> {
        Some(match extension(file).as_str() {
            "xml" | "btproj" => Self::Tree,
            "launch" | "urdf" | "xacro" | "srdf" | "sdf" | "world" | "mjcf" | "gazebo" => Self::Xml,
            "yaml" | "yml" => Self::Yaml,
            "json" | "jsonc" | "json5" => Self::Json,
            "toml" => Self::Toml,
            "c" | "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "ino" | "pde" | "cu"
            | "cuh" | "inl" | "ipp" | "tpp" => Self::Source(Language::C),
            "java" => Self::Source(Language::Java),
            "py" => Self::Source(Language::Python),
            "lua" => Self::Source(Language::Lua),
            _ => return None,
        })
    }

    /// The format of a file whose extension says nothing.
    pub(crate) fn of_text(file: &Path, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let first_line = lines(text).next().unwrap_or_default();
        let code = lines(text).map(str::trim).find(|line| !line.starts_with("//"));
        let code = code.unwrap_or_default();
        if text.starts_with('<') {
            Self::Tree
        } else if first_line.starts_with("#!") && first_line.contains("python") {
            Self::Source(Language::Python)
        } else if code.starts_with('{') || (code.starts_with('[') && !ini::opens_section(code)) {
            Self::Json
        } else if text.starts_with("%YAML")
            || (text.contains("ros__parameters:")
                && lines(text).any(|line| line.trim() == "ros__parameters:"))
        {
            Self::Yaml
        } else if autopilot::fits(text) {
            Self::Autopilot
        } else if ini::fits(text, SETTINGS_EXTENSIONS.contains(&extension(file).as_str())) {
            Self::Ini
        } else {
            Self::Text
        }
    }
}

fn extension(file: &Path) -> String {
    let last = |file: &Path| file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let outer = last(file);
    if OUTER_EXTENSIONS.contains(&outer.as_str()) { last(&file.with_extension("")) } else { outer }
}
