//! One file: its text, its tunable values and their replacement.

use std::ops::Range;
use std::path::Path;

use elsa::sync::FrozenMap;
use retrim_text::score_name_similarity;

use crate::disk::too_large;
use crate::findings::Findings;
use crate::lines::{autopilot, ini};
use crate::{
    Error, Format, MAX_ADDRESS, MAX_BYTES, Typing, Value, Warning, covers, data, marker, markup, source, tree,
};

/// How many addresses an error suggests.
const CANDIDATES: usize = 5;

/// What to do about a file that cannot be scanned.
const WAY_ROUND: &str = r"To tune a number in it all the same, mark it with a regular expression that has one group, as in `at = 'regex:gain = (\S+)'`. Or give the parameter a `start`, and pass it to your command as `{name}`.";

/// A tunable value and where it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Its address, which no other value in the file has.
    pub at: String,
    /// What the file holds.
    pub value: Value,
    /// From 1.
    pub line: usize,
    /// Its bytes in the file.
    pub span: Range<usize>,
    /// What decides its type.
    pub typing: Typing,
}

impl Place {
    /// What the user must do for a whole number here to be tuned as a real.
    pub fn how_to_make_real(&self) -> String {
        let pointed = format!("write {}.0 in that file", self.value);
        match self.typing {
            Typing::Open | Typing::Float => {
                format!("if the robot takes a real there, add `type = \"real\"`, or {pointed}")
            }
            Typing::List => {
                "if the robot takes reals there, write every item of the list with a point".into()
            }
            Typing::Spelled if self.at.ends_with(']') => {
                "its spelling is its type, so if the robot takes reals there, write every item with a point"
                    .into()
            }
            Typing::Spelled => {
                format!("its spelling is its type, so if the robot takes a real there, {pointed}")
            }
            Typing::Whole { .. } | Typing::Int { .. } => {
                "it is declared as a whole number, so declare it as a real if the robot allows that".into()
            }
        }
    }
}

/// A file that has been scanned.
#[derive(Debug)]
pub struct Document {
    text: String,
    format: Format,
    pub(crate) found: Findings,
    /// The places of each regular expression that has been asked for.
    marked: FrozenMap<String, Vec<Place>>,
}

impl Document {
    /// Scans a text. The name appears in messages, and gives the format unless only the text can.
    pub fn parse(name: impl AsRef<Path>, text: String) -> Result<Self, Error> {
        match Self::read(name.as_ref(), text)? {
            (_, Some(Error::Malformed { file, line, cause })) => {
                Err(Error::Malformed { file, line, cause: format!("{cause}\n{WAY_ROUND}") })
            }
            (document, _) => Ok(document),
        }
    }

    /// The same for `regex:` addresses, which need no parser: a text that its format refuses is plain text.
    pub fn parse_leniently(name: impl AsRef<Path>, text: String) -> Result<Self, Error> {
        Self::read(name.as_ref(), text).map(|(document, _)| document)
    }

    /// The document, and why it is plain text if its format's reader refused it.
    fn read(name: &Path, text: String) -> Result<(Self, Option<Error>), Error> {
        if text.len() > MAX_BYTES {
            return Err(too_large(name));
        }
        let mut format = Format::of(name).unwrap_or_else(|| Format::of_text(name, &text));
        let mut found = Findings::new(name, &text);
        let scanned = match format {
            Format::Tree | Format::Xml => markup::scan(&text, &mut found).map(|told| format = told),
            Format::Yaml => data::yaml::scan(&text, 0, "", &mut found),
            Format::Json => data::scan(&text, data::json::read, &mut found),
            Format::Toml => data::scan(&text, data::toml::read, &mut found),
            Format::Ini => ini::scan(&text, &mut found),
            Format::Autopilot => autopilot::scan(&text, &mut found),
            Format::Source(language) => source::scan(&text, language, &mut found),
            Format::Text => Ok(()),
        };
        if scanned.is_err() {
            (format, found) = (Format::Text, Findings::new(name, &text));
        }
        Ok((Self { text, format, found, marked: FrozenMap::new() }, scanned.err()))
    }

    /// Fails for a file of no known format, in which only a regular expression finds anything.
    pub fn check_format(&self) -> Result<(), Error> {
        let known = "XML, YAML, JSON, TOML, INI, an autopilot's parameters, C, C++, Java, Python or Lua";
        match self.format {
            Format::Text if self.text.trim().is_empty() => {
                Err(Error::refused(self.name(), "the file is empty"))
            }
            Format::Text => {
                Err(Error::refused(self.name(), format!("this is none of {known}.\n{WAY_ROUND}")))
            }
            _ => Ok(()),
        }
    }

    /// The name that it was given.
    pub fn name(&self) -> &Path {
        &self.found.file
    }

    /// What kind of file it is.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The whole text, byte order mark and all.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every value with an address, in the order of the file. See also [`crate::FileSet::find_unused_values`].
    pub fn places(&self) -> &[Place] {
        &self.found.places
    }

    /// The role of `place` in source code, if it is an operand of an arithmetic expression.
    pub fn get_operand(&self, place: &Place) -> Option<crate::Operand> {
        self.found.operands.get(&place.span.start).copied()
    }

    /// What was passed over, and why.
    pub fn warnings(&self) -> &[Warning] {
        &self.found.warnings
    }

    /// The numbers that the one group of a regular expression marks. It is an error if there are none.
    pub fn marked(&self, expression: &str) -> Result<&[Place], Error> {
        match self.marked.get(expression) {
            Some(places) => Ok(places),
            None => Ok(self
                .marked
                .insert(expression.into(), marker::places(expression, &self.text, &self.found)?)),
        }
    }

    /// The one value that an address names.
    pub fn find(&self, at: &str) -> Result<&Place, Error> {
        let among = match marker::expression(at) {
            Some(expression) => self.marked(expression)?,
            None => self.check_format().map(|()| self.places())?,
        };
        let mut matches: Vec<&Place> = match self.format {
            Format::Tree if marker::expression(at).is_none() => self.found.nodes.matching(at, among),
            _ => among.iter().filter(|place| place.at == at).collect(),
        };
        if matches.is_empty() {
            matches.extend(self.found.legacy_places.iter().find(|place| place.at == at));
        }
        if matches.is_empty() {
            // The address of a list, or of twins without their positions.
            let is_whole =
                |place: &&Place| place.at.strip_prefix(at).is_some_and(|rest| rest.starts_with('['));
            let parts: Vec<_> =
                among.iter().filter(|place| at.starts_with("regex:") || is_whole(place)).collect();
            matches = if parts.len() > 1 { parts } else { matches };
        }
        match matches[..] {
            [place] => Ok(place),
            [] => Err(self.withheld(at).unwrap_or_else(|| Error::NoMatch {
                file: self.name().into(),
                at: at.into(),
                nearest: nearest(among, at),
            })),
            _ => Err(Error::Ambiguous {
                file: self.name().into(),
                at: at.into(),
                matches: candidates(matches),
            }),
        }
    }

    /// The values that a pattern for several covers, in the sense of [`covers`].
    pub fn list_covered_values(&self, pattern: &str) -> Result<Vec<&Place>, Error> {
        let is_covered = |place: &&Place| covers(pattern, &place.at);
        if let Some(expression) = marker::expression(pattern) {
            return Ok(self.marked(expression)?.iter().filter(is_covered).collect());
        }
        // A stored study keeps its starts under the addresses that the pattern covered when it began.
        let pairs =
            self.found.legacy_places.iter().zip(self.places()).filter(|(legacy, _)| is_covered(legacy));
        let legacy: Vec<_> =
            pairs.map(|(legacy, place)| if legacy == place { place } else { legacy }).collect();
        Ok(if legacy.is_empty() { self.places().iter().filter(is_covered).collect() } else { legacy })
    }

    /// Why an address is not offered, if that is known.
    pub(crate) fn withheld(&self, at: &str) -> Option<Error> {
        let plain = if self.format == Format::Tree { tree::without_facts(at) } else { at.to_owned() };
        let inside = |outer: &str| {
            plain.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let withheld = self.found.withheld.iter().find(|withheld| inside(&withheld.at))?;
        Some(self.found.error(withheld.line, format!("`{at}` cannot be tuned: {}", withheld.reason)))
    }

    /// The text with new values at some of its places. A value that is already there keeps its spelling.
    pub fn with_values(&self, values: &[(&Place, Value)]) -> Result<String, Error> {
        Ok(splice(&self.text, self.spellings(values, false)?))
    }

    /// The same, but a real takes the place of a whole number wherever the [`Typing`] allows that.
    pub fn with_reals(&self, values: &[(&Place, Value)]) -> Result<String, Error> {
        Ok(splice(&self.text, self.spellings(values, true)?))
    }

    /// The text with some places' spans left empty, to compare all the rest.
    pub fn without(&self, spans: Vec<Range<usize>>) -> String {
        splice(&self.text, spans.into_iter().map(|span| (span, String::new())).collect())
    }

    pub(crate) fn spellings(
        &self,
        values: &[(&Place, Value)],
        widens: bool,
    ) -> Result<Vec<(Range<usize>, String)>, Error> {
        let mut pieces = Vec::with_capacity(values.len());
        for &(place, value) in values {
            if !self.holds(place) {
                return Err(Error::refused(self.name(), format!("`{}` was found in another file", place.at)));
            }
            pieces.push((place.span.clone(), self.spelling(place, value, widens)?));
        }
        pieces.sort_by_key(|(span, _)| span.start);
        pieces.dedup();
        match pieces.windows(2).find(|pair| pair[0].0.end > pair[1].0.start) {
            Some(pair) => Err(self.found.error(self.found.line(pair[0].0.start), "two values for one place")),
            None => Ok(pieces),
        }
    }

    fn holds(&self, place: &Place) -> bool {
        let is_among = |places: &[Place]| {
            let own = places.binary_search_by_key(&place.span.start, |own| own.span.start);
            own.is_ok_and(|index| places[index] == *place)
        };
        self.places().as_ptr_range().contains(&std::ptr::from_ref(place))
            || is_among(self.places())
            || is_among(&self.found.legacy_places)
            || marker::expression(&place.at)
                .and_then(|expression| self.marked.get(expression))
                .is_some_and(is_among)
    }

    /// The text that gives a place a value. With `widens`, a real stays one wherever the place can take it.
    fn spelling(&self, place: &Place, value: Value, widens: bool) -> Result<String, Error> {
        let (held, old) = (place.value, &self.text[place.span.clone()]);
        let wanted = match (held, value) {
            (Value::Integer(_), Value::Real(_)) if widens && place.typing.takes_reals() => value,
            _ => held,
        };
        let (low, high) = place.typing.bounds();
        let fitting =
            value.in_type_of(wanted).filter(|new| *new == held || (low..=high).contains(&new.number()));
        match (fitting, self.format) {
            (None, _) => {
                Err(Error::WrongType { file: self.name().into(), at: place.at.clone(), held, value })
            }
            (Some(value), _) if value == held => Ok(old.into()),
            (Some(value), Format::Source(_)) if marker::expression(&place.at).is_none() => {
                Ok(source::spelling(&self.text, place, value))
            }
            (Some(value), _) => Ok(value.spelled_like(old)),
        }
    }
}

/// The addresses most like a text, each with its line.
pub(crate) fn nearest<'a>(places: impl IntoIterator<Item = &'a Place>, text: &str) -> Vec<String> {
    let text: String = text.chars().take(MAX_ADDRESS).collect();
    let last_word = |at: &str| at.rsplit(['.', '@']).next().unwrap_or_default().to_owned();
    let likeness = |place: &Place| {
        score_name_similarity(&text, &place.at)
            + score_name_similarity(&last_word(&text), &last_word(&place.at))
    };
    let mut ranked: Vec<_> = places.into_iter().map(|place| (likeness(place), place)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    candidates(ranked.into_iter().map(|(_, place)| place))
}

fn candidates<'a>(places: impl IntoIterator<Item = &'a Place>) -> Vec<String> {
    places.into_iter().take(CANDIDATES).map(|place| format!("{}  (line {})", place.at, place.line)).collect()
}

/// Replaces spans that do not overlap.
pub(crate) fn splice(text: &str, mut pieces: Vec<(Range<usize>, String)>) -> String {
    pieces.sort_by_key(|(span, _)| span.start);
    let (mut spliced, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, new) in pieces {
        spliced += &text[copied..span.start.max(copied)];
        spliced += &new;
        copied = span.end.max(copied);
    }
    spliced + &text[copied..]
}
