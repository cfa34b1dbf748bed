//! A behavior tree, drawn as an outline so that a wide one still fits a page.

use super::STYLE;
use super::canvas::{Canvas, escape, shorten};

/// The width of a character of the fixed-width font, the height of a line, and the indent, in pixels.
const CHARACTER: f64 = 7.3;
const LINE: f64 = 17.0;
const INDENT: f64 = 22.0;
/// Characters in a line of a node.
const COLUMNS: usize = 64;
/// In a tree with more nodes than this, branches that did not change are folded.
const UNFOLDED: usize = 60;

const TREE_STYLE: &str = ".plot .node{fill:none;stroke:#8b949e}.plot .tuned{stroke:#0072b2;stroke-width:2}\
.plot text.code{font-family:monospace;white-space:pre}.plot .kind{fill:#1c2128;font-weight:bold}\
.plot .old{text-decoration:line-through}.plot .new{fill:#0072b2;font-weight:bold}\
.plot .flag{fill:#b84a00;font-weight:bold}.plot .flagged{stroke:#d55e00;stroke-width:2}";

/// One attribute of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// Its name.
    pub name: String,
    /// Its value before.
    pub old: String,
    /// Its value after.
    pub new: String,
}

/// A node with all below it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Its type, such as `Sequence`.
    pub kind: String,
    /// Its own name; may be empty.
    pub name: String,
    /// Its other attributes.
    pub ports: Vec<Port>,
    /// Highlighted lines below them, such as how many trials failed in it.
    pub notes: Vec<String>,
    /// In the order of ticking.
    pub children: Vec<Node>,
}

/// Pieces of text, each with its CSS class.
type Line = Vec<(&'static str, String)>;

fn columns(line: &Line) -> usize {
    line.iter().map(|(_, text)| text.chars().count()).sum()
}

impl Port {
    /// The value with each changed word as `old → new`, wrapped. One that did not change gets a single line.
    fn lines(&self) -> Vec<Line> {
        let cut = |text: &str| shorten(text, COLUMNS as f64 * super::canvas::CHARACTER);
        if self.old == self.new {
            let words: Vec<_> = self.old.split_whitespace().collect();
            return vec![vec![("", cut(&format!("{}: {}", self.name, words.join(" "))))]];
        }
        let [mut old, mut new] = [&self.old, &self.new].map(|text| {
            text.split_whitespace().flat_map(|word| word.split_inclusive(';')).collect::<Vec<_>>()
        });
        if old.len() != new.len() {
            (old, new) = (vec![self.old.as_str()], vec![self.new.as_str()]);
        }
        let (mut lines, mut line) = (Vec::new(), vec![("", cut(&format!("{}:", self.name)))]);
        for (old, new) in old.into_iter().zip(new) {
            let mut word = vec![("", " ".to_string())];
            if old != new {
                word.extend([("old", cut(old.trim_end_matches(';'))), ("", " → ".into())]);
            }
            word.push((if old == new { "" } else { "new" }, cut(new)));
            if columns(&line) + columns(&word) > COLUMNS {
                lines.push(std::mem::take(&mut line));
            }
            line.extend(word);
        }
        lines.push(line);
        lines
    }
}

impl Node {
    /// The tree as an SVG file with its own styles.
    pub fn svg(&self, title: &str) -> String {
        let mut drawing = Drawing { fold: self.size() > UNFOLDED, bottom: 2.0, ..Drawing::default() };
        drawing.add(self, 2.0);
        let (width, height) = ((drawing.right + 2.0).ceil(), drawing.bottom);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="plot tree" role="img" width="{width}" height="{height}" viewBox="0 0 {width} {height}"><title>{}</title><style>{STYLE}{TREE_STYLE}</style><rect class="back" width="100%" height="100%"/>{}</svg>"#,
            escape(title),
            drawing.canvas.0
        )
    }

    fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    fn is_tuned(&self) -> bool {
        self.ports.iter().any(|port| port.old != port.new)
    }

    fn holds_a_change(&self) -> bool {
        self.is_tuned() || !self.notes.is_empty() || self.children.iter().any(Self::holds_a_change)
    }
}

#[derive(Default)]
struct Drawing {
    canvas: Canvas,
    fold: bool,
    right: f64,
    bottom: f64,
}

impl Drawing {
    fn add(&mut self, node: &Node, left: f64) {
        let folded = self.fold && !node.children.is_empty() && !node.holds_a_change();
        let mut heading = vec![("kind", shorten(&node.kind, 300.0))];
        heading.extend((!node.name.is_empty()).then(|| ("", format!(" {}", shorten(&node.name, 300.0)))));
        heading.extend(folded.then(|| ("", format!(" (+{} unchanged)", node.size() - 1))));
        let notes = node.notes.iter().map(|note| vec![("flag", shorten(note, 450.0))]);
        let lines: Vec<Line> =
            [heading].into_iter().chain(node.ports.iter().flat_map(Port::lines)).chain(notes).collect();
        let class = match () {
            () if node.is_tuned() => "node tuned",
            () if !node.notes.is_empty() => "node flagged",
            () => "node",
        };
        self.add_box(class, &lines, left);
        let (trunk, mut from) = (left + INDENT / 2.0, self.bottom - 6.0);
        for child in node.children.iter().filter(|_| !folded) {
            let to = self.bottom + 13.0;
            self.canvas.path("node", "", &format!("M{trunk} {from}V{to}h{}", INDENT / 2.0));
            self.add(child, left + INDENT);
            from = to;
        }
    }

    fn add_box(&mut self, class: &str, lines: &[Line], left: f64) {
        let width = (lines.iter().map(columns).max().unwrap_or(0) as f64 * CHARACTER + 16.0).ceil();
        let (top, height) = (self.bottom, lines.len() as f64 * LINE + 9.0);
        let svg = &mut self.canvas.0;
        *svg += &format!(
            r#"<rect class="{class}" x="{left}" y="{top}" width="{width}" height="{height}" rx="5"/>"#
        );
        for (row, line) in lines.iter().enumerate() {
            let pieces: String = line
                .iter()
                .map(|(class, text)| format!(r#"<tspan class="{class}">{}</tspan>"#, escape(text)))
                .collect();
            let (x, y) = (left + 8.0, top + (row + 1) as f64 * LINE);
            *svg += &format!(r#"<text class="code" xml:space="preserve" x="{x}" y="{y}">{pieces}</text>"#);
        }
        (self.right, self.bottom) = (self.right.max(left + width), top + height + 6.0);
    }
}
