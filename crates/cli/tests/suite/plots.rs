//! The report's plots and means agree with the raw trials. Values are read back from the SVG through its tick labels.

use serde_json::Value;

use crate::support::Lab;

type Point = [f64; 2];

/// One saved plot.
struct Svg {
    title: String,
    text: String,
}

fn parse_numbers(text: &str) -> Vec<f64> {
    text.split([' ', 'l']).map(|number| number.parse().unwrap()).collect()
}

impl Svg {
    /// The pixel and the value of the first and the last tick of an axis: 0 is horizontal.
    fn read_scale(&self, axis: usize) -> [Point; 2] {
        let document = roxmltree::Document::parse(&self.text).unwrap();
        let (class, attribute, offset) = [("mid", "x", 0.0), ("end", "y", 4.0)][axis];
        let labels = document.root_element().children().filter(|node| node.attribute("class") == Some(class));
        let ticks: Vec<Point> = labels
            .filter_map(|node| {
                let value = node.text()?.replace('−', "-").parse().ok()?;
                Some([node.attribute(attribute)?.parse::<f64>().ok()? - offset, value])
            })
            .collect();
        [ticks[0], ticks[ticks.len() - 1]]
    }

    /// The pixels of the markers, or of the line's vertices, in the data area's paths of this `class`.
    fn read_pixels(&self, class: &str) -> Vec<Point> {
        let document = roxmltree::Document::parse(&self.text).unwrap();
        let area = document.root_element().children().find(|node| node.has_tag_name("svg")).unwrap();
        let paths = area.children().filter(|node| node.attribute("class") == Some(class));
        let subpaths = paths.flat_map(|path| path.attribute("d").unwrap().split('M').skip(1));
        let read_subpath = |subpath: &str| {
            let numbers = parse_numbers(subpath.split(['m', 'h']).next().unwrap());
            let accumulate = |pixel: &mut Point, step: &Point| {
                *pixel = [pixel[0] + step[0], pixel[1] + step[1]];
                Some(*pixel)
            };
            numbers.as_chunks().0.iter().scan([0.0; 2], accumulate).collect::<Vec<_>>()
        };
        subpaths.flat_map(read_subpath).collect()
    }

    fn to_pixel(&self, point: Point) -> Point {
        [0, 1].map(|axis| {
            let [low, high] = self.read_scale(axis);
            low[0] + (point[axis] - low[1]) / (high[1] - low[1]) * (high[0] - low[0])
        })
    }

    /// Asserts that the paths of this `class` hold each of the `expected` points and no other, to within a pixel.
    #[track_caller]
    fn assert_points(&self, class: &str, expected: impl IntoIterator<Item = Point>) {
        let actual = self.read_pixels(class);
        let expected: Vec<Point> = expected.into_iter().map(|point| self.to_pixel(point)).collect();
        let is_subset = |some: &[Point], all: &[Point]| {
            some.iter().all(|a| all.iter().any(|b| (a[0] - b[0]).abs().max((a[1] - b[1]).abs()) < 1.3))
        };
        assert!(
            !expected.is_empty() && is_subset(&actual, &expected) && is_subset(&expected, &actual),
            "`{class}` in `{}` is {actual:?}, expected {expected:?}",
            self.title
        );
    }
}

fn save_plots(lab: &Lab) -> Vec<Svg> {
    lab.run("report --plots plots").ok();
    let read_plot = |entry: std::io::Result<std::fs::DirEntry>| {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        Svg { title: text.split(['<', '>']).nth(4).unwrap().into(), text }
    };
    std::fs::read_dir(lab.path("plots")).unwrap().map(read_plot).collect()
}

#[track_caller]
fn find_plot<'a>(plots: &'a [Svg], title: &str) -> &'a Svg {
    plots.iter().find(|plot| plot.title == title).unwrap_or_else(|| panic!("no plot is titled `{title}`"))
}

const LOOP: &str = "
seed = 1
[parameters.gain]
file = 'robot.yaml'
at = 'gain'
range = [0.0, 1.0]
[measurements.error]
from = 'position'
setpoint = 'target'
take = 'rms'
unit = 'rad'
goal = 'min'
[measurements.effort]
unit = 'A'
goal = 'min'
weight = 0.05
max = 4.0
";

/// A response to a step from 0 to 1 at 1 s, which `gain` speeds up. `number` makes each recording differ.
fn simulate_step(gain: f64, number: usize) -> Vec<Point> {
    let respond =
        |time: f64| (1.0 - (1.0 - gain).powf((time - 1.0).max(0.0))) * (1.0 + 0.001 * number as f64);
    (0..=8).map(f64::from).map(|time| [time, respond(time)]).collect()
}

fn tell_step(lab: &Lab, number: usize, gain: f64) {
    let rows = simulate_step(gain, number)
        .into_iter()
        .map(|[time, value]| format!("{time},{value},{}\n", time.min(1.0)));
    lab.write("trace.csv", &format!("time,position,target\n{}", rows.collect::<String>()));
    lab.run(&format!(
        "tell {number} success effort={} --trace trace.csv",
        1.0 + 4.0 * gain + 0.01 * number as f64
    ))
    .ok();
}

#[test]
fn plots_and_means_match_the_trials() {
    let lab = Lab::new(LOOP);
    lab.write("robot.yaml", "gain: 0.1\n");
    for (number, gain) in (1..).zip([0.1, 0.3, 0.9, 0.6, 0.1, 0.5]) {
        lab.run(&format!("ask --set gain={gain}")).ok();
        tell_step(&lab, number, gain);
    }
    let recommended = lab.run("verify -n 5 --json").json()["parameters"]["gain"].as_f64().unwrap();
    for number in 7..=11 {
        lab.run("ask").ok();
        tell_step(&lab, number, recommended);
    }
    let (plots, trials, best) = (save_plots(&lab), lab.history(), lab.run("best --json").json());
    let get_number = |value: &Value, pointer: &str| value.pointer(pointer).unwrap().as_f64().unwrap();

    let position = find_plot(&plots, "position");
    position.assert_points("line s1", simulate_step(0.1, 5));
    position.assert_points("line s0", simulate_step(recommended, 11));
    position.assert_points("line s6", (0..=8).map(f64::from).map(|time| [time, time.min(1.0)]));
    assert!(position.text.contains(">position (rad)<") && position.text.contains(">setpoint<"));

    // A failure is a square by trial, and a cross against a parameter.
    for (title, x, y, failure_class) in [
        ("Success by trial", "/trial", None, "solid f4"),
        ("Success by gain", "/parameters/gain", None, "line s1"),
        ("gain", "/trial", Some("/parameters/gain"), "solid f4"),
        ("error by trial", "/trial", Some("/measurements/error"), "solid f4"),
        ("effort by trial", "/trial", Some("/measurements/effort"), "solid f4"),
        ("error by gain", "/parameters/gain", Some("/measurements/error"), "line s1"),
        ("effort by gain", "/parameters/gain", Some("/measurements/effort"), "line s1"),
    ] {
        for (kind, class, height) in [("success", "solid f2", 100.0), ("failure", failure_class, 0.0)] {
            let own = trials.iter().filter(|trial| trial["kind"] == kind);
            let points = own.map(|trial| [get_number(trial, x), y.map_or(height, |y| get_number(trial, y))]);
            find_plot(&plots, title).assert_points(class, points);
        }
    }
    let compute_rate = |count: usize| {
        let window = &trials[count.saturating_sub(10)..count];
        100.0 * window.iter().filter(|trial| trial["kind"] == "success").count() as f64 / window.len() as f64
    };
    find_plot(&plots, "Success by trial")
        .assert_points("line s0", (1..=11).map(|count| [count as f64, compute_rate(count)]));

    let trade_off = find_plot(&plots, "effort against error");
    assert!(trade_off.text.contains(">error (rad)<") && trade_off.text.contains(">effort (A)<"));
    for (gain, key, class) in [(0.1, "/start", "solid f7"), (recommended, "", "solid f1")] {
        let means = ["error", "effort"].map(|name| {
            let own = trials.iter().filter(|trial| trial["parameters"]["gain"] == gain);
            let values: Vec<f64> = own.map(|trial| trial["measurements"][name].as_f64().unwrap()).collect();
            let stated = get_number(&best, &format!("/measurements/{name}{key}/estimate"));
            let actual = values.iter().sum::<f64>() / values.len() as f64;
            assert!(
                (stated / actual - 1.0).abs() < 0.05,
                "{name} at gain {gain}: {stated}, measured {actual}"
            );
            stated
        });
        trade_off.assert_points(class, [means]);
    }
    let verified_mean =
        trials[6..].iter().map(|trial| get_number(trial, "/measurements/effort")).sum::<f64>() / 5.0;
    assert!(
        (get_number(&best, "/verifications/0/measurements/effort/estimate") - verified_mean).abs() < 1e-9
    );

    let html = lab.read("report.html");
    for text in
        ["<td>start</td>", "<td>recommended</td>", "apply --in-place", r#"class="tag bad">past a limit"#]
    {
        assert!(html.contains(text), "{text}");
    }
    lab.shell("retrim apply --in-place; retrim report").ok();
    let html = lab.read("report.html");
    assert!(html.contains("Your files hold this setting") && !html.to_lowercase().contains("apply"));
}

#[test]
fn last_goal_and_rare_failures_are_drawn_in_a_long_study() {
    let tables: String = (1..=13).map(|index| format!("[measurements.m{index}]\n")).collect();
    let lab = Lab::new(&format!("[parameters.gain]\nstart = 0.5\nrange = [0.0, 1.0]\n{tables}goal = 'min'"));
    let (names, values) = ((1..=13).map(|index| format!(",m{index}")).collect::<String>(), ",1".repeat(12));
    let rows = (1..=200).map(|number| {
        format!("0.5,{}{values},{}\n", if number % 90 == 0 { "crash" } else { "success" }, 1 + number % 7)
    });
    lab.write("log.csv", &format!("gain,outcome{names}\n{}", rows.collect::<String>()));
    lab.run("history --import log.csv").ok();
    let plots = save_plots(&lab);
    find_plot(&plots, "Success by trial").assert_points("line s1", [[90.0, 0.0], [180.0, 0.0]]);
    find_plot(&plots, "m13 by trial").assert_points("line s1", [[90.0, 7.0], [180.0, 6.0]]);

    // The model knows nothing away from the one setting, and its interval must not flatten the trials.
    let by_gain = find_plot(&plots, "m13 by gain");
    assert!(by_gain.to_pixel([0.5, 1.0])[1] - by_gain.to_pixel([0.5, 7.0])[1] > 65.0);
}
