//! The nodes of a set's trees as they run, with subtrees expanded, and which of them read each value.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use retrim_tree::build_unique_names;
use retrim_tree::xml::{self, Element, MAX_DEPTH};

use crate::{Document, FileSet, Format, Place};

/// Larger trees have no outline.
const MAX_NODES: usize = 5000;
const MAX_FILE_BYTES: usize = 2 << 20;

/// One node of an [`Outline`].
#[derive(Clone, Debug, PartialEq)]
pub struct OutlineNode {
    /// Its label, with its UID if another node has the same label.
    pub name: String,
    /// Its `name` attribute, or else its ID.
    pub label: String,
    /// The index of its parent.
    pub parent: Option<usize>,
    /// The file that it is written in.
    pub file: PathBuf,
    /// Its element, without the children.
    pub element: Element,
}

/// Every node of a set's trees, parents first, in the order of ticking.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    /// The nodes.
    pub nodes: Vec<OutlineNode>,
}

/// A `<BehaviorTree>` and its file.
type TreeDefinition<'a> = (&'a Element, &'a Path);

fn get_subtree_id(element: &Element) -> Option<&str> {
    element.value("ID").filter(|_| matches!(element.name.as_str(), "SubTree" | "SubTreePlus"))
}

fn is_referenced(element: &Element, id: &str) -> bool {
    get_subtree_id(element) == Some(id) || element.children.iter().any(|child| is_referenced(child, id))
}

fn is_identifier_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether a node's ports or scripts mention the blackboard key `key`.
fn mentions_key(element: &Element, key: &str) -> bool {
    element.attributes.iter().any(|attribute| {
        let is_script = attribute.name.starts_with('_') || ["code", "if"].contains(&attribute.name.as_str());
        let reference = attribute.value.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        match reference.map(|name| name.trim().trim_start_matches('@')) {
            Some(name) => name == key || (name == "=" && attribute.name == key),
            None => {
                is_script
                    && attribute.value.split(|letter| !is_identifier_part(letter)).any(|word| word == key)
            }
        }
    })
}

impl Outline {
    /// `None` once the tree is too large or too deep, as a recursive one is.
    fn add_node(
        &mut self,
        (element, file): TreeDefinition,
        parent: Option<usize>,
        depth: usize,
        trees: &HashMap<&str, TreeDefinition>,
    ) -> Option<()> {
        let index = Some(self.nodes.len()).filter(|&count| count < MAX_NODES && depth < MAX_DEPTH)?;
        let is_generic = ["Action", "Condition", "Control", "Decorator"].contains(&element.name.as_str());
        let id = get_subtree_id(element).or(element.value("ID").filter(|_| is_generic));
        let label =
            element.value("name").filter(|name| !name.is_empty()).or(id).unwrap_or(&element.name).into();
        let Element { name, attributes, line, .. } = element;
        let own =
            Element { name: name.clone(), attributes: attributes.clone(), children: Vec::new(), line: *line };
        self.nodes.push(OutlineNode { name: String::new(), label, parent, file: file.into(), element: own });
        let (body, file) =
            get_subtree_id(element).and_then(|id| trees.get(id).copied()).unwrap_or((element, file));
        body.children.iter().try_for_each(|child| self.add_node((child, file), Some(index), depth + 1, trees))
    }

    /// The indices of the nodes that read the value at `place`. A value that is put on the blackboard belongs to the
    /// nodes that read its key, and any other to the node that it is written in.
    pub fn list_readers(&self, document: &Document, place: &Place) -> Vec<usize> {
        let mut readers = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.file == document.name()) {
            let element = &node.element;
            let Some(attribute) =
                element.attributes.iter().find(|attribute| attribute.span.contains(&place.span.start))
            else {
                continue;
            };
            let is_subtree_port = get_subtree_id(element).is_some() && !attribute.name.starts_with('_');
            let assignee =
                document.text()[attribute.span.start..place.span.start].trim_end().strip_suffix('=');
            let key = match assignee.map(|code| code.trim_end_matches(':').trim_end()) {
                Some(code) => code.rsplit(|letter| !is_identifier_part(letter)).next(),
                None if is_subtree_port => Some(attribute.name.as_str()),
                None => element.value("output_key").map(|key| key.trim_matches(['{', '}', '@'])),
            };
            // A subtree's port is visible only below it, where every node's parent has at least its index.
            let is_in_scope = |other: &usize| !is_subtree_port || self.nodes[*other].parent >= Some(index);
            let scope =
                (if is_subtree_port { index + 1 } else { 0 }..self.nodes.len()).take_while(is_in_scope);
            let reads_key = |other: &usize| {
                *other != index
                    && key
                        .is_some_and(|key| !key.is_empty() && mentions_key(&self.nodes[*other].element, key))
            };
            let key_readers: Vec<usize> = scope.filter(reads_key).collect();
            readers.extend(if key_readers.is_empty() { vec![index] } else { key_readers });
        }
        readers
    }
}

impl FileSet {
    /// The outline of the main tree, followed by those of the other trees that are no subtree. It is empty if the
    /// files hold no tree, or one of more than 5,000 nodes.
    pub fn build_outline(&self) -> Outline {
        let documents = self
            .documents()
            .into_iter()
            .filter(|document| document.format() == Format::Tree && document.text().len() <= MAX_FILE_BYTES);
        let roots: Vec<(Element, &Path)> = documents
            .filter_map(|document| Some((xml::parse(document.text()).ok()?, document.name())))
            .collect();
        let mut definitions: Vec<TreeDefinition> = Vec::new();
        for (root, file) in &roots {
            definitions.extend(
                root.children.iter().filter(|child| child.name == "BehaviorTree").map(|tree| (tree, *file)),
            );
        }
        let trees =
            definitions.iter().filter_map(|&(tree, file)| Some((tree.value("ID")?, (tree, file)))).collect();
        let main_id = roots.iter().find_map(|(root, _)| root.value("main_tree_to_execute"));
        definitions.truncate(MAX_NODES / 10);
        definitions.retain(|(tree, _)| {
            tree.value("ID").is_none_or(|id| {
                !roots
                    .iter()
                    .flat_map(|(root, _)| &root.children)
                    .any(|other| other.name == "BehaviorTree" && is_referenced(other, id))
            })
        });
        definitions.sort_by_key(|(tree, _)| tree.value("ID") != main_id);
        let mut outline = Outline::default();
        let mut tops =
            definitions.iter().flat_map(|&(tree, file)| tree.children.iter().map(move |child| (child, file)));
        if tops.try_for_each(|top| outline.add_node(top, None, 0, &trees)).is_none() {
            return Outline::default();
        }
        let names =
            build_unique_names(&outline.nodes.iter().map(|node| node.label.as_str()).collect::<Vec<_>>());
        outline.nodes.iter_mut().zip(names).for_each(|(node, name)| node.name = name);
        outline
    }
}
