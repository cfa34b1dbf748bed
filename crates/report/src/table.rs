//! Tables of text.

use maud::{Html, Output, ToHtml, html};

/// The most characters of a row's label that are never broken across lines.
const MAX_UNBROKEN_LENGTH: usize = 16;

/// A table whose cells are already formatted. Columns of numbers are aligned to the right.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// Shown above the table, unless empty.
    pub title: String,
    /// The column headings.
    pub columns: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table without rows.
    pub fn new(title: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { title: title.into(), columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    fn holds_numbers(&self, column: usize) -> bool {
        let is_number = |cell: &String| {
            cell.is_empty()
                || cell.trim_start_matches(['-', '−', '+']).starts_with(|c: char| c.is_ascii_digit())
        };
        // A long cell that starts with a digit is a sentence, and must be free to wrap.
        self.rows.iter().filter_map(|row| row.get(column)).all(|cell| is_number(cell) && cell.len() <= 32)
    }
}

/// Lets a long `label` wrap after its separators, and within a word only if that exceeds [`MAX_UNBROKEN_LENGTH`].
fn render_label(label: &str) -> Html {
    let is_long = |text: &str| text.chars().count() > MAX_UNBROKEN_LENGTH;
    html! {
        @if label.split(' ').any(is_long) {
            @for word in label.split_inclusive(['_', '.', '/', ' ']) {
                @if is_long(word) { span class="long-word" { (word) } } @else { (word) }
                wbr;
            }
        } @else { (label) }
    }
}

impl ToHtml for Table {
    fn append_html_to(&self, output: &mut Output) {
        let classes: Vec<_> =
            (0..self.columns.len()).map(|column| self.holds_numbers(column).then_some("number")).collect();
        output.push(html! {
            div.table { table {
                @if !self.title.is_empty() { caption { (self.title) } }
                thead { tr { @for (name, class) in self.columns.iter().zip(&classes) { th class=[class] { (name) } } } }
                tbody { @for row in &self.rows {
                    tr { @for (index, (cell, class)) in row.iter().zip(&classes).enumerate() {
                        td class=[class] { @if index == 0 && class.is_none() { (render_label(cell)) } @else { (cell) } }
                    } }
                } }
            } }
        });
    }
}
