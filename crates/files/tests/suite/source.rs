//! What is offered in source code, under which address, and how it is written.

use retrim_files::{Typing, Value};

use crate::{listing, parse};

/// Each line of code, with what it alone must offer.
fn check(name: &str, lines: &[(&str, &str)]) {
    for (code, expected) in lines {
        let document = parse(name, &format!("{code}\n"));
        assert_eq!(listing(&document).join("; "), *expected, "{code}");
        assert_eq!(document.warnings(), [], "{code}");
        // Any other numbers leave every address where it is.
        for other in [-7, 1] {
            let fits = |place: &&retrim_files::Place| {
                place.value.type_name() != "switch" && place.typing.bounds().0 <= other as f64
            };
            let values: Vec<_> =
                document.places().iter().filter(fits).map(|place| (place, Value::Integer(other))).collect();
            let tuned = parse(name, &document.with_reals(&values).unwrap());
            let blanks = |document: &retrim_files::Document| {
                document.without(document.places().iter().map(|place| place.span.clone()).collect())
            };
            assert_eq!(blanks(&tuned), blanks(&document));
            for (place, _) in values {
                assert_eq!(tuned.find(&place.at).unwrap().value.number(), other as f64, "{}", tuned.text());
            }
        }
    }
}

#[test]
fn c_and_cpp() {
    check(
        "a.ino",
        &[
            ("#define KP 0.4f // was 0.5\n#define KI (1.5e-3) /* 2 */", "KP = 0.4; KI = 0.0015"),
            (
                "#define STEPS { 80, \\\n 80.5 }\n#define TILT (30 * PI)",
                "STEPS[0] = 80; STEPS[1] = 80.5; TILT = 30",
            ),
            ("#define SQ(x) (x*2)\n#define NAME \"a 3\"\n#define MASK (1 << 3)\nenum { A = 1 };", ""),
            (
                "#if 0\n#define V 3\n#elif W > 2\n#define V 1u\n#else\n#define V 2UL\n#endif",
                "V[1 of 2] = 1; V[2 of 2] = 2",
            ),
            ("PARAM_DEFINE_FLOAT(ROLL_P, 6.5f);\r#define A 1\r#define B 2", "ROLL_P = 6.5; A = 1; B = 2"),
            (
                "#define A 1 // a /* b\n#define B 2 /* c */\nconst float PROGMEM k = 1.5;",
                "A = 1; B = 2; k = 1.5",
            ),
            (
                "P p = {\n#ifdef X\n  .k = 1.5, // a\n#else\n  .k = 2.5,\n#endif\n};",
                "p.k[1 of 2] = 1.5; p.k[2 of 2] = 2.5",
            ),
            ("class ARM_PUBLIC Arm {\n  Q_OBJECT\n  double k = 0.5;\n};", "Arm.k = 0.5"),
            ("namespace d { constexpr float kMax = 2, kMin = -.5F; }", "d.kMax = 2.0; d.kMin = -0.5"),
            ("const uint8_t pwm[2] = {010, 0x30}; auto v = 3_mps;", "pwm[0] = 8; pwm[1] = 48; v = 3.0"),
            (
                "struct G { double kp{1}; int n = 1'000; unsigned b : 3; virtual void f() = 0; };",
                "G.kp = 1.0; G.n = 1000",
            ),
            (
                "Pid::Pid(double dt = 0.02) : kp_(0.5) { this->on = true; }",
                "Pid.dt = 0.02; Pid.kp_ = 0.5; Pid.on = true",
            ),
            (
                "PID pid(&in, 2.0, 5.5); G g = {.kp = 1.0, .lim = {.hi = 3}};",
                "pid[1] = 2.0; pid[2] = 5.5; g.kp = 1.0; g.lim.hi = 3",
            ),
            (
                "void f() { declare_parameter<double>(\"speed\", 0.5); m->set(120); }",
                "f.speed = 0.5; f.m.set = 120",
            ),
            ("void f() { Eigen::Vector2d q; q << 1, 2.5; }", "f.q[0] = 1.0; f.q[1] = 2.5"),
            (
                "float u = 0.5*e[1]-2.0f*x(0) + v.at(2), k = (Real)1.5;",
                "u[1 of 2] = 0.5; u[2 of 2] = 2.0; k = 1.5",
            ),
            ("void f() { if (e < 0.5 && p->d > -0.1 && m == 2) return; }", "f.if(e) = 0.5; f.if(p.d) = -0.1"),
            ("int f() { for (int i = 0; i < 9; i += 2) { printf(\"4\", 5); } return 1; }", ""),
        ],
    );
}

#[test]
fn java() {
    check(
        "A.java",
        &[
            (
                "class Constants { static class Drive { static final double kP = 1; } }",
                "Constants.Drive.kP = 1.0",
            ),
            (
                "@Order(3) class A { double w = Units.inchesToMeters(26.5); int[] a = new int[4]; }",
                "A.w = 26.5",
            ),
            (
                "class A { long t = 5L; double[] b = new double[] {1, -2d}; }",
                "A.t = 5; A.b[0] = 1.0; A.b[1] = -2.0",
            ),
            (
                "class A { Slot g = new Slot().withKP(100).withKD(0.5); }",
                "A.g.withKP = 100; A.g.withKD = 0.5",
            ),
            (
                "class A { A() { cfg.loop.sensor(X).pid(0.04, 0).max(1); } }",
                "A.cfg.loop.pid[0] = 0.04; A.cfg.loop.pid[1] = 0; A.cfg.loop.max = 1",
            ),
            ("enum Level { LOW(0.5), @Deprecated HIGH(1.5) }", "Level.LOW = 0.5; Level.HIGH = 1.5"),
        ],
    );
}

#[test]
fn python() {
    check(
        "a.py",
        &[
            ("'''1.5'''\nKP, KI = 1.0, -2  # 3\nT: float = 2\nx: float", "KP = 1.0; KI = -2; T = 2.0"),
            ("G = {'hip': {\"kp\": 30}, **rest}\ncfg['a'] = 1_000.5", "G.hip.kp = 30; cfg.a = 1000.5"),
            (
                "@dataclass(order=True)\nclass Cart:\n  w: list[float] = field(default_factory=lambda: [1])",
                "Cart.w[0] = 1.0",
            ),
            (
                "class C:\n  def __init__(self, kp=0.5, s='3'):\n    self.pid = PID(1, 0.1, lim=2)",
                "C.kp = 0.5; C.pid[0] = 1; C.pid[1] = 0.1; C.pid.lim = 2",
            ),
            (
                "u = a[0]-0.3*b[1:2] + 2j + x**2\nr = 0.5**2\nq = np.zeros((3, 4)).sum(axis=0)",
                "u = 0.3; r = 0.5",
            ),
            ("for i in range(9):\n  print(f'{x:.2f} {3}', 4)", ""),
            ("p.add_argument('-k', '--gain', type=float, default=2)", "gain = 2.0"),
            ("n.declare_parameters('', [('kp', 1.5)])", "n.declare_parameters[1].kp = 1.5"),
            (
                "ld = LD([DeclareLaunchArgument('v', default_value='0.4'), Node(name='n', parameters=[{'k': 2}])])",
                "ld.v = 0.4; ld.n.parameters[0].k = 2",
            ),
        ],
    );
}

#[test]
fn lua() {
    check(
        "a.lua",
        &[
            (
                "options = { a = 5e-3, [\"k\"] = true, w = {1., -2} } -- c = 3",
                "options.a = 0.005; options.k = true; options.w[0] = 1.0; options.w[1] = -2",
            ),
            ("local a <const>, b = 010, 2\nT.m.angle = math.rad(0.1)", "a = 10; b = 2; T.m.angle = 0.1"),
            ("function M.f(x) local k = x[1]-0.5 return f, 100 end", "M.f.k = 0.5"),
        ],
    );
}

#[test]
fn a_number_keeps_its_suffix_and_fits_its_type() {
    let c = parse("a.h", "float a = 2.0f; unsigned b = 3u; uint8_t c = 200; int d = 4; auto e = 5;");
    let [a, b, c8, d, e] = c.places() else { panic!() };
    let tuned = c.with_reals(&[(a, Value::Integer(3)), (b, Value::Real(4.0))]).unwrap();
    assert!(tuned.starts_with("float a = 3.0f; unsigned b = 4u;"));
    for wrong in
        [(b, Value::Integer(-1)), (c8, Value::Integer(256)), (d, Value::Real(0.5)), (e, Value::Real(0.5))]
    {
        assert!(c.with_reals(&[wrong]).is_err());
    }
    let java = parse("A.java", "class A { float f = 2; }");
    assert_eq!(
        java.with_reals(&[(&java.places()[0], Value::Real(2.5))]).unwrap(),
        "class A { float f = 2.5f; }"
    );
    let launch = parse("a.py", "def generate_launch_description():\n  return Node(parameters=[{'k': 2}])");
    assert_eq!(launch.places()[0].typing, Typing::Spelled);
}

#[test]
fn an_address_survives_reformatting_and_fails_when_a_twin_joins() {
    let addresses =
        |code| parse("a.cpp", code).places().iter().map(|place| place.at.clone()).collect::<Vec<_>>();
    let loose = "void Arm :: init ( )\r\n{\r\n  /* 1 */ pid -> kp =\r\n 0.5 ; // 2\r\n}";
    assert_eq!(addresses("void Arm::init(){pid->kp=.5;}"), addresses(loose));
    let twins = parse("a.cpp", "void Arm::init() { pid->kp = 0.1; pid->kp = 0.5; }");
    assert!(twins.find("Arm.init.pid.kp").unwrap_err().to_string().contains("Arm.init.pid.kp[2 of 2]"));
}

#[test]
fn code_that_is_not_understood_is_named_and_costs_only_its_own_numbers() {
    let document = parse("a.c", "float a = 1.5;\nint @@ ) b;\nfloat c = 2.5;\n");
    assert_eq!(listing(&document), ["a = 1.5", "c = 2.5"]);
    assert_eq!(document.warnings()[0].line, 2);
}
