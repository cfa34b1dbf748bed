//! The blackboard that one use of a subtree gets.

use super::catalogue::version_3_refusal;
use super::compile::{Compiler, check_children, port_attributes};
use super::library::Definition;
use super::scopes::{Scope, by_spelling, pointer};
use crate::Value;
use crate::program::Port;
use crate::script::Tables;
use crate::xml::Element;

impl Compiler<'_> {
    pub(super) fn subtree_scope(
        &mut self,
        id: &str,
        element: &Element,
        within: &Definition,
    ) -> Result<Scope, String> {
        check_children("SubTree", 0..=0, element)?;
        if self.within.contains(&id) {
            return Err(format!("the tree `{id}` contains itself"));
        }
        let mut private = element.attributes.iter().filter(|attribute| attribute.name.starts_with("__"));
        if let Some(refusal) = private.find_map(|attribute| version_3_refusal(&attribute.name)) {
            return Err(refusal);
        }
        let shares = Value::from(element.value("_autoremap").unwrap_or("false")).to_boolean();
        let mut scope =
            Scope { shares: shares.ok_or("`_autoremap` must be true or false")?, ..Scope::default() };
        for attribute in port_attributes(element) {
            let (name, written) = (&attribute.name, &attribute.value);
            if within.unversioned && pointer(name, written).is_none() {
                return Err(format!(
                    "{name}=\"{written}\" names a key in BehaviorTree.CPP 3 but is a literal in 4; \
                     put the key in braces, or add BTCPP_format=\"4\" to <root>"
                ));
            }
            self.bind(&mut scope, name, written);
        }
        let model = self.library.models.get(id).filter(|_| !scope.shares);
        for port in model.iter().flat_map(|model| &model.children).filter(|port| port.name.ends_with("_port"))
        {
            self.spend(port);
            let Some(name) = port.value("name").filter(|name| element.value(name).is_none()) else {
                continue;
            };
            let default = port.value("default").filter(|default| !default.is_empty());
            let default = default
                .ok_or_else(|| format!("the model of `{id}` has no default for `{name}`; give it here"))?;
            self.bind(&mut scope, name, default);
        }
        Ok(scope)
    }

    fn bind(&mut self, scope: &mut Scope, name: &str, written: &str) {
        if let Some(key) = pointer(name, written) {
            scope.remapped.insert(name.into(), key.into());
            return;
        }
        let slot = self.scopes.literal(by_spelling(written));
        self.scopes.tree.slot_keys[slot.index()] = Some(name.into());
        self.scopes.tree.ports.push(Port { name: name.into(), literal: Some(written.into()), slot });
        scope.own.insert(name.into(), slot);
    }
}
