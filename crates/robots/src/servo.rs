//! The built-in world `servo`: one axis under a PID loop, which is sent a step.

use retrim_math::Random;
use retrim_study::{DURATION, Definition, Driver, Ending, Job, Outcome, Ran, Result, Robot, WorldDefinition};
use retrim_trace::Fault;

/// Its name in a study file.
pub const NAME: &str = "servo";

/// The `[parameters]`, `[loops]` and `[measurements]` of a study of it. With these gains it rings for seconds.
pub(crate) const TABLES: &str = r#"
[parameters.kp]
start = 30.0
range = [3.0, 150.0]
scale = "log"

[parameters.ki]
start = 10.0
range = [1.0, 200.0]
scale = "log"

[parameters.kd]
start = 2.5
range = [0.5, 25.0]
scale = "log"

[loops.servo]
setpoint = "setpoint"
feedback = "position"
command = "torque"
gains = { p = "kp", i = "ki", d = "kd" }

[measurements.error]
unit = "rad"
from = "position"
setpoint = "setpoint"
take = "rms"
goal = "min"

[measurements.overshoot]
from = "position"
setpoint = "setpoint"
take = "overshoot"
max = 0.1
"#;

const GAINS: [&str; 3] = ["kp", "ki", "kd"];
const SIGNALS: [&str; 3] = ["position", "setpoint", "torque"];
/// The controller's period and the trial's length, in seconds, and the periods until a reading reaches the controller.
const PERIOD: f64 = 0.005;
const LENGTH: f64 = 4.0;
const DELAY: usize = 4;
/// The axis has an inertia of 1 kg m². Its friction in N m s, its load and its most torque in N m, and its motor's
/// time constant in seconds.
const FRICTION: f64 = 0.5;
const LOAD: f64 = 3.0;
const MOST_TORQUE: f64 = 60.0;
const MOTOR_LAG: f64 = 0.03;
/// The encoder's noise, and the end stop that it must not reach, in radians. The step is from 0 to 1.
const NOISE: f64 = 0.002;
const END_STOP: f64 = 2.0;

pub(crate) struct Servo;

/// A description of the simulated axis for the report, or `None` if `definition` has another robot.
pub fn describe_servo(definition: &Definition) -> Option<String> {
    matches!(&definition.robot.as_ref()?.driver, Driver::World(world) if world.name == NAME).then(|| {
        format!(
            "The robot is a simulated servo: one axis under a PID loop, with a motor lag of {:.0} ms and a sensor delay \
             of {:.0} ms. Each trial sends it a step of 1 rad, and lasts {LENGTH} s.",
            MOTOR_LAG * 1000.0,
            DELAY as f64 * PERIOD * 1000.0
        )
    })
}

pub(crate) fn check(definition: &Definition, table: &str, stated: &WorldDefinition) -> Result<()> {
    let parameters = &definition.space.parameters;
    let has_gains = parameters.len() == GAINS.len()
        && parameters.iter().all(|known| GAINS.contains(&&*known.name) && known.levels().is_none());
    match table == "robot" && has_gains && stated.tree.is_none() && stated.constants.is_empty() {
            true => Ok(()),
            false => Err(definition.error_at(&[table, "world"], "`servo` is a robot whose parameters are the numbers kp, ki and kd, with no tree and no constants")),
        }
}

impl Robot for Servo {
    fn is_simulated(&self) -> bool {
        true
    }

    fn run(&mut self, job: &Job) -> Result<Ran> {
        let mut reducer = job.definition.create_reducer(&job.definition.traced());
        let signals: Vec<_> = reducer
            .signals()
            .iter()
            .map(|name| {
                SIGNALS
                    .iter()
                    .position(|known| known == name)
                    .ok_or_else(|| Fault::unknown("signal", name, SIGNALS))
            })
            .collect();
        let gains = GAINS.map(|name| job.trial.number_of(name).unwrap_or_default());
        let (ending, duration) = respond(gains, job.trial.seed, |time, values| {
            signals.iter().enumerate().for_each(|(signal, known)| {
                known.iter().for_each(|&at| reducer.push(signal, time, values[at]))
            });
        });
        signals
            .into_iter()
            .enumerate()
            .for_each(|(signal, known)| known.map_or_else(|fault| reducer.fail(signal, fault), drop));
        let mut outcome = Outcome::from(ending).with(DURATION, (ending == Ending::Crash).then_some(duration));
        job.definition.take_reduced(&mut outcome, reducer.finish())?;
        Ok(Ran::Outcome(outcome))
    }
}

/// Hands the time and the [`SIGNALS`] of each period to `record`, and gives the ending and its time.
fn respond([kp, ki, kd]: [f64; 3], seed: u64, mut record: impl FnMut(f64, [f64; 3])) -> (Ending, f64) {
    let mut random = Random::stream(seed, 0);
    let load = LOAD * (1.0 + 0.1 * random.normal());
    let (mut position, mut speed, mut torque, mut integral) = (0.0_f64, 0.0, load, load);
    let mut readings = [0.0; DELAY + 2];
    for step in 0..(LENGTH / PERIOD) as usize {
        let (time, setpoint) = (step as f64 * PERIOD, f64::from(step >= 20));
        record(time, [position, setpoint, torque]);
        if position.abs() > END_STOP {
            return (Ending::Crash, time);
        }
        readings.rotate_right(1);
        readings[0] = position + NOISE * random.normal();
        let (error, rate) = (setpoint - readings[DELAY], (readings[DELAY] - readings[DELAY + 1]) / PERIOD);
        integral += ki * error * PERIOD;
        torque += ((kp * error + integral - kd * rate).clamp(-MOST_TORQUE, MOST_TORQUE) - torque) * PERIOD
            / MOTOR_LAG;
        speed += (torque - load - FRICTION * speed) * PERIOD;
        position += speed * PERIOD;
    }
    (Ending::Success, LENGTH)
}
