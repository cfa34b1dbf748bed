//! The loops of flight controllers, whose gains and signals have fixed names.

use retrim_trace::RecordingInfo;

use super::super::Located;
use super::{Gain, Loop};

/// One loop for each axis. In a name, `{}` stands for the axis's spelling.
struct Layout {
    name: &'static str,
    /// The key in `gains` and the parameter's name. The first is `p`.
    gains: &'static [(&'static str, &'static str)],
    parameter_axes: [&'static str; 3],
    /// The setpoint, the feedback and the command, each with the spellings of its axes.
    signals: [(&'static str, [&'static str; 3]); 3],
    /// Whether it is proposed without a pattern that selects one of its gains.
    is_default: bool,
}

const AXES: [&str; 3] = ["roll", "pitch", "yaw"];
const INDICES: [&str; 3] = ["0", "1", "2"];
const INITIALS: [&str; 3] = ["R", "P", "Y"];
const TITLES: [&str; 3] = ["Roll", "Pitch", "Yaw"];
const NO_COMMAND: (&str, [&str; 3]) = ("", AXES);

const ARDUCOPTER: Layout = Layout {
    name: "{}_rate",
    gains: &[
        ("p", "ATC_RAT_{}_P"),
        ("i", "ATC_RAT_{}_I"),
        ("d", "ATC_RAT_{}_D"),
        ("feedforward", "ATC_RAT_{}_FF"),
        ("d_cutoff", "ATC_RAT_{}_FLTD"),
    ],
    parameter_axes: ["RLL", "PIT", "YAW"],
    signals: [("RATE.{}Des", INITIALS), ("RATE.{}", INITIALS), ("RATE.{}Out", INITIALS)],
    is_default: true,
};
const ARDUPILOT_PID_SIGNALS: [(&str, [&str; 3]); 3] =
    [("PID{}.Tar", INITIALS), ("PID{}.Act", INITIALS), NO_COMMAND];
const PX4: Layout = Layout {
    name: "{}_rate",
    gains: &[
        ("p", "MC_{}RATE_P"),
        ("i", "MC_{}RATE_I"),
        ("d", "MC_{}RATE_D"),
        ("scale", "MC_{}RATE_K"),
        ("feedforward", "MC_{}RATE_FF"),
        ("d_cutoff", "IMU_DGYRO_CUTOFF"),
    ],
    parameter_axes: ["ROLL", "PITCH", "YAW"],
    signals: [
        ("vehicle_rates_setpoint.{}", AXES),
        ("vehicle_angular_velocity.xyz[{}]", INDICES),
        ("vehicle_torque_setpoint.xyz[{}]", INDICES),
    ],
    is_default: true,
};

/// Of several layouts with one name, the first that the files and the log have is taken.
const LAYOUTS: [Layout; 8] = [
    Layout {
        name: "{}_angle",
        gains: &[("p", "ATC_ANG_{}_P")],
        signals: [("ATT.Des{}", TITLES), ("ATT.{}", TITLES), ("RATE.{}Des", INITIALS)],
        is_default: false,
        ..ARDUCOPTER
    },
    ARDUCOPTER,
    Layout { signals: ARDUPILOT_PID_SIGNALS, ..ARDUCOPTER },
    Layout {
        gains: &[
            ("p", "Q_A_RAT_{}_P"),
            ("i", "Q_A_RAT_{}_I"),
            ("d", "Q_A_RAT_{}_D"),
            ("feedforward", "Q_A_RAT_{}_FF"),
            ("d_cutoff", "Q_A_RAT_{}_FLTD"),
        ],
        ..ARDUCOPTER
    },
    Layout {
        gains: &[
            ("p", "{}_RATE_P"),
            ("i", "{}_RATE_I"),
            ("d", "{}_RATE_D"),
            ("feedforward", "{}_RATE_FF"),
            ("d_cutoff", "{}_RATE_FLTD"),
        ],
        parameter_axes: ["RLL", "PTCH", "YAW"],
        signals: ARDUPILOT_PID_SIGNALS,
        ..ARDUCOPTER
    },
    PX4,
    Layout {
        gains: &[("p", "FW_{}R_P"), ("i", "FW_{}R_I"), ("d", "FW_{}R_D"), ("feedforward", "FW_{}R_FF")],
        parameter_axes: INITIALS,
        ..PX4
    },
    // Betaflight logs the terms of its command, and not their sum.
    Layout {
        gains: &[("p", "p_{}"), ("i", "i_{}"), ("d", "d_{}"), ("feedforward", "f_{}")],
        parameter_axes: AXES,
        signals: [("setpoint[{}]", INDICES), ("gyroADC[{}]", INDICES), NO_COMMAND],
        ..PX4
    },
];

/// The conditions that select the flight in a log.
pub(super) const FLIGHT_CONDITIONS: [&str; 2] = ["vehicle_land_detected.landed == 0", "RATE.AOut > 0"];

/// What a flight log must hold, for a user whose log does not.
pub(super) const LOGGING_ADVICE: &str = "A flight log needs the rate loop's signals: ArduPilot's RATE or PIDR messages, \
    PX4's vehicle_rates_setpoint and vehicle_angular_velocity, or Betaflight's setpoint and gyroADC.";

/// The loops that have a gain among `values` and their signals in the log. `is_selected` adds the outer loops.
/// A gain that the files lack, as a `diff` lacks the defaults, is fixed at its value in the log.
pub(super) fn find_loops<'a>(
    values: &[Located<'a>],
    info: &RecordingInfo,
    is_selected: bool,
) -> Vec<Loop<'a>> {
    let logged =
        || info.groups.iter().filter(|group| group.sample_count > 0).flat_map(|group| &group.signals);
    let build_loop = |layout: &Layout, axis: usize| {
        let [setpoint, feedback, command] = layout.signals.map(|(pattern, axes)| {
            let name = pattern.replace("{}", axes[axis]);
            logged().any(|signal| *signal == name).then_some(name)
        });
        let find_gain = |&(role, pattern): &(&'static str, &str)| {
            let name = pattern.replace("{}", layout.parameter_axes[axis]);
            let is_match = |(_, place): &&Located| place.at.rsplit('.').next() == Some(&name);
            let in_log = || info.parameters.get(&name).map(|logged| Gain::Fixed(logged.last));
            Some((role, values.iter().rfind(is_match).map(|&value| Gain::InFile(value)).or_else(in_log)?))
        };
        let gains: Vec<_> = layout.gains.iter().filter_map(find_gain).collect();
        let is_in_file = |(role, gain): &(&str, Gain)| *role != "d_cutoff" && matches!(gain, Gain::InFile(_));
        (gains.first()?.0 == "p" && gains.iter().any(is_in_file)).then_some(())?;
        let wrap = (feedback.as_deref() == Some("ATT.Yaw")).then_some(360.0);
        let name = layout.name.replace("{}", AXES[axis]);
        Some(Loop {
            name,
            setpoint: setpoint?.into(),
            feedback: feedback?,
            command,
            gains,
            wrap,
            when: None,
            response_time: None,
        })
    };
    let mut loops: Vec<Loop> = Vec::new();
    for layout in LAYOUTS.iter().filter(|layout| layout.is_default || is_selected) {
        for found in (0..AXES.len()).filter_map(|axis| build_loop(layout, axis)) {
            if loops.iter().all(|other| other.name != found.name) {
                loops.push(found);
            }
        }
    }
    loops
}
