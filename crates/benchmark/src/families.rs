//! The families of tasks, and the robot kinds of the development and the reporting set.

use retrim_math::{Random, derive_seed, digest};

use crate::mission_variants;
use crate::python::PythonError;
use crate::robots::{
    Generator, Robot, delfly, landscapes, loops, machines, manipulators, missions, surfaces, traced, vehicles,
};
use crate::task::Task;
use crate::third_party;
use crate::third_party_loops::{self, INEXPRESSIBLE, MANY_GAINS, SINGLE_LOOPS};
use crate::variants::{self, Variant};

/// The two sets share no seed, and no robot kind other than pure noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum TaskSet {
    /// For working on the tuner.
    Development,
    /// For published figures.
    Reporting,
}

impl TaskSet {
    /// The name on the command line and in the results directory.
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Development => "development",
            Self::Reporting => "reporting",
        }
    }
}

type Kinds = &'static [(&'static str, Generator)];

/// Robot kinds for each set, and the condition that a generated instance must meet.
struct RobotPool {
    development: Kinds,
    reporting: Kinds,
    is_valid: fn(&Robot) -> bool,
}

/// The start worked before the fault, and mostly fails after it.
fn is_broken(robot: &Robot) -> bool {
    let start = robot.space.start();
    robot.estimate_success(&start, 1.0) <= 0.25 && robot.estimate_success(&start, 0.0) >= 0.9
}

const REPAIRS: RobotPool = RobotPool {
    development: &[
        ("gripper", manipulators::generate_gripper),
        ("cart", vehicles::generate_cart),
        ("launcher", machines::generate_launcher),
        ("lander", vehicles::generate_lander),
    ],
    reporting: &[
        ("elevator", manipulators::generate_elevator),
        ("parking", vehicles::generate_parking_car),
        ("dispenser", machines::generate_dispenser),
        ("belt-picker", manipulators::generate_belt_picker),
    ],
    is_valid: is_broken,
};

const LANDSCAPES: RobotPool = RobotPool {
    development: &[
        ("delfly-random", delfly::generate_random_world),
        ("cliff", landscapes::generate_cliff),
        ("ridge", landscapes::generate_ridge),
        ("sparse", landscapes::generate_sparse),
    ],
    reporting: &[
        ("delfly-thesis", delfly::generate_thesis_world),
        ("banana", landscapes::generate_banana),
        ("box", landscapes::generate_box),
        ("funnel", landscapes::generate_funnel),
        ("rugged", landscapes::generate_rugged),
    ],
    is_valid: |robot| robot.estimate_success(&robot.space.start(), 1.0) <= 0.6,
};

const QUALITIES: RobotPool = RobotPool {
    development: &[
        ("winch", loops::generate_winch),
        ("cart-pole", loops::generate_cart_pole),
        ("oven", loops::generate_oven),
        ("belt-drive", loops::generate_belt_drive),
        ("hand-tuned", surfaces::generate_hand_tuned),
        ("runner", surfaces::generate_runner),
    ],
    reporting: &[
        ("multirotor", loops::generate_multirotor),
        ("tanks", loops::generate_tanks),
        ("gimbal", loops::generate_gimbal),
        ("line-follower", loops::generate_line_follower),
        ("gait", surfaces::generate_gait),
    ],
    is_valid: |robot| robot.estimate_success(&robot.space.start(), 1.0) >= 0.95,
};

const MISSIONS: RobotPool = RobotPool {
    development: &[("plain", missions::generate_plain), ("coupled", missions::generate_coupled)],
    reporting: &[
        ("branching", missions::generate_branching),
        ("noisy", missions::generate_noisy),
        ("tight", missions::generate_tight),
    ],
    is_valid: is_broken,
};

const NOISE_KINDS: Kinds = &[("noise", surfaces::generate_pure_noise)];
const NOISE: RobotPool = RobotPool { development: NOISE_KINDS, reporting: NOISE_KINDS, is_valid: |_| true };

const THIRD_PARTY_REPAIRS: &[&str] = &["repair/elevator", "repair/pick", "repair/parking"];
const THIRD_PARTY_QUALITIES: &[&str] = &["quality/arm", "quality/crane", "quality/walker"];

enum RobotSource {
    Generated(&'static RobotPool),
    /// Names of robots in `benchmarks/robots`. They belong to the reporting set.
    ThirdParty(&'static [&'static str]),
    /// Generated loops for development, and a change to what the tuner is told of them.
    Loops(&'static [traced::LoopKind], fn(&mut Vec<retrim_tune::Loop>)),
    /// The same for the names of loops in `benchmarks/loops`. They belong to the reporting set.
    ThirdPartyLoops(&'static [&'static str], fn(&mut Vec<retrim_tune::Loop>)),
}

/// A job on which tuners are compared.
pub struct Family {
    /// Its name on the command line and in the results.
    pub name: &'static str,
    /// The trial counts at which a run is scored.
    pub checkpoints: &'static [usize],
    /// The number of runs in a full comparison.
    pub run_count: usize,
    /// Whether it counts toward the overall score. The others measure one specific error, or need Python.
    pub is_scored: bool,
    robots: RobotSource,
    variants: &'static [(&'static str, Variant)],
}

const fn define_family(
    name: &'static str,
    checkpoints: &'static [usize],
    run_count: usize,
    robots: &'static RobotPool,
    variants: &'static [(&'static str, Variant)],
) -> Family {
    Family { name, checkpoints, run_count, is_scored: true, robots: RobotSource::Generated(robots), variants }
}

const fn define_third_party_family(
    name: &'static str,
    checkpoints: &'static [usize],
    robots: &'static [&'static str],
    variants: &'static [(&'static str, Variant)],
) -> Family {
    let (run_count, robots) = (18 * robots.len(), RobotSource::ThirdParty(robots));
    Family { name, checkpoints, run_count, is_scored: false, robots, variants }
}

const fn define_loop_family(
    name: &'static str,
    checkpoints: &'static [usize],
    run_count: usize,
    robots: RobotSource,
) -> Family {
    Family { name, checkpoints, run_count, is_scored: false, robots, variants: &[] }
}

/// A family of staged missions. Earlier builds read no behaviors, so it is compared with its own baselines.
const fn define_mission_family(
    name: &'static str,
    run_count: usize,
    variants: &'static [(&'static str, Variant)],
) -> Family {
    Family { is_scored: false, ..define_family(name, &[6, 12, 20], run_count, &MISSIONS, variants) }
}

const QUALITY_VARIANTS: &[(&str, Variant)] = &[
    ("noisy", variants::add_cost_noise),
    ("repeatable", variants::remove_noise),
    ("floor", variants::add_cost_floor),
    ("counts", variants::convert_cost_to_counts),
    ("heavy-tails", variants::add_cost_outliers),
    ("near-limit", variants::move_start_to_limit),
    ("score", variants::hide_limit),
];

/// Every family. Those that use one pool of robots get the same instances, so they can be compared by run.
pub const FAMILIES: &[Family] = &[
    define_family("landscapes", &[10, 20, 40], 200, &LANDSCAPES, &[("", |_, _| ())]),
    define_family("outcomes", &[10, 20, 40], 240, &REPAIRS, &[("", variants::remove_measurements)]),
    define_family("follows", &[3, 5, 8], 160, &REPAIRS, &[("", variants::remove_downstream)]),
    define_family("aims", &[5, 10, 20], 160, &REPAIRS, &[("", variants::remove_follows)]),
    define_family("mixed", &[3, 5, 8], 160, &REPAIRS, &[("", |_, _| ())]),
    define_family(
        "misdeclared",
        &[10, 20, 40],
        240,
        &REPAIRS,
        &[
            ("wrong-follows", variants::corrupt_follows),
            ("wrong-aims", variants::corrupt_aims),
            ("useless", variants::replace_measurements_with_noise),
            ("undeclared", variants::remove_declarations),
        ],
    ),
    define_family("quality", &[5, 10, 20, 40], 210, &QUALITIES, QUALITY_VARIANTS),
    define_family("noise", &[5, 10, 20], 160, &NOISE, &[("", variants::score_by_start)]),
    define_family(
        "rehearsal",
        &[3, 5, 10],
        80,
        &REPAIRS,
        &[("short", variants::add_simulator), ("wrong", variants::add_wrong_simulator)],
    ),
    define_family("situations", &[10, 20, 40], 160, &REPAIRS, &[("", variants::add_situations)]),
    define_family(
        "drift",
        &[30, 45, 60, 80],
        72,
        &REPAIRS,
        &[
            ("jump", variants::add_jump),
            ("creep", variants::add_creep),
            ("jump-outcomes", variants::add_unmeasured_jump),
        ],
    ),
    Family {
        is_scored: false,
        ..define_family("detection", &[60], 60, &REPAIRS, &[("", variants::halve_success)])
    },
    Family {
        is_scored: false,
        ..define_family("false-alarms", &[500], 20, &REPAIRS, &[("", variants::remove_fault)])
    },
    define_loop_family(
        "generated-loops",
        &[1, 2, 3, 5],
        48,
        RobotSource::Loops(traced::SINGLE_LOOPS, |_| ()),
    ),
    define_loop_family("generated-setups", &[3, 6], 12, RobotSource::Loops(traced::MULTIPLE_LOOPS, |_| ())),
    define_loop_family(
        "generated-wrong-roles",
        &[5, 20],
        24,
        RobotSource::Loops(traced::SINGLE_LOOPS, traced::rotate_roles),
    ),
    define_loop_family(
        "generated-no-loops",
        &[5, 20],
        24,
        RobotSource::Loops(traced::SINGLE_LOOPS, Vec::clear),
    ),
    define_loop_family("loops", &[1, 2, 3, 5], 40, RobotSource::ThirdPartyLoops(SINGLE_LOOPS, |_| ())),
    define_loop_family(
        "no-loops",
        &[1, 2, 3, 5, 10, 20],
        40,
        RobotSource::ThirdPartyLoops(SINGLE_LOOPS, Vec::clear),
    ),
    define_loop_family(
        "wrong-roles",
        &[5, 10, 20],
        40,
        RobotSource::ThirdPartyLoops(SINGLE_LOOPS, traced::rotate_roles),
    ),
    define_loop_family("many-gains", &[2, 3, 6], 12, RobotSource::ThirdPartyLoops(MANY_GAINS, |_| ())),
    define_loop_family(
        "inexpressible",
        &[3, 5, 10, 20],
        16,
        RobotSource::ThirdPartyLoops(INEXPRESSIBLE, |_| ()),
    ),
    define_loop_family(
        "inexpressible-no-loops",
        &[3, 5, 10, 20],
        16,
        RobotSource::ThirdPartyLoops(INEXPRESSIBLE, Vec::clear),
    ),
    define_mission_family("missions", 60, &[("", |_, _| ())]),
    define_mission_family("missions-failed-in", 30, &[("", mission_variants::report_failure_only)]),
    define_mission_family(
        "missions-misdeclared",
        45,
        &[
            ("some-wrong", mission_variants::corrupt_some_used_by),
            ("all-wrong", mission_variants::corrupt_all_used_by),
            ("no-used-by", mission_variants::remove_used_by),
        ],
    ),
    define_mission_family("missions-outcomes", 12, &[("", mission_variants::remove_behaviors)]),
    define_mission_family("missions-picked", 60, &[("", mission_variants::pick_values)]),
    define_third_party_family(
        "third-party-repair",
        &[3, 5, 8, 10, 20],
        THIRD_PARTY_REPAIRS,
        &[("", |_, _| ())],
    ),
    define_third_party_family(
        "third-party-aims",
        &[3, 5, 8, 10, 20],
        THIRD_PARTY_REPAIRS,
        &[("", variants::clear_follows)],
    ),
    define_third_party_family(
        "third-party-quality",
        &[5, 10, 20, 40],
        THIRD_PARTY_QUALITIES,
        &[("", |_, _| ())],
    ),
];

impl Family {
    /// The family with this name.
    pub fn find(name: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    /// Whether Python simulates its robots. Such a family runs only when it is named.
    pub fn is_third_party(&self) -> bool {
        matches!(self.robots, RobotSource::ThirdParty(_) | RobotSource::ThirdPartyLoops(..))
    }

    /// Whether it runs when no family is named. The others need Python, or spend long on finding each task's optimum.
    pub fn runs_by_default(&self) -> bool {
        !self.is_third_party() && !matches!(self.robots, RobotSource::Loops(..))
    }

    /// The number of trials in a run.
    pub fn count_trials(&self) -> usize {
        self.checkpoints.last().copied().unwrap_or(0)
    }

    /// The number of robot kinds in the reporting set.
    pub fn count_reporting_kinds(&self) -> usize {
        match self.robots {
            RobotSource::Generated(pool) => pool.reporting.len(),
            RobotSource::ThirdParty(names) | RobotSource::ThirdPartyLoops(names, _) => names.len(),
            RobotSource::Loops(kinds, _) => kinds.len(),
        }
    }

    /// A permutation of the reporting set's run indices in which the kind and the variant change with each run.
    pub fn interleave_index(&self, position: usize) -> usize {
        let (kind_count, variant_count) = (self.count_reporting_kinds(), self.variants.len().max(1));
        let (round, kind) = (position / kind_count, position % kind_count);
        (round - round % variant_count + (round + kind) % variant_count) * kind_count + kind
    }

    /// Generates the task of the run with this index. Runs cycle through the kinds, and then the variants.
    /// Only a third-party family can fail.
    pub fn generate_task(&self, set: TaskSet, run_index: usize) -> Result<Task, PythonError> {
        let seed = derive_seed(digest(0, set.get_name().as_bytes()), run_index as u64);
        let mut random = Random::new(seed);
        let (mut task, kind_count) = match self.robots {
            RobotSource::Generated(pool) => {
                let kinds = if set == TaskSet::Development { pool.development } else { pool.reporting };
                let (kind, generate_robot) = kinds[run_index % kinds.len()];
                let robot = std::iter::repeat_with(|| generate_robot(&mut random))
                    .take(1000)
                    .find(pool.is_valid)
                    .unwrap_or_else(|| {
                        panic!("the generator of `{kind}` produced no valid instance in 1000 draws")
                    });
                (Task::new(kind.into(), robot, seed >> 33), kinds.len())
            }
            RobotSource::Loops(kinds, declare) => {
                return Ok(traced::generate_task(kinds, run_index, declare, &mut random));
            }
            RobotSource::ThirdPartyLoops(names, declare) => {
                return third_party_loops::load_task(names, run_index, declare);
            }
            RobotSource::ThirdParty(names) => {
                let (name, instance) = (names[run_index % names.len()], run_index / names.len());
                (third_party::load_task(name, instance, self.count_trials())?, names.len())
            }
        };
        let (variant, apply_variant) = self.variants[run_index / kind_count % self.variants.len()];
        if !variant.is_empty() {
            task.kind += &format!("/{variant}");
        }
        apply_variant(&mut task, &mut random);
        Ok(task)
    }
}
