//! Which parameter of which node a tuned value is.

use std::fmt;

use crate::config::absolute;
use crate::{Config, Error, Result};

const SECTION: &str = ".ros__parameters.";

/// A parameter of a running node, or one element of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The node's full name.
    pub node: String,
    /// The parameter's name there.
    pub name: String,
    /// The element, if the parameter is a list.
    pub index: Option<usize>,
}

impl Config {
    /// The parameter `name`, such as `max_velocity[0]`, on `node` or else on the table's own `node`, if any.
    pub fn target(&self, node: Option<&str>, name: &str) -> Result<Option<Target>> {
        let node = node.map(|node| absolute(&self.namespace, node)).transpose()?.or(self.node.clone());
        let element = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let (name, index) =
            element.and_then(|(name, index)| Some((name, Some(index.parse().ok()?)))).unwrap_or((name, None));
        Ok(node.map(|node| Target { node, name: name.into(), index }))
    }

    /// The parameter at an address in a ROS 2 parameter file; `None` if it is no such address. A `node`
    /// overrules the address's.
    pub fn target_at(&self, node: Option<&str>, at: &str) -> Result<Option<Target>> {
        let plain = at.replace('"', "");
        let plain = plain
            .strip_prefix("(document ")
            .and_then(|rest| rest.split_once(")."))
            .map_or(&*plain, |(_, rest)| rest);
        let Some((keys, name)) = plain.split_once(SECTION) else { return Ok(None) };
        let written: Vec<&str> = keys.split(['.', '/']).filter(|key| !key.is_empty()).collect();
        // `/**/controller` is that node in any namespace, and so in ours.
        let tail = &written[written.iter().position(|key| !key.starts_with('*')).unwrap_or(written.len())..];
        let path = format!("/{}", tail.join("/"));
        let own = if path.starts_with(&format!("{}/", self.namespace)) {
            path
        } else {
            format!("{}{path}", self.namespace)
        };
        let own = Some(own.as_str()).filter(|own| !tail.is_empty() && !own.contains('*'));
        let unclear = || Error::Config(format!("`{at}` could be on any node; give its parameter a `node`"));
        self.target(node.or(own), name)?.ok_or_else(unclear).map(Some)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let index = self.index.map(|index| format!("[{index}]")).unwrap_or_default();
        write!(out, "`{}{index}` of {}", self.name, self.node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_node_as_a_launch_in_that_namespace_would() {
        let config = Config::read(serde_json::json!({ "namespace": "r1/" }).as_object().unwrap()).unwrap();
        let target =
            |node, at| config.target_at(node, at).map(|found| found.map(|target| target.to_string()));
        for (node, at, expected) in [
            (None, "server.ros__parameters.FollowPath.vx_max", "`FollowPath.vx_max` of /r1/server"),
            (None, "map.map.ros__parameters.\"a.b\"[2]", "`a.b[2]` of /r1/map/map"),
            (None, "(document 2)./r1/arm.ros__parameters.p", "`p` of /r1/arm"),
            (None, "/**.arm.ros__parameters.p", "`p` of /r1/arm"),
            (None, "/*/arm.ros__parameters.p", "`p` of /r1/arm"),
            (Some("/leg"), "/**.ros__parameters.p", "`p` of /leg"),
        ] {
            assert_eq!(target(node, at).unwrap().unwrap(), expected);
        }
        assert!(target(None, "/**.ros__parameters.p").is_err());
        assert_eq!(target(None, "BackUp@backup_dist").unwrap(), None);
    }
}
