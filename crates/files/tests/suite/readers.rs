//! Generated files, read back by the programs that really read them: compilers, interpreters and a shell.
//!
//! A file holds many values in random styles, of which a random half is tuned. The reader prints them all.

use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use retrim_files::Value;

use crate::{folder_with, parse};

/// A way to write a value. `@` is its name, and `~` a real or `%` a whole number.
struct Style {
    code: &'static str,
    /// How the reader gets the number back.
    read: &'static str,
}

const fn style(code: &'static str, read: &'static str) -> Style {
    Style { code, read }
}

/// `read` takes the file's text and each value's expression, and returns the values.
fn check(
    name: &str,
    styles: &[Style],
    cases: u32,
    wrap: impl Fn(&str) -> String,
    read: impl Fn(&str, &[String]) -> Vec<f64>,
) {
    let real = "-?(0|[1-9][0-9]?)\\.[0-9]{1,3}|[1-9]\\.[0-9]e-[1-5]";
    let value = (0..styles.len(), real, 1..200_i64, prop::option::of((-99..99_i64, -6..3)));
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..<_>::default()
    };
    let run = TestRunner::new(config).run(
        &(prop::collection::vec(value, 120), any::<bool>()),
        |(values, windows)| {
            let (mut code, mut reads, mut expected) = (String::new(), Vec::new(), Vec::new());
            for (index, (style, real, whole, _)) in values.iter().enumerate() {
                let (Style { code: template, read }, name) = (&styles[*style], format!("K{index}_"));
                let (hole, number) =
                    if template.contains('%') { ("%", whole.to_string()) } else { ("~", real.clone()) };
                // A sign right after a minus would be another operator.
                let number = if template.contains("-~") { number.trim_start_matches('-') } else { &number };
                code += &(template.replace('@', &name).replace(hole, number) + "\n");
                reads.push(read.replace('@', &name));
                expected.push(number.parse::<f64>().unwrap());
            }
            let text = if windows { wrap(&code).replace('\n', "\r\n") } else { wrap(&code) };
            let document = parse(name, &text);
            assert_eq!(document.places().len(), values.len(), "{text}");
            let mut edits = Vec::new();
            for ((place, (style, .., other)), expected) in
                document.places().iter().zip(&values).zip(&mut expected)
            {
                let Some((digits, exponent)) = *other else { continue };
                let is_whole = styles[*style].code.contains('%') && place.value.type_name() == "integer";
                let value = if is_whole {
                    Value::Integer(digits.abs())
                } else {
                    Value::Real(format!("{digits}e{exponent}").parse().unwrap())
                };
                *expected = value.number();
                edits.push((document.find(&place.at).unwrap(), value));
            }
            let found = read(&document.with_reals(&edits).unwrap(), &reads);
            assert_eq!(found.len(), expected.len());
            for ((found, expected), read) in found.iter().zip(expected).zip(reads) {
                // A `float` has seven digits.
                assert!(
                    (found - expected).abs() <= 1e-6 * expected.abs(),
                    "{read} is {found}, not {expected}"
                );
            }
            Ok(())
        },
    );
    run.unwrap();
}

/// The numbers that a shell command prints in a folder with these files.
fn printed(files: &[(&str, &str)], command: &str) -> Vec<f64> {
    let folder = folder_with(files);
    let output = Command::new("sh").args(["-c", command]).current_dir(folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)
        .unwrap()
        .split_whitespace()
        .map(|number| number.parse().unwrap())
        .collect()
}

fn is_installed(program: &str) -> bool {
    let is_there = Command::new(program).arg("--version").output().is_ok();
    if !is_there {
        eprintln!("skipped: `{program}` is not installed");
    }
    is_there
}

fn each(reads: &[String], line: impl Fn(&str) -> String) -> String {
    reads.iter().map(|read| line(read)).collect()
}

#[test]
fn a_cpp_compiler_reads_what_was_written() {
    let styles = [
        style("#define @ ~f // was 2", "@"),
        style("#define @ (zero-~) /* 3 */", "-@"),
        style("#define @ %u", "@"),
        style("constexpr float @ = %;", "@"),
        style("const double @[] = { zero, ~ };", "@[1]"),
        style("struct @ { static constexpr double kP{~}; };", "@::kP"),
        style("const Pair @ = { .a = zero, .b = zero-~f };", "-@.b"),
        style("namespace @ { const unsigned char n = %; }", "@::n"),
    ];
    let read = |text: &str, reads: &[String]| {
        let prints = each(reads, |read| format!("printf(\"%.17g \", (double)({read}));\n"));
        let head = "#include <stdio.h>\nconst float zero = 0; struct Pair { float a, b; };\n#include \"a.h\"";
        let main = format!("{head}\nint main() {{ {prints} }}");
        printed(&[("a.h", text), ("main.cpp", &main)], "c++ -std=c++2a main.cpp -o main && ./main")
    };
    if is_installed("c++") {
        check("a.h", &styles, 3, str::to_owned, read);
    }
}

#[test]
fn a_java_compiler_reads_what_was_written() {
    let styles = [
        style("static final double @ = ~; // 2", "@"),
        style("static float @ = %;", "@"),
        style("static float @ = zero-~F;", "-@"),
        style("static long @ = %L;", "@"),
        style("static class @ { static double[] k = { zero, Double.valueOf(~) }; }", "@.k[1]"),
    ];
    let read = |text: &str, reads: &[String]| {
        let prints = each(reads, |read| format!("System.out.println({read});\n"));
        let main =
            format!("class Main extends A {{ public static void main(String[] no) {{ {prints} }} }}\n{text}");
        printed(&[("Main.java", &main)], "java -Xshare:auto -XX:TieredStopAtLevel=1 Main.java")
    };
    if is_installed("javac") {
        check("A.java", &styles, 1, |code| format!("class A {{ static float zero;\n{code}}}"), read);
    }
}

#[test]
fn python_reads_what_was_written() {
    let styles = [
        style("@ = ~  # 2", "@"),
        style("@: float = %", "@"),
        style("@ = zero-~", "-@"),
        style("@ = {'a 1': [zero, (~)], 'b': '3'}", "@['a 1'][1]"),
        style("@ = dict(gain=%,\n  on=None)", "@['gain']"),
        style("class @:\n  '''4'''\n  def __init__(self, k=~): self.k = k", "@().k"),
    ];
    check("a.py", &styles, 4, str::to_owned, |text, reads| {
        let program = format!("zero = 0\n{text}\n{}", each(reads, |read| format!("print({read})\n")));
        printed(&[("a.py", &program)], "python3 a.py")
    });
}

#[test]
fn lua_reads_what_was_written() {
    let styles = [
        style("@ = ~ -- 2", "@"),
        style("@ = zero-~", "-@"),
        style("T.@ = { a = '3', [\"b\"] = { zero, % } }", "T.@.b[2]"),
        style("@, _ = tonumber(~), nil", "@"),
    ];
    check("a.lua", &styles, 16, str::to_owned, |text, reads| {
        let program = format!("zero, T = 0, {{}}\n{text}\nreturn {{ {} }}", reads.join(", "));
        mlua::Lua::new().load(program).eval().unwrap()
    });
}

#[test]
fn pythons_configparser_reads_what_was_written_as_klipper_does() {
    let styles = [
        style("[@]\ngain: ~ # 2", "c['@']['gain']"),
        style("[fan @]\n; 3\ngcode:\n  G1 X10\n  v = 4\nSpeed=%", "c['fan @']['speed']"),
        style("[@]\nat = 0, 0\nat =\n  ~, x", "c['@']['at'].split(',')[0]"),
    ];
    check("printer.cfg", &styles, 4, str::to_owned, |text, reads| {
        let open = "import configparser\nc = configparser.RawConfigParser(strict=False, inline_comment_prefixes=('#', ';'))";
        let program = format!("{open}\nc.read('a.cfg')\n{}", each(reads, |read| format!("print({read})\n")));
        printed(&[("a.cfg", text), ("read.py", &program)], "python3 read.py")
    });
}

#[test]
fn a_shell_reads_what_was_written_for_each_autopilot() {
    let px4 = [style("param set-default @ ~ # 2", "@"), style("param set @ 3\n\tparam  set @ %", "@")];
    let ardupilot = [style("@,~", "@"), style("@\t% # 2", "@"), style("@ 3\n@=~", "@")];
    let ground_control = [style("1\t1\t@\t~\t9", "@"), style("# 2\n1\t1\t@\t%\t6", "@")];
    let betaflight = [style("set @ = %", "@"), style("# set @ = 2\nset @=%", "@")];
    // Each format's lines become the shell's assignments.
    let through = |filter: &str| {
        let filter = filter.to_owned();
        move |text: &str, reads: &[String]| {
            let prints = each(reads, |read| format!("echo ${read}\n"));
            printed(
                &[("a", text)],
                &format!("tr -d '\\r' < a | {filter} > b; param() {{ eval $2=$3; }}; . ./b; {prints}"),
            )
        }
    };
    check("4001_quad", &px4, 4, str::to_owned, through("cat"));
    check("a.parm", &ardupilot, 4, str::to_owned, through("awk -F'[,= \t]' '{ print $1 \"=\" $2 }'"));
    check("a.params", &ground_control, 4, str::to_owned, through("awk '!/^#/ { print $3 \"=\" $4 }'"));
    check("diff.txt", &betaflight, 4, str::to_owned, through("sed 's/^set//; s/ //g'"));
}
