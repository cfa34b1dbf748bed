//! The commands in the README and the docs work as shown.
//!
//! Each page runs from top to bottom in a fresh folder that holds `examples/`. A block whose first line is a
//! comment that holds only a file's name is saved as that file. Of a shell block, the lines that call `retrim`
//! or `cd` are run. A line that would not end by itself, or a block after `<!-- not run -->`, only has its
//! arguments checked. Each `cd examples/NAME` starts from the top.

use std::path::Path;

use crate::support::{Lab, copy_of_demo, repository};

const NOT_RUN: &str = "<!-- not run -->";
const SLOW: [&str; 2] = ["retrim serve", "retrim reproduce"];

/// A shell line for each file and each command on a page.
fn script(page: &str) -> Vec<String> {
    let pieces: Vec<&str> = page.split("\n```").collect();
    let mut script = Vec::new();
    for pair in pieces.as_chunks::<2>().0 {
        let (language, block) = pair[1].split_once('\n').unwrap_or_default();
        let skipped = pair[0].trim_end().ends_with(NOT_RUN);
        let comment = block.lines().next().and_then(|line| line.strip_prefix("# "));
        if let Some(name) =
            comment.filter(|name| Path::new(name).extension().is_some() && !name.contains(' '))
        {
            script.push(format!("cat > '{name}' <<'END OF FILE'\n{block}\nEND OF FILE"));
        } else if ["sh", "bash", "shell", "console"].contains(&language) {
            script.extend(block.replace("\\\n", " ").lines().filter_map(|line| command(line, skipped)));
        }
    }
    script
}

fn command(line: &str, skipped: bool) -> Option<String> {
    let line = line.trim_start_matches("$ ").replace("cargo run --release -- ", "retrim ");
    let line = line.split(" #").next()?.trim();
    match line.split(' ').next()? {
        "retrim" if skipped || SLOW.iter().any(|slow| line.starts_with(slow)) => {
            Some(format!("{} --help", line.split(['>', '|']).next()?))
        }
        "retrim" if line == "retrim demo" => Some(copy_of_demo()),
        "cd" if !skipped && line.starts_with("cd examples/") => Some(format!("cd \"$root\"; {line}")),
        "retrim" | "cd" if !skipped => Some(line.into()),
        _ => None,
    }
}

#[test]
fn every_documented_command_runs() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([repository().join("README.md")]).filter(|path| path.is_file());
    let scripts: Vec<_> =
        pages.map(|path| (script(&std::fs::read_to_string(&path).unwrap()), path)).collect();
    assert!(scripts.iter().map(|(script, _)| script.len()).sum::<usize>() > 20);
    std::thread::scope(|scope| {
        for (script, path) in scripts.iter().filter(|(script, _)| !script.is_empty()) {
            scope.spawn(move || {
                let copy = format!("cp -R '{}' .", repository().join("examples").display());
                let ran = Lab::empty().shell(&format!("{copy}\nroot=$PWD\nset -x\n{}", script.join("\n")));
                assert_eq!(ran.code, Some(0), "{}:\n{}", path.display(), ran.err);
            });
        }
    });
}

/// The anchor of each heading, as GitHub derives it.
fn list_anchors(page: &str) -> Vec<String> {
    let headings = page.split("\n```").step_by(2).flat_map(str::lines).filter(|line| line.starts_with('#'));
    let derive_anchor = |heading: &str| {
        let text = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        text.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    headings.map(derive_anchor).collect()
}

#[test]
fn every_link_resolves() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut link_count, mut broken) = (0, Vec::new());
    for path in docs.chain([repository().join("README.md")]).filter(|path| path.is_file()) {
        let page = std::fs::read_to_string(&path).unwrap();
        let prose = page.split("\n```").step_by(2);
        let links = prose.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = |page: String| list_anchors(&page).iter().any(|known| known == anchor);
            if !target.exists()
                || !(anchor.is_empty() || std::fs::read_to_string(&target).is_ok_and(has_anchor))
            {
                broken.push(format!("{}: {link}", path.display()));
            }
            link_count += 1;
        }
    }
    assert!(link_count > 50 && broken.is_empty(), "{broken:#?}");
}
