//! `file`, `at` and `also_at`: the places in users' files that parameters stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use retrim_files::{Document, FileSet, Format, Place, Typing, covers, expression};

use super::bisect::read_good_value;
use super::entry::Entry;
use super::keys::{PARAMETER_KEYS, Type, scales};
use crate::Value;
use crate::error::Result;
use crate::files::{Files, GoodValue, Tie, agree, from_file, list_of, number_of};
use crate::store::Start;

const MAX_TIES: usize = 1000;

/// A place as the study file names it, or with `as = "factor"` a pattern for several.
struct Named<'a> {
    /// The parameter's table.
    table: Entry<'a>,
    file: PathBuf,
    at: String,
    /// `None` where each place's start is its factor.
    factor: Option<f64>,
    good: Option<GoodValue>,
    /// Whether it is the parameter's own `at`, and not one of its `also_at`.
    is_own: bool,
    /// The lines to blame.
    file_entry: Entry<'a>,
    at_entry: Entry<'a>,
}

impl Named<'_> {
    fn stands_for(&self, start: &Start) -> bool {
        let is_scaled = self.factor.is_none() && !matches!(start.value, Value::Switch(_));
        start.file == self.file && if is_scaled { covers(&self.at, &start.at) } else { start.at == self.at }
    }
}

/// Reads the places and their files. A place's start is its `frozen` one, or else what the file holds.
pub(super) fn read(root: Entry, folder: &Path, frozen: &[Start]) -> Result<Files> {
    let mut named = Vec::new();
    let example =
        |entry: Entry| entry.wanted("written as [parameters.NAME], with `start` and `range` below it");
    for table in
        root.read("parameters", |table| table.entries().map_err(|_| example(table)))?.unwrap_or_default()
    {
        table.entries().map_err(|_| example(table))?;
        named.extend(places_of(table.with_keys(PARAMETER_KEYS)?)?);
    }
    if let Some(extra) = named.get(MAX_TIES) {
        return Err(too_many(extra));
    }
    let others = root.read("files", |list| list.list(|item| Ok((path(item)?, item))))?.unwrap_or_default();
    let roots =
        others.iter().map(|(file, _)| file).chain(named.iter().map(|place| &place.file)).cloned().collect();
    let frozen_of = |place: &Named| frozen.iter().filter(|start| place.stands_for(start)).cloned().collect();
    let (set, starts) = match look_up(&others, &named, frozen, folder) {
        Ok((set, starts)) => (Ok(Arc::new(set)), starts),
        Err(error) => match named.iter().map(frozen_of).collect::<Vec<Vec<Start>>>() {
            starts if frozen.is_empty() || starts.iter().any(Vec::is_empty) => return Err(error),
            starts => (Err(error.to_string()), starts),
        },
    };
    let mut ties: Vec<Tie> = Vec::new();
    for (place, starts) in named.iter().zip(starts) {
        for Start { file, at, value: start, spelling } in starts {
            let factor = place.factor.or(number_of(&start)).unwrap_or(1.0);
            let good = place.good.clone();
            let tie = Tie { parameter: place.table.key.into(), file, at, factor, start, spelling, good };
            if let Some(own) = ties
                .iter()
                .find(|own| own.parameter == tie.parameter && place.factor.is_some() && tie.good.is_none())
            {
                check_agreement(own, &tie).map_err(|cause| place.at_entry.error(cause))?;
            }
            ties.push(tie);
        }
    }
    Ok(Files { ties, roots, set })
}

fn too_many(extra: &Named) -> crate::Error {
    extra.at_entry.error(format!("a study may tune at most {MAX_TIES} places"))
}

fn path(entry: Entry) -> Result<PathBuf> {
    Ok(super::file_path(Path::new(&entry.text()?)))
}

fn places_of(table: Entry) -> Result<Vec<Named>> {
    let name = table.key;
    let (file_entry, at_entry) = match (table.get("file"), table.get("at"), table.get("also_at")) {
        (Some(file), Some(at), _) => (file, at),
        (None, None, None) => match table.get("as") {
            Some(entry) => {
                return Err(entry.error(format!("`{name}` has an `as`, so it needs both `file` and `at`")));
            }
            None => return Ok(Vec::new()),
        },
        (Some(file), None, _) => {
            return Err(file.error(format!(
                "`{name}` has a `file`, so it needs an `at`; a scan of the file lists the addresses"
            )));
        }
        (None, Some(entry), _) | (None, None, Some(entry)) => {
            return Err(
                entry.error(format!("`{name}` has an `{}`, so it needs both `file` and `at`", entry.key))
            );
        }
    };
    let place = |file_entry: Entry<'_>, at_entry: Entry<'_>| -> Result<_> {
        Ok((path(file_entry)?, at_entry.text()?.trim().to_owned()))
    };
    let (file, at) = place(file_entry, at_entry)?;
    let own_factor = (!scales(table)?).then_some(1.0);
    let good = read_good_value(table, None)?;
    let mut places =
        vec![Named { table, file, at, factor: own_factor, good, is_own: true, file_entry, at_entry }];
    for item in table.read("also_at", |list| list.list(Ok))?.unwrap_or_default() {
        let example = || item.wanted(r#"a list such as [{ file = "tree.xml", at = "...", factor = -1.0 }]"#);
        item.entries().map_err(|_| example())?;
        let at_entry =
            item.with_keys(&["file", "at", "factor", "good", "good_text"])?.get("at").ok_or_else(example)?;
        let file_entry = item.get("file").unwrap_or(file_entry);
        let factor = match (item.read("factor", Entry::number)?, own_factor) {
            (Some(0.0), _) => return Err(item.error("`factor` may not be 0")),
            (Some(_), None) => {
                return Err(item.error(
                    "with `as = \"factor\"` each place is scaled from its own start; remove `factor`",
                ));
            }
            (given, own) => given.or(own),
        };
        let (file, at) = place(file_entry, at_entry)?;
        let good = read_good_value(table, Some(item))?;
        places.push(Named { table, file, at, factor, good, is_own: false, file_entry, at_entry });
    }
    Ok(places)
}

/// The files, and for each name the starts of the places that it stands for.
fn look_up(
    others: &[(PathBuf, Entry)],
    named: &[Named],
    frozen: &[Start],
    folder: &Path,
) -> Result<(FileSet, Vec<Vec<Start>>)> {
    let mut set = FileSet::empty(folder);
    let is_marked = |file: &Path| {
        let mut own = named.iter().filter(|place| place.file == file).peekable();
        own.peek().is_some() && own.all(|place| expression(&place.at).is_some())
    };
    let files = others.iter().map(|(file, entry)| (file, *entry));
    for (file, entry) in files.chain(named.iter().map(|place| (&place.file, place.file_entry))) {
        if is_marked(file) { set.add_leniently(file) } else { set.add(file) }
            .map_err(|error| entry.error(error))?;
    }
    let (mut starts, mut seen, mut widened) = (Vec::new(), Vec::new(), Vec::new());
    let unused_values = std::cell::OnceCell::new();
    for name in named {
        let (document, mut own) = (set.document(&name.file)?, Vec::new());
        let places = places(name, &set).map_err(|error| name.at_entry.error(error))?;
        // A study that has trials keeps its parameters. In a bisection, reverting a switch may enable an unused value.
        if name.is_own && name.good.is_none() && !frozen.iter().any(|start| name.stands_for(start)) {
            let unused = unused_values.get_or_init(|| set.find_unused_values());
            let reasons: Option<Vec<_>> =
                places.iter().map(|place| unused.get_reason(document, place)).collect();
            if let Some([reason, ..]) = reasons.as_deref() {
                return Err(name.at_entry.error(format!("`{}` cannot be tuned: {reason}", name.at)));
            }
        }
        for place in places {
            let spot = (set.real_path(&name.file)?, place.span.start);
            if let Some((_, earlier)) = seen.iter().find(|(earlier, _)| *earlier == spot) {
                return Err(name.at_entry.error(format!("`{earlier}` tunes this value already; remove one")));
            } else if seen.len() == MAX_TIES {
                return Err(too_many(name));
            }
            seen.push((spot, name.table.key));
            let start = start_of(name, document, place, frozen)?;
            check_bounds(name, place, &start.value)?;
            if place.typing == Typing::List && matches!(start.value, Value::Real(_)) && name.good.is_none() {
                widened.push((name, document, place));
            }
            own.push(start);
        }
        starts.push(own);
    }
    check_lists(&widened)?;
    drop(unused_values);
    Ok((set, starts))
}

/// The one place of an address, or every number that a factor's pattern covers.
fn places<'a>(name: &Named, set: &'a FileSet) -> Result<Vec<&'a Place>> {
    if name.factor.is_none() {
        let mut covered = set.document(&name.file)?.list_covered_values(&name.at)?;
        covered.retain(|place| place.value.type_name() != "switch");
        if covered.iter().any(|place| place.value.number() != 0.0) || (!name.is_own && !covered.is_empty()) {
            return Ok(covered);
        }
        if covered.is_empty() {
            set.find(&name.file, &name.at)?;
        }
        let cause = format!("`{}` holds only zeros or switches, which no factor moves; remove `as`", name.at);
        return Err(crate::Error::Unusable(cause));
    }
    Ok(vec![set.find(&name.file, &name.at)?])
}

/// A place's frozen start if it has one, or else what it holds, in the type that the parameter asks for.
fn start_of(name: &Named, document: &Document, place: &Place, frozen: &[Start]) -> Result<Start> {
    let (file, at) = (name.file.clone(), if name.factor.is_some() { &name.at } else { &place.at }.clone());
    let spelling = &document.text()[place.span.clone()];
    let as_real = wants_reals(name, document, place)?;
    let typed = |value: Value| match value {
        Value::Integer(whole) if as_real => Value::Real(whole as f64),
        other => other,
    };
    let now = typed(from_file(place.value));
    let Some(start) = frozen.iter().find(|start| start.file == file && start.at == at) else {
        return Ok(Start { file, at, value: now, spelling: Some(spelling.into()) });
    };
    let start = Start { value: typed(start.value.clone()), ..start.clone() };
    // The `0` of `0 0 1` counts as a real once a neighbour has become one.
    let is_still_whole = matches!(start.value, Value::Integer(_)) && spelling.parse::<i64>().is_ok();
    if std::mem::discriminant(&start.value) != std::mem::discriminant(&now) && !is_still_whole {
        return Err(name.at_entry.error(format!(
            "{}:{} now holds {}, {now}, where the study began with {}; write it in the old type again, or \
             drop the history to start afresh",
            file.display(),
            place.line,
            place.value.described(),
            start.value
        )));
    }
    Ok(start)
}

/// Whether a whole number is to be tuned as a real: by `type`, or by a `range` that is written in reals. Readers
/// of YAML, TOML and trees often mind the difference, so there only `type` decides.
fn wants_reals(name: &Named, document: &Document, place: &Place) -> Result<bool> {
    let is_whole = matches!(place.value, retrim_files::Value::Integer(_));
    match Type::of(name.table)? {
        _ if let Some(good) = &name.good => Ok(matches!(good.value, Value::Real(_))),
        Some(Type::Real) if is_whole && !place.typing.takes_reals() && name.is_own => {
            let entry = name.table.get("type").unwrap_or(name.at_entry);
            let (file, line, cure) = (name.file.display(), place.line, place.how_to_make_real());
            Err(entry.error(format!("{file}:{line} must hold a whole number as it stands: {cure}")))
        }
        Some(declared) => Ok(declared == Type::Real && (!is_whole || place.typing.takes_reals())),
        None => {
            let range =
                name.table.get("range").and_then(|range| range.list(Entry::scalar).ok()).unwrap_or_default();
            Ok(range.iter().any(|limit| matches!(limit, Value::Real(_)))
                && name.factor.is_some()
                && place.typing.takes_reals()
                && !matches!(document.format(), Format::Yaml | Format::Toml | Format::Tree))
        }
    }
}

/// A `uint8_t` would wrap around without a word, so the whole range must fit.
fn check_bounds(name: &Named, place: &Place, start: &Value) -> Result<()> {
    let (low, high) = place.typing.bounds();
    let factor = name.factor.or(number_of(start)).unwrap_or(1.0);
    let is_outside = |number: &f64| !(low..=high).contains(number);
    for entry in ["range", "choices"].into_iter().filter_map(|key| name.table.get(key)) {
        let written =
            entry.list(Entry::number).unwrap_or_default().into_iter().map(|limit| (limit * factor).round());
        if let Some(outside) = written.into_iter().find(is_outside) {
            let (side, bound) = if outside < low { ("less", low) } else { ("more", high) };
            return Err(entry.error(format!(
                "the type at {}:{} cannot hold {outside}, or anything {side} than {bound}; narrow the `{}`",
                name.file.display(),
                place.line,
                entry.key
            )));
        }
    }
    Ok(())
}

/// ROS 2 refuses a list that mixes integers and reals, so none is ever written.
fn check_lists(widened: &[(&Named, &Document, &Place)]) -> Result<()> {
    let mut lists: Vec<_> =
        widened.iter().map(|&(name, document, place)| (name, document, list_of(&place.at))).collect();
    lists.dedup_by_key(|(name, _, list)| (&name.file, *list));
    for (name, document, list) in lists {
        let is_left = |item: &&Place| {
            item.typing == Typing::List
                && list_of(&item.at) == list
                && !widened.iter().any(|(_, _, place)| std::ptr::eq(*place, *item))
        };
        if let Some(left) = document.places().iter().find(is_left) {
            return Err(name.at_entry.error(format!(
                "a real here would make a list that mixes integers and reals, since `{}` stays whole; write \
                 every item with a point in {}",
                left.at,
                name.file.display()
            )));
        }
    }
    Ok(())
}

fn check_agreement(own: &Tie, tied: &Tie) -> Result<(), String> {
    let is_switch = |tie: &Tie| matches!(tie.start, Value::Switch(_));
    if is_switch(own) != is_switch(tied) || (is_switch(own) && tied.factor != 1.0) {
        return Err("a switch can be tied only to another switch, with no `factor`".into());
    }
    let [own_start, tied_start] = [own, tied].map(|tie| number_of(&tie.start).unwrap_or(f64::NAN));
    if agree(own_start * tied.factor, tied_start) {
        return Ok(());
    }
    let times = if tied.factor == 1.0 { String::new() } else { format!(" times {}", tied.factor) };
    Err(format!(
        "places that are tied must agree at the start, but `{}` is {}, not {}{times} as at `{}`; correct the \
         file or the `factor`",
        tied.at, tied.start, own.start, own.at
    ))
}

/// A parameter's start if it lives in a file, and the line to blame for it.
pub(super) fn start<'a>(table: Entry<'a>, files: &Files) -> Result<Option<(Entry<'a>, Value)>> {
    let Some((tie, at)) = files.ties.iter().find(|tie| tie.parameter == table.key).zip(table.get("at"))
    else {
        return Ok(None);
    };
    let (name, file) = (table.key, tie.file.display());
    let start = &if scales(table)? { Value::Real(1.0) } else { tie.start.clone() };
    if let Some(entry) = table.get("start")
        && entry.scalar()?.number() != start.number()
    {
        return Err(entry.error(format!("`{name}` takes its start, {start}, from {file}; remove `start`")));
    }
    let fractional = |key| {
        let numbers =
            table.get(key).map(|entry| entry.list(Entry::number).or(entry.number().map(|one| vec![one])));
        numbers.and_then(Result::ok).unwrap_or_default().iter().any(|number| number.fract() != 0.0)
    };
    if let Some(key) = ["range", "step", "choices"].into_iter().find(|key| fractional(key))
        && matches!(start, Value::Integer(_))
    {
        let place = files.set().ok().and_then(|set| set.find(&tie.file, &tie.at).ok());
        let cure = place.map_or("add `type = \"real\"`".into(), Place::how_to_make_real);
        return Err(table.get(key).unwrap_or(at).error(format!(
            "`{name}` is an integer, since {file} holds {start}, so its `{key}` must be whole; {cure}"
        )));
    }
    if let Some(entry) = table.get("choices") {
        let choices = entry.list(Entry::scalar)?;
        if choices.iter().any(|choice| !matches!(choice, Value::Integer(_) | Value::Real(_))) {
            return Err(entry.error("only numbers can be written into a file; give `choices` without quotes"));
        }
        let same = choices.into_iter().find(|choice| choice.number() == start.number());
        return Ok(Some((entry, same.unwrap_or(start.clone()))));
    }
    Ok(Some((table.get("range").unwrap_or(at), start.clone())))
}
