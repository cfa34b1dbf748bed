//! Time and peak memory to scan a file and rewrite every value in it, as the file grows.
//!
//! `cargo bench -p retrim-files`. Each case runs in a process of its own, whose peak memory Linux reports.

use std::fmt::Write;
use std::hint::black_box;
use std::process::Command;

use retrim_files::{Document, Value};

/// A little more than Nav2's `nav2_tree_nodes.xml`, the largest real file that we test on.
const BASE_BYTES: usize = 60_000;

/// A file dense with values. The tree's nodes are alike and mostly unnamed, which is the hard case.
fn generate(format: &str, bytes: usize) -> String {
    let (start, end) = match format {
        "xml" => ("<root BTCPP_format=\"4\"><BehaviorTree ID=\"Main\">\n", "</BehaviorTree></root>"),
        "urdf" => ("<robot>\n", "</robot>"),
        "java" => ("class Constants {\n", "}"),
        "json" => ("{\n", "\"end\": null}"),
        _ => ("", ""),
    };
    let (mut text, mut n) = (start.to_owned(), 0);
    while text.len() < bytes {
        n += 1;
        _ = match format {
            "xml" => writeln!(
                text,
                "  <Sequence _while=\"zone == 'z{}' &amp;&amp; range &lt; 2.5\">\n    <Kick mode=\"m{}\" speed=\"0.8\"/>\n    \
                 <Wait seconds=\"5\"/>\n    <Go pose=\"1.0;0;0.5\" name=\"go {n}\"/>\n  </Sequence>",
                n / 3,
                n % 7
            ),
            "yaml" => writeln!(
                text,
                "node_{n}:  # Größe\n  ros__parameters:\n    frame: base_link\n    vx_max: 0.5\n    limits: [0.26, 0.0, 1.0]"
            ),
            "json" => writeln!(
                text,
                r#"  "node_{n}": {{"frame": "base_link", "vx_max": 0.5, "limits": [0.26, 0.0, 1.0]}},"#
            ),
            "urdf" => writeln!(
                text,
                "  <joint name=\"j{n}\" type=\"revolute\">\n    <origin xyz=\"0 0.1 0.25\"/>\n    <parent link=\"base\"/>\n    \
                 <dynamics damping=\"0.4\"/>\n    <lag>0.02</lag>\n  </joint>"
            ),
            "cfg" => writeln!(text, "[heater h{n}]\npin: PA1\npid_Kp: 22.2  # tuned\nlimits: 0.26, 0.0, 1.0"),
            "param" => writeln!(text, "ATC_RAT_{n}_P,0.135"),
            "h" => writeln!(
                text,
                "#define GAIN_{n} 0.4f\nstruct Arm{n} {{ double kp = 0.5; float limits[2] = {{0.26, 1.0}}; }};"
            ),
            "java" => writeln!(
                text,
                "  static class Arm{n} {{ static double kP = 0.5; Pid pid = new Pid(1.0, 0.1, rate(50)); }}"
            ),
            "py" => writeln!(
                text,
                "class Arm{n}:\n    kp: float = 0.5\n    pid = Pid(1.0, limits={{'low': -0.26}})"
            ),
            "lua" => writeln!(
                text,
                "arm_{n} = {{ frame = 'base', vx_max = 0.5, limits = {{ 0.26, math.rad(30) }} }}"
            ),
            _ => writeln!(
                text,
                "[node_{n}.parameters]\nframe = \"base_link\"\nvx_max = 0.5\nlimits = [0.26, 0.0, 1.0]"
            ),
        };
    }
    text + end
}

fn peak_kilobytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    peak.unwrap_or(f64::NAN)
}

/// Seconds on the processor for one call, on average over half a second of them.
fn cpu_seconds(mut work: impl FnMut()) -> f64 {
    let now = || {
        let statistics = std::fs::read_to_string("/proc/self/schedstat").expect("this benchmark needs Linux");
        statistics.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
    };
    let (start, mut calls) = (now(), 0.0);
    while now() - start < 0.5 {
        work();
        calls += 1.0;
    }
    (now() - start) / calls
}

/// The baseline: reading the file with a common parser, which finds no addresses and writes nothing.
fn only_parse(format: &str, text: &str) {
    let syntax_tree = |grammar: tree_sitter::Language| {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&grammar).unwrap();
        black_box(parser.parse(text, None).unwrap());
    };
    match format {
        "h" => syntax_tree(tree_sitter_cpp::LANGUAGE.into()),
        "java" => syntax_tree(tree_sitter_java::LANGUAGE.into()),
        "py" => syntax_tree(tree_sitter_python::LANGUAGE.into()),
        "lua" => syntax_tree(tree_sitter_lua::LANGUAGE.into()),
        "cfg" => drop(black_box(ini::Ini::load_from_str(text).unwrap())),
        "param" => {
            let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
            black_box(rows.deserialize().map(Result::unwrap).collect::<Vec<(String, f64)>>());
        }
        "xml" | "urdf" => drop(black_box(roxmltree::Document::parse(text).unwrap())),
        "yaml" => drop(black_box(serde_yaml_ng::from_str::<serde_yaml_ng::Value>(text).unwrap())),
        "json" => drop(black_box(serde_json::from_str::<serde_json::Value>(text).unwrap())),
        _ => drop(black_box(text.parse::<toml::Table>().unwrap())),
    }
}

fn measure(format: &str, times: usize) {
    let text = generate(format, BASE_BYTES * times);
    let rewrite = || {
        let document = Document::parse(format!("file.{format}"), text.clone()).unwrap();
        let values: Vec<_> = document.places().iter().map(|place| (place, Value::Integer(7))).collect();
        black_box(document.with_values(&values).unwrap());
        values.len()
    };
    let (before, count, bytes) = (peak_kilobytes(), rewrite(), text.len() as f64);
    let megabytes = (peak_kilobytes() - before) / 1024.0;
    let milliseconds = 1e3 * cpu_seconds(|| _ = rewrite());
    let scan = 1e3 * cpu_seconds(|| drop(black_box(Document::parse(format!("file.{format}"), text.clone()))));
    let baseline = 1e3 * cpu_seconds(|| only_parse(format, &text));
    let (per_byte, ratio) = (scan * 1e6 / bytes, scan / baseline);
    println!(
        "{format:6} {bytes:8} {count:7} {scan:8.1} {per_byte:8.1} {baseline:10.1} {ratio:6.1} {milliseconds:12.1} \
         {megabytes:8.1}"
    );
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if let [_, format, times] = &arguments[..] {
        return measure(format, times.parse().unwrap());
    }
    println!("format    bytes  values  scan ms  ns/byte  parser ms  ratio  rewrite, ms       MB");
    for format in ["xml", "urdf", "yaml", "json", "toml", "cfg", "param", "h", "java", "py", "lua"] {
        for times in ["1", "10", "100"] {
            assert!(Command::new(&arguments[0]).args([format, times]).status().unwrap().success());
        }
    }
}
