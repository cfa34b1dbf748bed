//! A reproduction as a document: claims, tables and figures, saved as one page with its data.

use std::path::{Path, PathBuf};

use retrim_report::{Html, Mark, Plot, Table, html, styled_page};
use serde::Serialize;

use crate::{Error, Options};

/// A table of more columns than this is too wide for a phone.
const NARROW: usize = 4;

/// What a claim's test found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The paper's claim passed its test.
    Reproduced,
    /// It did not.
    NotReproduced,
    /// Our reconstruction was fitted to it, so that agreement is no evidence.
    Fitted,
    /// A statement of our own passed its test.
    Holds,
    /// It did not.
    DoesNotHold,
    /// The run gave no case to test it on.
    Untested,
}

impl Verdict {
    /// The verdict in words.
    pub fn words(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::NotReproduced => "not reproduced",
            Self::Fitted => "fitted, not tested",
            Self::Holds => "ours: holds",
            Self::DoesNotHold => "ours: does not hold",
            Self::Untested => "not tested",
        }
    }

    fn tag(self) -> Html {
        let (class, sign) = match self {
            Self::Reproduced | Self::Holds => ("tag good", "✓ "),
            Self::NotReproduced | Self::DoesNotHold => ("tag bad", "✗ "),
            Self::Fitted | Self::Untested => ("tag", ""),
        };
        html! { span class=(class) { (sign) (self.words()) } }
    }
}

/// A statement, the test that decides it, and the result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Claim {
    /// What is claimed.
    pub statement: String,
    /// What had to be measured for it to hold.
    pub test: String,
    /// What was measured.
    pub measured: String,
    /// The result.
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
enum Block {
    Text(String),
    /// With the name of its CSV file.
    Table(String, Table),
    /// Plots side by side, with the name of their CSV file and a caption.
    Figure(String, String, Vec<Plot>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Section {
    blocks: Vec<Block>,
    claims: Vec<Claim>,
}

impl Section {
    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub fn table(&mut self, file: &str, table: Table) {
        self.blocks.push(Block::Table(file.to_owned(), table));
    }

    pub fn figure(&mut self, file: &str, caption: &str, plots: impl IntoIterator<Item = Plot>) {
        self.blocks.push(Block::Figure(file.to_owned(), caption.to_owned(), plots.into_iter().collect()));
    }

    /// Records a claim of the paper.
    pub fn claim(&mut self, statement: &str, test: &str, measured: String, passed: bool) {
        self.record(
            statement,
            test,
            measured,
            if passed { Verdict::Reproduced } else { Verdict::NotReproduced },
        );
    }

    /// Records a statement of our own.
    pub fn finding(&mut self, statement: &str, test: &str, measured: String, passed: bool) {
        self.record(statement, test, measured, if passed { Verdict::Holds } else { Verdict::DoesNotHold });
    }

    /// Records a claim of the paper that our constants were chosen to match.
    pub fn fitted(&mut self, statement: &str, what_was_fitted: &str, measured: String) {
        self.record(
            statement,
            &format!("There is no test, since {what_was_fitted}."),
            measured,
            Verdict::Fitted,
        );
    }

    /// Records a statement for which the run gave no case, with the `cause`.
    pub fn record_untested(&mut self, statement: &str, test: &str, cause: &str) {
        self.record(statement, test, cause.to_owned(), Verdict::Untested);
    }

    fn record(&mut self, statement: &str, test: &str, measured: String, verdict: Verdict) {
        self.claims.push(Claim { statement: statement.to_owned(), test: test.to_owned(), measured, verdict });
    }
}

/// Where a report goes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Destination {
    /// The page.
    pub page: PathBuf,
    /// The folder of CSV files, beside it.
    pub data: PathBuf,
}

impl Destination {
    /// Makes the folders for `out`: a folder to hold `index.html`, or the page's own name.
    pub fn create(out: &Path) -> Result<Self, Error> {
        let is_page = out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("html"));
        let page = if is_page { out.to_owned() } else { out.join("index.html") };
        let data = page.with_file_name("data");
        std::fs::create_dir_all(&data).map_err(|source| Error::Folder { path: data.clone(), source })?;
        Ok(Self { page, data })
    }
}

/// A paper's experiments, run again.
#[derive(Clone, Debug, PartialEq)]
pub struct Reproduction {
    title: String,
    introduction: String,
    quick: bool,
    seed: u64,
    only: Option<String>,
    /// With their titles.
    sections: Vec<(&'static str, Section)>,
}

impl Reproduction {
    pub(crate) fn new(
        title: &str,
        introduction: &str,
        options: Options,
        sections: Vec<(&'static str, Section)>,
    ) -> Self {
        let (title, introduction) = (title.to_owned(), introduction.to_owned());
        Self {
            title,
            introduction,
            quick: options.quick,
            seed: options.seed,
            only: options.only.map(str::to_owned),
            sections,
        }
    }

    /// Every claim, in the order of the report.
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.sections.iter().flat_map(|(_, section)| &section.claims)
    }

    /// The path and the content of each CSV file that the page links to.
    pub fn render_csv_files(&self, destination: &Destination) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
        let render = |(name, table)| {
            let path = destination.data.join(format!("{name}.csv"));
            let content = render_csv(&table).map_err(|source| Error::Write { path: path.clone(), source })?;
            Ok((path, content))
        };
        self.data().into_iter().map(render).collect()
    }

    fn data(&self) -> Vec<(&str, Table)> {
        let mut claims = Table::new("", ["claim", "verdict", "test", "measured"]);
        for claim in self.claims() {
            claims.row([&claim.statement, claim.verdict.words(), &claim.test, &claim.measured]);
        }
        let blocks =
            self.sections.iter().flat_map(|(_, section)| &section.blocks).filter_map(|block| match block {
                Block::Text(_) => None,
                Block::Table(name, table) => Some((name.as_str(), table.clone())),
                Block::Figure(name, _, plots) => Some((name.as_str(), plotted_values(plots))),
            });
        blocks.chain([("claims", claims)]).collect()
    }

    /// The whole page.
    pub fn html(&self) -> String {
        let count = |verdict| self.claims().filter(|claim| claim.verdict == verdict).count();
        let link = |name: &str| html! { a href={ "data/" (name) ".csv" } { (name) ".csv" } };
        let body = html! {
            h1 { (self.title) }
            @if self.quick { p.bad { strong { "This is a quick run. Its counts are too small for the verdicts to mean much." } } }
            @if let Some(text) = &self.only { p { strong { "This page has only the sections whose title holds “" (text) "”." } } }
            p { (self.introduction) }
            p {
                strong {
                    "Of the paper's claims on this page, we reproduce " (count(Verdict::Reproduced)) ", fail to reproduce "
                    (count(Verdict::NotReproduced)) " and fitted our constants to " (count(Verdict::Fitted)) "."
                }
                " Each verdict is computed by the test printed in its section. A range in brackets is a 95% bootstrap \
                 interval over runs, with no correction for the number of tests. “Clearly” means that the whole interval \
                 of a difference lies above 0. The seed is " (self.seed) "."
            }
            div.table { table {
                @for (index, (title, section)) in self.sections.iter().enumerate() {
                    tr { th colspan="2" { a href={ "#section-" (index) } { (title) } } }
                    @for claim in &section.claims { tr { td { (claim.statement) } td { (claim.verdict.tag()) } } }
                }
            } }
            p.note { (link("claims")) }
            @for (index, (title, section)) in self.sections.iter().enumerate() {
                h2 id={ "section-" (index) } { (title) }
                @for block in &section.blocks {
                    @match block {
                        Block::Text(text) => p { (text) }
                        Block::Table(name, table) => { (fitted_to_phones(name, table)) p.note { (link(name)) } }
                        Block::Figure(name, caption, plots) => {
                            div.grid { @for plot in plots { (plot) } }
                            p.note { (caption) " " (link(name)) }
                        }
                    }
                }
                @if !section.claims.is_empty() { (claim_table(&section.claims)) }
            }
        };
        styled_page(&self.title, include_str!("reproduction.css"), body)
    }
}

/// A wide table, with the styles that label its cells once a phone shows its rows as cards.
fn fitted_to_phones(name: &str, table: &Table) -> Html {
    if table.columns.len() <= NARROW {
        return html! { (table) };
    }
    let label =
        |(number, heading)| format!("#table-{name} td:nth-child({number}) {{ --heading: {heading:?} }}");
    let labels: String = (1..).zip(&table.columns).map(label).collect();
    html! { style { (Html::from_already_escaped(labels)) } div.cards id={ "table-" (name) } { (table) } }
}

fn claim_table(claims: &[Claim]) -> Html {
    html! {
        div.table.cards.claims { table {
            thead { tr { th { "Claim" } th { "Test" } th { "Measured" } th { "Verdict" } } }
            @for claim in claims {
                tr {
                    td { strong { (claim.statement) } }
                    td { (claim.test) }
                    td { (claim.measured) }
                    td { (claim.verdict.tag()) }
                }
            }
        } }
    }
}

fn render_csv(table: &Table) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [&table.columns].into_iter().chain(&table.rows) {
        writer.write_record(row)?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// One row for each plotted point. `value` is a heat map's value or a path's number.
fn plotted_values(plots: &[Plot]) -> Table {
    const NONE: f64 = f64::NAN;
    let mut table = Table::new("", ["plot", "series", "x", "y", "low", "high", "value"]);
    for (plot, series) in plots.iter().flat_map(|plot| plot.series.iter().map(move |series| (plot, series))) {
        let rows: Vec<[f64; 5]> = match &series.mark {
            Mark::Line(points) | Mark::Points(points) | Mark::Bars(points) => {
                points.iter().map(|&(x, y)| [x, y, NONE, NONE, NONE]).collect()
            }
            Mark::Band(spans) | Mark::Intervals(spans) => {
                spans.iter().map(|&(x, low, high)| [x, NONE, low, high, NONE]).collect()
            }
            Mark::Paths(paths) => (paths.iter().zip(1..))
                .flat_map(|(path, number)| {
                    path.iter().map(move |&(x, y)| [x, y, NONE, NONE, f64::from(number)])
                })
                .collect(),
            Mark::Heat { xs, ys, values, .. } => {
                (ys.iter().flat_map(|&y| xs.iter().map(move |&x| (x, y))).zip(values))
                    .map(|((x, y), &value)| [x, y, NONE, NONE, value])
                    .collect()
            }
            Mark::Boxes(_) => Vec::new(),
        };
        for row in rows {
            let cells =
                row.map(|value| if value.is_nan() { String::new() } else { (value as f32).to_string() });
            table.row([plot.title.clone(), series.name.clone()].into_iter().chain(cells));
        }
    }
    table
}
