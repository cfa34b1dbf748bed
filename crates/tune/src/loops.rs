//! The feedback loops that a study declares.

use retrim_control::Gains;
pub use retrim_control::Role;
use retrim_trace::{CaptureSpec, Condition, MeasurementSpec, Setpoint};

/// The value of one of a controller's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GainSource {
    /// That of the parameter with this index.
    Parameter(usize),
    /// A constant.
    Fixed(f64),
}

/// A PID loop whose signals the trials record.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// Its name.
    pub name: String,
    /// The reference.
    pub setpoint: Setpoint,
    /// The controlled signal.
    pub feedback: String,
    /// The controller's output. If it is another loop's setpoint, the two form a cascade.
    pub command: Option<String>,
    /// The numbers of its controller.
    pub gains: Vec<(Role, GainSource)>,
    /// The factor on P, I and D together that must leave it stable.
    pub gain_margin: f64,
    /// It is identified from the longest span in which all of these hold.
    pub when: Vec<Condition>,
    /// The period of its feedback, if that is an angle.
    pub wrap: Option<f64>,
}

impl Loop {
    /// The default of [`Loop::gain_margin`].
    pub const DEFAULT_GAIN_MARGIN: f64 = 2.0;

    /// A loop with the default margin, and no command, condition or period.
    pub fn new(name: &str, setpoint: &str, feedback: &str, gains: Vec<(Role, GainSource)>) -> Self {
        Self {
            name: name.into(),
            setpoint: Setpoint::Signal(setpoint.into()),
            feedback: feedback.into(),
            command: None,
            gains,
            gain_margin: Self::DEFAULT_GAIN_MARGIN,
            when: Vec::new(),
            wrap: None,
        }
    }

    /// The name of its setpoint, unless that is a constant.
    pub fn get_setpoint_name(&self) -> Option<&String> {
        match &self.setpoint {
            Setpoint::Signal(name) => Some(name),
            Setpoint::Fixed(_) => None,
        }
    }

    /// Whether its command is the setpoint of `inner`.
    pub fn drives(&self, inner: &Self) -> bool {
        self.command.is_some() && self.command.as_ref() == inner.get_setpoint_name()
    }

    /// Its parameters' indices, each with its role.
    pub fn list_parameters(&self) -> impl Iterator<Item = (Role, usize)> {
        self.gains.iter().filter_map(|&(role, source)| match source {
            GainSource::Parameter(index) => Some((role, index)),
            GainSource::Fixed(_) => None,
        })
    }

    pub(crate) fn compute_gains(&self, setting: &[f64]) -> Gains {
        let get_value = |&(role, source)| match source {
            GainSource::Parameter(index) => (role, setting[index]),
            GainSource::Fixed(value) => (role, value),
        };
        Gains::from_roles(&self.gains.iter().map(get_value).collect::<Vec<_>>())
    }
}

/// A problem's loops, and how its measurements follow from their signals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loops {
    /// The loops.
    pub declared: Vec<Loop>,
    /// Those of the problem's measurements that are taken from a trace.
    pub specs: Vec<MeasurementSpec>,
}

impl Loops {
    /// Each cascade as its loops, outermost first. A loop that is part of no other is a cascade of one.
    pub fn list_cascades(&self) -> Vec<Vec<&Loop>> {
        let find_inner = |outer: &&Loop| self.declared.iter().find(|inner| outer.drives(inner));
        let outermost =
            self.declared.iter().filter(|inner| !self.declared.iter().any(|outer| outer.drives(inner)));
        outermost
            .map(|outer| std::iter::successors(Some(outer), find_inner).take(self.declared.len()).collect())
            .collect()
    }

    /// The measurements that are taken of a cascade's feedbacks or commands.
    pub(crate) fn list_specs(&self, cascade: &[&Loop]) -> impl Iterator<Item = &MeasurementSpec> {
        let is_output = |name: &String| {
            cascade.iter().any(|own| own.feedback == *name || own.command.as_ref() == Some(name))
        };
        self.specs.iter().filter(move |spec| is_output(&spec.from))
    }

    /// What to keep of each trial's recording: one capture for each cascade.
    pub fn list_captures(&self) -> Vec<CaptureSpec> {
        let build_capture = |cascade: Vec<&Loop>| {
            let (outer, inner) = (cascade[0], cascade[cascade.len() - 1]);
            let signals = cascade
                .iter()
                .flat_map(|own| [Some(&own.feedback), own.get_setpoint_name(), own.command.as_ref()]);
            let mut others: Vec<String> = signals.flatten().cloned().collect();
            // A simulated trace needs every signal that its measurements read.
            for spec in self.list_specs(&cascade) {
                let conditions = spec.when.iter().filter(|condition| !condition.is_on_time());
                others.extend(conditions.map(|condition| condition.signal().into()));
                if let Some(Setpoint::Signal(name)) = &spec.setpoint {
                    others.push(name.clone());
                }
            }
            let describe_angle =
                |own: &&Loop| Some((own.wrap?, own.feedback.clone(), own.get_setpoint_name().cloned()));
            CaptureSpec {
                name: format!("loops.{}", outer.name),
                feedback: inner.feedback.clone(),
                setpoint: inner.setpoint.clone(),
                others,
                when: cascade.iter().flat_map(|own| own.when.clone()).collect(),
                angles: cascade.iter().filter_map(describe_angle).collect(),
            }
        };
        self.list_cascades().into_iter().map(build_capture).collect()
    }
}
