//! What to measure in a recording, and how to read it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Condition, Error};

/// How a study's recordings are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The time column of a text file, by name or by number from 1.
    pub time_column: Option<String>,
    /// Seconds per unit of the time column.
    pub time_unit: Option<f64>,
    /// Seconds per row of a text file. It replaces the time column.
    pub period: Option<f64>,
    /// Which log of a Blackbox file to read, from 1. The default is the last flight.
    pub log_number: Option<usize>,
}

/// One measurement to take from a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct MeasurementSpec {
    /// The measurement's name.
    pub name: String,
    /// A column's name or number, or a field such as `/odom.twist.twist.angular.z`.
    pub from: String,
    /// The aggregation.
    pub take: Take,
    /// The signal's reference. Steps are judged against it, and the other takes aggregate the signal minus it.
    /// Without one, a step's target is the mean of the signal's last tenth.
    pub setpoint: Option<Setpoint>,
    /// The half-width of the settling band, as a fraction of the step. The default is 0.02.
    pub band: Option<f64>,
    /// Only samples that meet all of these are used.
    pub when: Vec<Condition>,
    /// The period of an angle, such as 360.
    pub wrap: Option<f64>,
}

impl MeasurementSpec {
    /// With no setpoint, condition or period, and the default band.
    pub fn new(name: &str, from: &str, take: Take) -> Self {
        Self {
            name: name.into(),
            from: from.into(),
            take,
            setpoint: None,
            band: None,
            when: Vec::new(),
            wrap: None,
        }
    }

    /// Rejects options that could give no value, so that this is known before any trial.
    pub fn check(&self) -> Result<(), Error> {
        let cause = match (&self.setpoint, self.band) {
            _ if self.from.trim().is_empty() => "`from` is empty; name a column or a topic's field",
            (Some(Setpoint::Fixed(value)), _) if !value.is_finite() => "`setpoint` must be a finite number",
            (None, _) if self.take == Take::SteadyStateError => {
                "take = \"steady_state_error\" needs a `setpoint`"
            }
            (_, Some(_)) if self.take != Take::SettlingTime => {
                "`band` goes only with take = \"settling_time\""
            }
            (_, Some(band)) if !(band > 0.0 && band < 1.0) => {
                "`band` is a share of the step, between 0 and 1, such as 0.05"
            }
            _ if self.wrap.is_some_and(|period| !(period > 0.0 && period.is_finite())) => {
                "`wrap` is an angle's period, such as 360 or 6.283185"
            }
            _ => return Ok(()),
        };
        Err(Error::Options { name: self.name.clone(), cause })
    }

    /// Whether the value depends on the unit of time.
    pub(crate) fn needs_seconds(&self) -> bool {
        matches!(self.take, Take::SettlingTime | Take::RiseTime | Take::Itae)
            || self.when.iter().any(|condition| condition.get_time_threshold().is_some())
    }
}

/// A signal's reference.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged, expecting = "a setpoint is a number, or the name of a column or of a topic's field")]
pub enum Setpoint {
    /// A constant.
    Fixed(f64),
    /// Another column or field, each of whose values holds until the next. NaN means that there is no reference.
    Signal(String),
}

/// An aggregation of a signal to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Take {
    /// The root of the mean square over time.
    Rms,
    /// The earliest sample.
    First,
    /// The latest sample.
    Last,
    /// The lowest sample.
    Min,
    /// The highest sample.
    Max,
    /// The mean over time.
    Mean,
    /// The standard deviation over time.
    Std,
    /// The largest magnitude.
    MaxAbs,
    /// The highest sample minus the lowest.
    PeakToPeak,
    /// The sum of the absolute differences of consecutive samples.
    TotalVariation,
    /// The integral of the absolute error times the seconds since the step began, summed over the steps.
    Itae,
    /// The largest excursion past a step's target, as a fraction of the step: 0.25 is 25%.
    Overshoot,
    /// The longest time in seconds from a step's start until the signal stays within the band.
    SettlingTime,
    /// The longest time in seconds from 10% to 90% of a step.
    RiseTime,
    /// The largest magnitude of the mean error over the last tenth of a step.
    SteadyStateError,
}

impl Take {
    /// Every take.
    pub const ALL: [Self; 15] = [
        Self::Rms,
        Self::First,
        Self::Last,
        Self::Min,
        Self::Max,
        Self::Mean,
        Self::Std,
        Self::MaxAbs,
        Self::PeakToPeak,
        Self::TotalVariation,
        Self::Itae,
        Self::Overshoot,
        Self::SettlingTime,
        Self::RiseTime,
        Self::SteadyStateError,
    ];

    /// The name in a study file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rms => "rms",
            Self::First => "first",
            Self::Last => "last",
            Self::Min => "min",
            Self::Max => "max",
            Self::Mean => "mean",
            Self::Std => "std",
            Self::MaxAbs => "max_abs",
            Self::PeakToPeak => "peak_to_peak",
            Self::TotalVariation => "total_variation",
            Self::Itae => "itae",
            Self::Overshoot => "overshoot",
            Self::SettlingTime => "settling_time",
            Self::RiseTime => "rise_time",
            Self::SteadyStateError => "steady_state_error",
        }
    }

    /// Whether its values are never negative.
    pub fn is_magnitude(self) -> bool {
        !matches!(self, Self::First | Self::Last | Self::Min | Self::Max | Self::Mean)
    }

    /// Whether the take is computed per step, and has no value without one.
    pub fn is_step_metric(self) -> bool {
        matches!(self, Self::Overshoot | Self::SettlingTime | Self::RiseTime | Self::SteadyStateError)
    }
}

impl FromStr for Take {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_lowercase().replace(['-', ' '], "_");
        Self::ALL.into_iter().find(|take| take.name() == name).ok_or_else(|| Error::UnknownTake(text.into()))
    }
}

impl TryFrom<String> for Take {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Take> for &'static str {
    fn from(take: Take) -> Self {
        take.name()
    }
}

impl fmt::Display for Take {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
