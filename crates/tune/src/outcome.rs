//! What a trial says about its setting.

/// The kind of a trial's outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "std", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Ending {
    /// The robot did its job.
    Success,
    /// It did not, and came to no harm.
    Failure,
    /// It ran out of time.
    Timeout,
    /// It hit something, fell, or had to be stopped.
    Crash,
}

impl Ending {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Success, Self::Failure, Self::Timeout, Self::Crash];

    /// The name that users type.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Timeout => "timeout",
            Self::Crash => "crash",
        }
    }
}

/// The result of one trial.
#[cfg(feature = "std")]
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Observation {
    /// How it ended.
    pub ending: Ending,
    /// Its value of each of the problem's measurements. Those past the end are missing.
    pub measurements: Vec<Option<f64>>,
    /// The signals of its loops.
    #[serde(skip)]
    pub captures: Vec<std::sync::Arc<retrim_trace::Capture>>,
    /// The behaviors that ran; empty if the trial reported none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub behaviors: crate::BehaviorReport,
}

#[cfg(feature = "std")]
impl Observation {
    /// Whether the robot did its job.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Success
    }

    /// Its value of the measurement with this index, if it has a finite one.
    pub fn get(&self, measurement: usize) -> Option<f64> {
        self.measurements.get(measurement).copied().flatten().filter(|value| value.is_finite())
    }
}

#[cfg(feature = "std")]
impl From<Ending> for Observation {
    fn from(ending: Ending) -> Self {
        Self { ending, measurements: Vec::new(), captures: Vec::new(), behaviors: Vec::new() }
    }
}
