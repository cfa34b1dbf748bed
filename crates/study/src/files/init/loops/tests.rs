use std::fmt::Write;

use retrim_math::Random;

use super::super::{Initialised, init_from_trace};
use crate::{Result, Study};

/// One row of a simulated cascade, whose position loop commands a speed loop.
#[derive(Clone, Copy)]
struct Row {
    /// In seconds.
    time: f64,
    target: f64,
    position: f64,
    speed_target: f64,
    speed: f64,
    force: f64,
    /// A sample that is unrelated to the loops.
    noise: f64,
}

/// A table of 150 rows at 50 Hz under `header`. The target steps from 0 to 1 at 0.2 s.
fn format_table(header: &str, select_cells: impl Fn(Row) -> Vec<f64>) -> String {
    let (mut text, mut random) = (format!("{header}\n"), Random::new(1));
    let (mut position, mut speed) = (0.0, 0.0);
    for index in 0..150 {
        let (time, target, noise) = (0.02 * f64::from(index), f64::from(index >= 10), random.normal());
        let measured = position + 0.002 * random.normal();
        let speed_target = 3.0 * (target - measured);
        let force = 8.0 * (speed_target - speed);
        let cells = select_cells(Row { time, target, position: measured, speed_target, speed, force, noise });
        _ = writeln!(text, "{}", cells.iter().map(|cell| format!("{cell:.5}")).collect::<Vec<_>>().join(","));
        speed += 0.02 * force;
        position += 0.02 * speed;
    }
    text.trim_start().into()
}

/// The position loop alone, with the columns time, setpoint, feedback, command and noise.
fn format_position_loop(header: &str) -> String {
    format_table(header, |row| vec![row.time, row.target, row.position, row.speed_target, row.noise])
}

struct Draft {
    written: Initialised,
    text: String,
    study: Study,
    _directory: tempfile::TempDir,
}

fn run_init(file_name: &str, contents: &str, patterns: &[&str], recording: &str) -> Result<Draft> {
    let directory = tempfile::tempdir().unwrap();
    let [file, trace, study] = [file_name, "run.log", "retrim.toml"].map(|name| directory.path().join(name));
    std::fs::write(&file, contents).unwrap();
    std::fs::write(&trace, recording).unwrap();
    let patterns: Vec<_> = patterns.iter().map(ToString::to_string).collect();
    let result = init_from_trace(&study, &[file], &patterns, &trace);
    assert_eq!(study.exists(), result.is_ok());
    let (written, text) = (result?, std::fs::read_to_string(&study).unwrap());
    Ok(Draft { written, text, study: Study::open(study)?, _directory: directory })
}

impl Draft {
    /// Each loop as `setpoint feedback command: role=address ...`, with a fixed gain's number for its address.
    fn describe_loops(&self) -> Vec<String> {
        let format_value =
            |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let describe = |keys: &toml::Table| {
            let signals = ["setpoint", "feedback", "command"].iter().filter_map(|key| keys.get(*key));
            let mut gains: Vec<_> = keys["gains"].as_table().unwrap().iter().collect();
            gains.sort_by_key(|(role, _)| *role);
            let gains = gains.into_iter().map(|(role, gain)| {
                let parameter =
                    self.written.parameters.iter().find(|drafted| gain.as_str() == Some(&drafted.name));
                format!(
                    "{role}={}",
                    parameter.map_or_else(|| gain.to_string(), |drafted| drafted.place.at.clone())
                )
            });
            format!(
                "{}: {}",
                signals.map(format_value).collect::<Vec<_>>().join(" "),
                gains.collect::<Vec<_>>().join(" ")
            )
        };
        self.written.trace.as_ref().unwrap().loops.iter().map(|found| describe(&found.keys)).collect()
    }
}

#[track_caller]
fn assert_loops(file_name: &str, contents: &str, recording: &str, expected: &[&str]) -> Draft {
    let draft = run_init(file_name, contents, &[], recording).unwrap();
    assert_eq!(draft.describe_loops(), expected);
    assert_eq!(draft.written.trace.as_ref().unwrap().not_imported, None);
    assert_eq!(draft.study.trials().len(), 1);
    draft
}

const GAINS: &str = "kp: 3.0\nki: 0.5\nkd: 0.1\nwheel_radius: 0.05\n";

#[test]
fn plain_signal_names_give_the_roles() {
    for names in [
        "target position voltage",
        "Setpoint Input Output",
        "ref y u",
        "goal_deg angle_deg pwm",
        "set_c oven_c output",
        "ref output u",
        "cmd_pos pos duty",
        "desiredHeight measuredHeight motorPower",
        // Only the samples tell these.
        "a b c",
    ] {
        let recording = format_position_loop(&format!("time,{},ambient", names.replace(' ', ",")));
        assert_loops("gains.yaml", GAINS, &recording, &[&format!("{names}: d=kd i=ki p=kp")]);
    }
}

#[test]
fn error_goal_and_unrelated_command_columns_are_left_out() {
    let recording = format_table("time,goal,setpoint,error,speed,position,fan_pwm", |row| {
        let profile = (3.0 * (row.time - 0.2)).clamp(0.0, 1.0);
        vec![row.time, row.target, profile, profile - row.position, row.speed, row.position, row.noise]
    });
    assert_loops("gains.yaml", GAINS, &recording, &["setpoint position: d=kd i=ki p=kp"]);
}

#[test]
fn gain_names_and_call_arguments_give_the_roles() {
    let recording = format_position_loop("time,target,position,voltage,ambient");
    let wpilib = "class A { PIDController c = new PIDController(4.0, 0, 0.1);\n\
        ArmFeedforward f = new ArmFeedforward(0.2, 0.5, 1.1, 0.05); }";
    let constants = "class A { double kArmKp = 3.0, kArmKd = 0.1, kGVolts = 0.6, kMassKg = 4.0; }";
    let standard = "Kp: 3.0\nTi: 2.0\nTd: 0.1\nd_filter_tau: 0.02\noutput_limit: 12.0\ni_clamp: 1.0\n";
    for (file_name, contents, expected) in [
        (
            "A.java",
            wpilib,
            "acceleration=A.f[3] d=A.c[2] friction=A.f[0] gravity=A.f[1] i=A.c[1] p=A.c[0] velocity=A.f[2]",
        ),
        ("A.java", constants, "d=A.kArmKd gravity=A.kGVolts p=A.kArmKp"),
        ("a.ino", "PID oven(&Input, &Output, &Setpoint, 2, 5, 1, DIRECT);", "d=oven[5] i=oven[4] p=oven[3]"),
        ("a.py", "loop = PID(1.0, 0.1, 0.05, output_limits=(0, 9))", "d=loop[2] i=loop[1] p=loop[0]"),
        ("a.yaml", "pid: [1.0, 0.1, 0.05]", "d=pid[2] i=pid[1] p=pid[0]"),
        ("a.yaml", standard, "d_filter=0.02 limit=12.0 p=Kp td=Td ti=Ti"),
    ] {
        assert_loops(file_name, contents, &recording, &[&format!("target position voltage: {expected}")]);
    }
}

#[test]
fn cascade_joins_the_outer_command_to_the_inner_setpoint() {
    let recording = format_table("time,pos_target,pos,vel_target,vel,force", |row| {
        vec![row.time, row.target, row.position, row.speed_target, row.speed, row.force]
    });
    let expected =
        ["vel_target vel force: i=velocity.ki p=velocity.kp", "pos_target pos vel_target: p=position.kp"];
    assert_loops("a.yaml", "velocity: {kp: 8.0, ki: 1.0}\nposition: {kp: 3.0}\n", &recording, &expected);
}

#[test]
fn ros2_control_joints_are_matched_by_their_index_in_dof_names() {
    let parameters = "pid:\n  ros__parameters:\n    dof_names:\n      - joint2\n      - joint1\n    gains:\n      \
        joint1: {p: 1.0, i_clamp_max: 2.0}\n      joint2: {p: 2.0, u_clamp_max: 5.0}\n";
    let name_signals = |index| {
        ["reference", "feedback", "output"]
            .map(|field| format!("/pid/controller_state.dof_states[{index}].{field}"))
    };
    let recording =
        format_table(&format!("time,{},{}", name_signals(0).join(","), name_signals(1).join(",")), |row| {
            let first = [row.target, row.position, row.speed_target];
            [&[row.time][..], &first, &first.map(|value| 1.02 * value)].concat()
        });
    let expected = [
        format!("{}: p=pid.ros__parameters.gains.joint1.p", name_signals(1).join(" ")),
        format!("{}: limit=5.0 p=pid.ros__parameters.gains.joint2.p", name_signals(0).join(" ")),
    ];
    assert_loops("a.yaml", parameters, &recording, &[&expected[0], &expected[1]]);
}

#[test]
fn klipper_heater_that_is_off_is_left_out() {
    let table = format_table("", |row| {
        vec![
            50.0 * row.time,
            200.0 * row.target,
            22.0 + 178.0 * row.position,
            row.speed_target / 3.0,
            row.noise,
        ]
    });
    let format_line = |line: &str| {
        let [time, target, temperature, pwm, noise] = line.split(',').collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        let bed = 22.0 + 0.1 * noise.parse::<f64>().unwrap();
        format!(
            "Stats {time}: heater_bed: target=0 temp={bed:.1} pwm=0.000 extruder: target={target} temp={temperature} pwm={pwm}\n"
        )
    };
    let printer = "[extruder]\npid_Kp: 22.2\npid_Ki: 1.08\n[heater_bed]\npid_Kp: 54.0\npid_Ki: 0.77\n";
    let expected = "extruder.target extruder.temp extruder.pwm: i=extruder.pid_Ki p=extruder.pid_Kp";
    let draft = assert_loops(
        "printer.cfg",
        printer,
        &table.lines().map(format_line).collect::<String>(),
        &[expected],
    );
    assert!(draft.text.contains("when = \"extruder.target > 0\""));
}

#[test]
fn autopilot_rate_loops_take_missing_gains_and_the_first_trial_from_the_log() {
    let table =
        format_table("", |row| vec![1e6 * row.time, row.target, row.position, row.speed_target, row.target]);
    let header = "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n\
        FMT, 129, 31, PARM, QNf, TimeUS,Name,Value\nFMT, 130, 27, RATE, Qffff, TimeUS,RDes,R,ROut,AOut\n\
        PARM, 0, ATC_RAT_RLL_P, 0.12\nPARM, 0, ATC_RAT_RLL_D, 0.004\n";
    let rows = table.lines().map(|line| format!("RATE, {}\n", line.replacen(".00000", "", 1)));
    let parameters =
        "ATC_RAT_RLL_P,0.135\nATC_RAT_RLL_I,0.1\nATC_RAT_RLL_FF,0\nATC_RAT_RLL_FLTD,20\nATC_RAT_PIT_P,0.1\n";
    let expected = "RATE.RDes RATE.R RATE.ROut: d=0.004 d_cutoff=20.0 i=ATC_RAT_RLL_I p=ATC_RAT_RLL_P";
    let draft =
        assert_loops("a.param", parameters, &format!("{header}{}", rows.collect::<String>()), &[expected]);
    assert!(draft.text.contains("[trace]\nwhen = \"RATE.AOut > 0\""));
    let values: Vec<_> =
        draft.study.trials()[0].parameters.values().filter_map(crate::Value::number).collect();
    assert!(values.contains(&0.12) && values.contains(&0.1), "{values:?}");
}

#[test]
fn px4_and_betaflight_names_give_the_rate_loops() {
    let px4 =
        ["vehicle_rates_setpoint.pitch", "vehicle_angular_velocity.xyz[1]", "vehicle_torque_setpoint.xyz[1]"];
    let parameters =
        "1\t1\tMC_PITCHRATE_P\t0.15\t9\n1\t1\tMC_PITCHRATE_K\t1.0\t9\n1\t1\tMC_PITCH_P\t6.5\t9\n";
    let recording = format_position_loop(&format!("time,{},other", px4.join(",")));
    assert_loops(
        "a.params",
        parameters,
        &recording,
        &[&format!("{}: p=MC_PITCHRATE_P scale=1.0", px4.join(" "))],
    );
    let recording = format_position_loop("time,setpoint[2],gyroADC[2],axisP[2],motor[0]");
    let diff = "set p_yaw = 45\nset i_yaw = 80\nset d_yaw = 0\n";
    assert_loops("diff.txt", diff, &recording, &["setpoint[2] gyroADC[2]: i=i_yaw p=p_yaw"]);
}

#[test]
fn simplefoc_mode_selects_the_controller_of_a_headerless_monitor() {
    let sketch = "void setup() { motor.controller = MotionControlType::angle;\n\
        motor.PID_velocity.P = 0.2f; motor.P_angle.P = 20.0f; }";
    let recording = format_table("", |row| vec![row.target, row.force, row.speed, row.position]);
    let draft = run_init("a.ino", sketch, &[], &recording).unwrap();
    assert_eq!(draft.describe_loops(), ["1 4 2: p=setup.motor.P_angle.P"]);
    assert!(draft.written.trace.unwrap().not_imported.unwrap().contains("`period`"));
    assert!(draft.study.trials().is_empty() && draft.text.contains("[trace]\n# period = "));
}

#[test]
fn sketch_gives_the_clock_and_a_constant_setpoint() {
    let sketch = "double Setpoint = 1.0, Kp = 2.0;\nvoid setup() { pid.SetSampleTime(20); }";
    let recording = format_table("Input,Output", |row| vec![row.position, 3.0 * (1.0 - row.position)]);
    let draft = assert_loops("a.ino", sketch, &recording, &["1.0 Input Output: p=Kp"]);
    assert!(draft.text.contains("[trace]\nperiod = 0.02\n"));
    let sketch = "double Kp = 2.0;\nvoid loop() { Serial.print(millis()); }";
    let recording = format_table("", |row| vec![1000.0 * row.time, row.target, row.position]);
    let draft = assert_loops("a.ino", sketch, &recording, &["2 3: p=Kp"]);
    assert!(draft.text.contains("time_unit = \"ms\"\n"));
}

#[test]
fn wrapped_angle_gets_its_period() {
    let recording = format_table("time,target,heading", |row| {
        vec![row.time, (340.0 + 50.0 * row.target) % 360.0, (340.0 + 50.0 * row.position) % 360.0]
    });
    assert!(
        assert_loops("a.yaml", "kp: 3.0", &recording, &["target heading: p=kp"])
            .text
            .contains("wrap = 360.0")
    );
}

#[test]
fn range_of_a_zero_gain_follows_the_response_time() {
    let get_upper_ends = |time_scale: f64| {
        let recording = format_table("time_s,target,position", |row| {
            vec![time_scale * row.time, row.target, row.position]
        });
        let parameters =
            run_init("a.yaml", "kp: 3.0\nki: 0.0\nkd: 0.0\n", &[], &recording).unwrap().written.parameters;
        [0, 1, 2].map(|index| parameters[index].range.as_ref().unwrap().1.number().unwrap())
    };
    let ([fast_p, fast_i, fast_d], [slow_p, slow_i, slow_d]) = (get_upper_ends(1.0), get_upper_ends(100.0));
    assert_eq!([fast_p, slow_p], [60.0; 2]);
    assert!((fast_i / slow_i - 100.0).abs() < 1.0 && (slow_d / fast_d - 100.0).abs() < 1.0);
}

#[test]
fn ambiguous_controllers_are_refused_until_a_pattern_selects_one() {
    let (parameters, recording) =
        ("left: {kp: 1.0, ki: 0.2}\nright: {kp: 2.0}\n", format_position_loop("time,ref,y,u,n"));
    let message = run_init("a.yaml", parameters, &[], &recording).err().unwrap().to_string();
    for expected in ["`left.kp`, `right.kp`", "`y` following `ref`", "with a pattern", "[loops.main]"] {
        assert!(message.contains(expected), "{message}");
    }
    let draft = run_init("a.yaml", parameters, &["left.kp"], &recording).unwrap();
    assert_eq!(draft.describe_loops(), ["ref y u: i=0.2 p=left.kp"]);
}

#[test]
fn signal_that_does_not_follow_the_setpoint_is_no_feedback() {
    let recording = format_table("time,target,position,ambient", |row| {
        vec![row.time, row.target, 5000.0 + 4096.0 * row.position, 20.0 + row.noise]
    });
    let message = run_init("a.yaml", GAINS, &[], &recording).err().unwrap().to_string();
    let noise = format_table("time,command,random", |row| {
        vec![row.time, 0.01 + 0.001 * row.speed, if row.time == 0.0 { 3.0 } else { row.noise }]
    });
    assert!(run_init("a.yaml", GAINS, &[], &noise).is_err());
    assert!(message.contains("follows a setpoint; it has `time`, `target`, `position`"), "{message}");
}
