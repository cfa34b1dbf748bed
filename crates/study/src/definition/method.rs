//! The `[tuner]` table.

use std::ops::RangeInclusive;

use retrim_tune::cmaes::CmaesSettings;
use retrim_tune::dips::{DipsSettings, Directions, Gains, Options};
use retrim_tune::{Method, Space};

use super::entry::Entry;
use crate::error::{Error, Result};

const COMMON_KEYS: [&str; 2] = ["method", "drift"];
const CMAES_KEYS: &[&str] = &["sigma", "population"];
const DIPS_KEYS: &[&str] = &[
    "variant",
    "directions",
    "epsilon",
    "eta",
    "threshold",
    "trials",
    "episodes",
    "rate",
    "rate_decay",
    "discount",
    "freeze_below",
    "online",
];

type Reader = fn(Entry, &Space) -> Result<Method>;

/// The method, and whether the world may drift.
pub(super) fn read(root: Entry, space: &Space) -> Result<(Method, bool)> {
    let Some(table) = root.get("tuner") else { return Ok((Method::Auto, false)) };
    let methods: [(&str, (&[&str], Reader)); 5] = [
        ("auto", (&[], |_, _| Ok(Method::Auto))),
        ("dips", (DIPS_KEYS, dips)),
        ("cmaes", (CMAES_KEYS, cmaes)),
        ("random", (&[], |_, _| Ok(Method::Random))),
        ("bisect", (&["other_differences"], super::bisect::read_settings)),
    ];
    let (own_keys, reader) =
        table.read("method", |entry| entry.word("method", &methods))?.unwrap_or(methods[0].1);
    for (name, (keys, _)) in methods.iter().filter(|(_, (keys, _))| *keys != own_keys) {
        if let Some(entry) = keys.iter().find_map(|key| table.get(key)) {
            return Err(entry.error(format!("`{}` is a setting of `method = \"{name}\"` only", entry.key)));
        }
    }
    let method = reader(table.with_keys(&[&COMMON_KEYS, own_keys].concat())?, space)?;
    let drift = table.read("drift", Entry::switch)?.unwrap_or(false);
    match (&method, table.get("drift").filter(|_| drift)) {
        (Method::Auto, _) | (_, None) => Ok((method, drift)),
        (_, Some(entry)) => {
            Err(entry.error("`drift` needs `method = \"auto\"`; DIPS has `online = 0.2` instead"))
        }
    }
}

fn cmaes(table: Entry, _: &Space) -> Result<Method> {
    Ok(Method::Cmaes(CmaesSettings {
        sigma: table
            .read("sigma", |entry| entry.within(1e-6..=1.0))?
            .unwrap_or(CmaesSettings::default().sigma),
        population: table.read("population", |entry| Ok(entry.whole(4..=1000)? as usize))?,
    }))
}

fn dips(table: Entry, space: &Space) -> Result<Method> {
    if let Some(named) =
        space.parameters.iter().find(|parameter| parameter.levels().is_some() && !parameter.is_fixed())
    {
        let (name, kind) = (&named.name, named.type_name());
        let message =
            format!("DIPS cannot tune the {kind} `{name}`; give it `hint = \"fixed\"`, or use `auto`");
        return Err(table.get("method").unwrap_or(table).error(message));
    }
    let usual = DipsSettings::default();
    let number =
        |key, range, usual| Ok::<_, Error>(table.read(key, |entry| entry.within(range))?.unwrap_or(usual));
    let count = |key, most, usual| {
        Ok::<_, Error>(table.read(key, |entry| entry.whole(1..=most))?.map_or(usual, |count| count as u32))
    };
    let variants = [("polytonic", false), ("monotonic", true)];
    let directions =
        [("hints", Directions::Hints), ("naive", Directions::Naive), ("sampled", Directions::Sampled)];
    let gains = space.parameters.iter().map(|parameter| {
        let read = |key, range, usual| per_parameter(table.get(key), &parameter.name, space, range, usual);
        Ok(Gains {
            epsilon: read("epsilon", 1e-6..=10.0, Gains::THESIS.epsilon)?,
            eta: read("eta", 1.0..=10.0, Gains::THESIS.eta)?,
            threshold: read("threshold", 0.0..=5.0, Gains::THESIS.threshold)?,
        })
    });
    Ok(Method::Dips(DipsSettings {
        options: Options {
            trials: count("trials", 1000, usual.options.trials)?,
            monotonic: table.read("variant", |entry| entry.word("variant", &variants))?.unwrap_or(false),
            rate: number("rate", 0.01..=100.0, usual.options.rate)?,
            rate_decay: number("rate_decay", 0.01..=1.0, usual.options.rate_decay)?,
            discount: number("discount", 0.0..=1.0, usual.options.discount)?,
            freeze_below: number("freeze_below", 0.0..=1.0, usual.options.freeze_below)?,
        },
        directions: table
            .read("directions", |entry| entry.word("directions", &directions))?
            .unwrap_or_default(),
        gains: gains.collect::<Result<_>>()?,
        episodes: count("episodes", 1_000_000, usual.episodes)?,
        online: table.read("online", |entry| entry.within(0.0..=1.0))?,
    }))
}

/// A number for all parameters, or a table of numbers by parameter.
fn per_parameter(
    entry: Option<Entry>,
    name: &str,
    space: &Space,
    range: RangeInclusive<f64>,
    usual: f64,
) -> Result<f64> {
    let entry = match entry {
        Some(table) if table.entries().is_ok() => {
            let names: Vec<&str> = space.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            table.with_keys(&names)?.entries()?.into_iter().find(|entry| entry.key == name)
        }
        other => other,
    };
    entry.map_or(Ok(usual), |entry| entry.within(range))
}
