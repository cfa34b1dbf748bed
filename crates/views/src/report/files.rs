//! The tuned files before and after: trees as drawings, and all of them as a diff.

use std::path::PathBuf;

use maud::{Html, html};
use retrim_files::{Document, Format, Value};
use retrim_report::{Node, Port, Table};
use retrim_robots::WorldRunner;
use retrim_robots::worlds::WINDOW_TREE;
use retrim_study::{Best, Parameters, Result, Study};
use retrim_tree::xml::{self, Element};

use super::Gallery;
use super::behaviors::NodeNotes;

struct Change {
    file: PathBuf,
    old: String,
    new: String,
}

/// The drawings and the diff. A file that can no longer be tuned is named, and costs no other section.
pub(super) fn sections(study: &Study, best: &Best, gallery: &mut Gallery) -> [Option<Html>; 2] {
    if study.validator().check_files().is_err() {
        return [
            None,
            Some(
                html! { p.callout { "No difference is shown, since the files are not those that the trials ran with." } },
            ),
        ];
    }
    let changes = match changes(study, best) {
        Ok(changes) => changes,
        Err(error) => return [None, Some(html! { pre { (error) } })],
    };
    let (mut drawings, notes) = (Vec::new(), NodeNotes::new(study, best));
    for change in changes.iter().filter(|change| Format::of(&change.file) == Some(Format::Tree)) {
        let (Ok(old), Ok(new)) = (xml::parse(&change.old), xml::parse(&change.new)) else { continue };
        for (old, new) in old.children.iter().zip(&new.children).filter(|(old, _)| old.name == "BehaviorTree")
        {
            let title = format!("{} in {}", old.value("ID").unwrap_or("The tree"), change.file.display());
            let root = node(old, new, &|element| notes.list_notes(&change.file, element));
            drawings
                .push(html! { h3 { (title) } div.scroll { (gallery.add_svg(&title, root.svg(&title))) } });
        }
    }
    let private = private_changes(study, best);
    let diff: String =
        changes.iter().map(|change| retrim_files::diff(&change.file, &change.old, &change.new)).collect();
    [
        (!drawings.is_empty()).then(|| html! { @for drawing in drawings { (drawing) } }),
        (!diff.is_empty() || !private.rows.is_empty()).then(|| {
            html! {
                @if !diff.is_empty() { (retrim_report::diff(&diff)) }
                @if !private.rows.is_empty() { (private) }
            }
        }),
    ]
}

/// A report gets passed around, so of a file that not everyone may read it shows only the tuned values.
fn is_private(study: &Study, file: &std::path::Path) -> bool {
    retrim_files::is_private(&study.definition().folder.join(file))
}

fn private_changes(study: &Study, best: &Best) -> Table {
    let mut table =
        Table::new("In files that not everyone may read", ["File", "Place", "Start", "Recommended"]);
    for tie in study.definition().files.ties.iter().filter(|tie| is_private(study, &tie.file)) {
        let changed = best.changed.iter().find(|change| change.name == tie.parameter);
        if let Some(written) = changed.and_then(|change| tie.written(&change.to)) {
            table.row([
                tie.file.display().to_string(),
                tie.at.clone(),
                tie.start.to_string(),
                written.to_string(),
            ]);
        }
    }
    table
}

fn changes(study: &Study, best: &Best) -> Result<Vec<Change>> {
    let files = &study.definition().files;
    if files.is_empty() {
        return Ok(flown_tree(study, best).into_iter().collect());
    }
    let texts = files.at_start()?.into_iter().zip(files.texts_for(&best.parameters)?);
    let tuned = texts.filter(|(old, _)| {
        files.ties.iter().any(|tie| tie.file == old.file) && !is_private(study, &old.file)
    });
    Ok(tuned.map(|(old, new)| Change { file: old.file, old: old.text, new: new.text }).collect())
}

/// The tree of a built-in world, whose parameters are named after its nodes.
fn flown_tree(study: &Study, best: &Best) -> Option<Change> {
    let runner = WorldRunner::robot(study.definition()).ok()??;
    // The names of the other controllers have a third part.
    (runner.name.split('/').count() == 2).then_some(())?;
    let file = PathBuf::from(if runner.tree.is_some() { "tree.xml" } else { "window.xml" });
    let document = Document::parse(&file, runner.tree.clone().unwrap_or_else(|| WINDOW_TREE.into())).ok()?;
    let with = |setting: &Parameters| {
        let edits = document.places().iter().filter_map(|place| {
            let (_, value) = setting.iter().find(|(name, _)| place.at.contains(&format!("[name={name}]")))?;
            Some((place, Value::Real(value.number()?)))
        });
        document.with_values(&edits.collect::<Vec<_>>()).ok()
    };
    Some(Change { old: with(&study.definition().start())?, new: with(&best.parameters)?, file })
}

/// Tuning changes values alone, so the two elements have one shape.
fn node(old: &Element, new: &Element, list_notes: &dyn Fn(&Element) -> Vec<String>) -> Node {
    let ports =
        old.attributes.iter().zip(&new.attributes).filter(|(old, _)| !["name", "ID"].contains(&&*old.name));
    Node {
        kind: old.name.clone(),
        name: ["ID", "name"].iter().filter_map(|key| old.value(key)).collect::<Vec<_>>().join(" "),
        ports: ports
            .map(|(old, new)| Port { name: old.name.clone(), old: old.value.clone(), new: new.value.clone() })
            .collect(),
        notes: list_notes(old),
        children: old
            .children
            .iter()
            .zip(&new.children)
            .map(|(old, new)| node(old, new, list_notes))
            .collect(),
    }
}
