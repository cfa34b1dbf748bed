//! INI files and autopilots' parameters.

use retrim_files::Value;

use crate::{listing, parse};

#[test]
fn klipper_offers_what_it_uses_also_from_its_saved_block() {
    let text = "[extruder]\npid_Kp: 22.2 # 1\n#pid_Ki: 1.0\npin: PA1\nmesh_min: 10,20\n[gcode_macro  PARK]\nvariable_z = 5 ; 2\n\
        gcode:\n  G1 X10\n  speed: 3\n[probe]\npoints:\n  1.5, 2\n  3, 4\n\n#*# <--- SAVE_CONFIG --->\n#*# [extruder]\n\
        #*# pid_kp = 9.0\n#*# pid_ki = 1.08\n";
    let document = parse("printer.cfg", text);
    let expected = [
        "extruder.pid_Kp = 22.2",
        "extruder.mesh_min[0] = 10",
        "extruder.mesh_min[1] = 20",
        "gcode_macro PARK.variable_z = 5",
        "probe.points[0] = 1.5",
        "probe.points[1] = 2.0",
        "probe.points[2] = 3.0",
        "probe.points[3] = 4.0",
        "extruder.pid_ki = 1.08",
    ];
    assert_eq!(listing(&document), expected);
    assert!(document.find("extruder.pid_kp").unwrap_err().to_string().contains("line 2 overrides it"));
}

#[test]
fn each_autopilot_offers_the_value_that_wins() {
    for (name, text, expected) in [
        (
            "a.param",
            "#NOTE: 3\nRLL_P,0.1\nRLL_I,0,5\nRLL_P,0.4  # why\nFRAME 1 @READONLY",
            &["RLL_P = 0.4", "FRAME = 1"][..],
        ),
        (
            "a.params",
            "# Onboard\n1\t1\tP\t1\t9\n1\t1\tN\t2\t6\n1\t154\tP\t3\t9",
            &["P = 1.0", "N = 2", "component[154].P = 3.0"],
        ),
        (
            "4001_quad",
            "#!/bin/sh\n. ${R}rc\nparam set A 1\nparam set-default A 2\nparam set-default B 3\nif x\nthen\n\tparam set B 4\nfi\nset MIXER quad",
            &["A = 1", "B[1 of 2] = 3", "B[2 of 2] = 4"],
        ),
        (
            "diff.txt",
            "# diff all\naux 0 0 900\nset trim = 6,-1\nset smooth = OFF\nprofile 0\nset p_roll = 40\nprofile 1\nset p_roll = 50\nrateprofile 0\nset expo = 5",
            &[
                "trim[0] = 6",
                "trim[1] = -1",
                "smooth = false",
                "profile[0].p_roll = 40",
                "profile[1].p_roll = 50",
                "rateprofile[0].expo = 5",
            ],
        ),
    ] {
        assert_eq!(listing(&parse(name, text)), expected);
    }
}

#[test]
fn a_firmwares_whole_numbers_stay_whole_and_in_range() {
    for (name, text, wrong) in [
        ("diff.txt", "set p_roll = 40", Value::Real(40.5)),
        ("diff.txt", "set p_roll = 40", Value::Integer(251)),
        ("a.params", "1 1 N 2 2", Value::Integer(128)),
    ] {
        let document = parse(name, text);
        assert!(document.with_reals(&[(&document.places()[0], wrong)]).is_err());
    }
}
