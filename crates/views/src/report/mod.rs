//! A study's report: the answer first, then the evidence.

mod answer;
mod behaviors;
mod files;
pub mod flights;
mod landscape;
mod loops;
pub(crate) mod marks;
mod measurements;
mod progress;
mod signals;
mod trade_off;

use std::path::Path;

use maud::{Html, html};
use retrim_report::Plot;
use retrim_study::{Best, Error, Result, Study};

use crate::TrialTable;
use crate::output::{Outputs, is_unchanged_markup};
use crate::standing::name_of;
pub use flights::FRESH_FLIGHTS;

/// Parameters beyond this many get no plots of their own.
const MOST_PLOTTED: usize = 30;
/// Plots of one kind beyond this many are folded away.
const UNFOLDED: usize = 9;
/// The most characters in a printed row of the trials, beyond which the table is printed in parts.
const PRINTED_WIDTH: usize = 95;

/// One offline page about a study.
pub struct Report {
    /// The whole page.
    pub html: String,
    /// The SVG of each of its pictures, with a name for its file.
    pub plots: Vec<(String, String)>,
    /// For a built-in world, the success rates of the start and the recommendation in fresh flights.
    pub true_success: Option<[f64; 2]>,
}

impl Report {
    /// The report on a study as it stands.
    pub fn of(study: &mut Study) -> Result<Self> {
        study.refresh()?;
        let best = study.best(false);
        let ranked = ranked_parameters(study, &best);
        let plotted = &ranked[..ranked.len().min(MOST_PLOTTED)];
        let flights = flights::Comparison::of(study, &best)?;
        let true_success = flights.as_ref().map(|flights| flights.success);
        let mut gallery = Gallery::default();
        let sections = [
            ("Flight paths", flights.map(|flights| flights.section(&mut gallery))),
            ("Before and after", signals::render_section(study, &best, &mut gallery)),
            ("The loop model", loops::render_section(study, &best, &mut gallery)),
            ("The trade-off", trade_off::render_section(study, &best, &mut gallery)),
            ("Progress", progress::by_trial(study, &best, &mut gallery)),
            ("Measurements", measurements::by_trial(study, &mut gallery)),
            ("What moves each measurement", measurements::by_parameter(study, &best, &mut gallery)?),
            ("Each parameter's path", progress::by_parameter(study, &best, plotted, &mut gallery)),
            ("The modelled landscape", landscape::section(study, &best, plotted, &mut gallery)?),
            ("What mattered", landscape::importance(study, &best, &ranked, &mut gallery)),
        ];
        let [tree, diff] = files::sections(study, &best, &mut gallery);
        let rest = [("The tree", tree), ("The files", diff), ("Every trial", trials(study))];
        let sections = sections.into_iter().chain(rest).filter_map(|(title, body)| Some((title, body?)));
        let sections: Vec<_> = sections.collect();
        let name = name_of(study);
        let body = html! {
            (answer::section(&name, study, &best, true_success))
            nav { @for (title, _) in &sections { a href={ "#" (slug(title)) } { (title) } } }
            @for (title, body) in &sections { section id=(slug(title)) { h2 { (title) } (body) } }
            @if !study.path().is_some_and(retrim_files::is_private) {
                details { summary { "The study file" } pre { (study.definition().text) } }
            }
            p.note {
                "Retrim " (env!("CARGO_PKG_VERSION")) ", method " (study.definition().method.name())
                ", seed " (study.seed()) ", study " (study.history().id()) "."
            }
        };
        let html = retrim_report::styled_page(&format!("{name}: report"), include_str!("report.css"), body);
        Ok(Self { html, plots: gallery.0, true_success })
    }

    /// Writes the page to `path`, and with `plot_directory` each picture as an SVG file there. Unchanged pictures that
    /// an earlier report left in that directory are deleted.
    pub fn write(&mut self, path: &Path, plot_directory: Option<&Path>) -> Result<()> {
        let mut outputs = Outputs::default();
        let html = outputs.add_markup(path, &self.html);
        let mut stale_plots = Vec::new();
        if let Some(directory) = plot_directory {
            std::fs::create_dir_all(directory).map_err(Error::writing(directory))?;
            self.plots.iter().for_each(|(name, svg)| drop(outputs.add_markup(&directory.join(name), svg)));
            for entry in directory.read_dir().map_err(Error::reading(directory))?.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_numbered =
                    name.split_once('-').is_some_and(|(number, _)| number.parse::<u16>().is_ok());
                let is_stale =
                    name.ends_with(".svg") && self.plots.iter().all(|(current, _)| *current != name);
                stale_plots.extend(
                    Some(entry.path()).filter(|path| is_numbered && is_stale && is_unchanged_markup(path)),
                );
            }
        }
        outputs.write()?;
        self.html = html;
        stale_plots.iter().try_for_each(|path| std::fs::remove_file(path).map_err(Error::writing(path)))
    }
}

fn trials(study: &Study) -> Option<Html> {
    study.trials().first()?;
    let table = TrialTable::shown(study, usize::MAX);
    let (mut parts, mut width) = (Vec::<std::ops::Range<usize>>::new(), 0);
    for (at, (_, heading)) in table.columns.iter().enumerate().skip(2) {
        let longest = table
            .rows
            .iter()
            .map(|(_, cells)| cells[at].len())
            .fold(heading.len().min(14), usize::max)
            .min(40)
            + 3;
        width += longest;
        match parts.last_mut().filter(|_| width <= PRINTED_WIDTH) {
            Some(last) => last.end = at + 1,
            None => {
                width = longest;
                parts.push(at..at + 1);
            }
        }
    }
    Some(html! {
        div.trials.unprinted[parts.len() > 1] tabindex="0" { (Html::from_already_escaped(table.html())) }
        @if parts.len() > 1 { div.printed.parts { @for part in parts { (table.part(part)) } } }
    })
}

/// The places of the parameters that may move, the most important first.
fn ranked_parameters(study: &Study, best: &Best) -> Vec<usize> {
    let parameters = &study.definition().space.parameters;
    let importance = |index: usize| best.importance.get(&parameters[index].name).copied().unwrap_or(0.0);
    let mut free: Vec<usize> = (0..parameters.len()).filter(|&index| !parameters[index].is_fixed()).collect();
    // Until a change matters, all importances are equal, and the suspects come first.
    let get_suspect_rank = |index: usize| {
        best.suspects.iter().take_while(|suspect| suspect.parameter != parameters[index].name).count()
    };
    free.sort_by_key(|&index| get_suspect_rank(index));
    free.sort_by(|&a, &b| importance(b).total_cmp(&importance(a)));
    free
}

fn slug(title: &str) -> String {
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase().chars().take(60).collect()
}

/// The pictures so far, by file name. Each carries its styles, so that it also stands alone.
#[derive(Default)]
struct Gallery(Vec<(String, String)>);

impl Gallery {
    fn add_svg(&mut self, name: &str, svg: String) -> Html {
        self.0.push((format!("{:02}-{}.svg", self.0.len() + 1, slug(name)), svg.clone()));
        Html::from_already_escaped(svg)
    }

    fn add(&mut self, plot: &Plot) -> Html {
        self.add_svg(&plot.title, plot.svg())
    }

    fn grid(&mut self, plots: impl IntoIterator<Item = Plot>) -> Html {
        let drawn: Vec<_> = plots.into_iter().map(|plot| self.add(&plot)).collect();
        let (open, folded) = drawn.split_at(drawn.len().min(UNFOLDED));
        let grid = |plots: &[Html]| html! { div.grid { @for plot in plots { (plot) } } };
        html! {
            (grid(open))
            @if !folded.is_empty() {
                details { summary { (folded.len()) " more, which matter less" } (grid(folded)) }
                p.note.printed { (folded.len()) " more plots are folded away; unfold them before printing to have them here." }
            }
        }
    }

    /// A plot across the page. A phone gets a narrow one, since the wide one would shrink past reading.
    fn wide(&mut self, plot: Plot, height: u32) -> Html {
        let narrow = plot.clone().size(340, height);
        html! { div.wide { (self.add(&plot.size(1020, height))) } div.narrow { (Html::from_already_escaped(narrow.svg())) } }
    }
}
