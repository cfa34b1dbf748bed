//! Hints for common syntax errors and misplaced keys in a study file.

/// The keys at the top of a study file.
pub(super) const ROOT_KEYS: &[&str] = &[
    "budget",
    "seed",
    "goal",
    "target",
    "max_crashes",
    "repeats",
    "situations",
    "constraints",
    "allow_excluded_start",
    "learn_from",
    "files",
    "parameters",
    "measurements",
    "loops",
    "outcomes",
    "robot",
    "simulator",
    "trace",
    "tuner",
];

/// What to do about a key that does not belong in its `table`, where the nearest known key would mislead.
pub(super) fn stray_key(table: &str, key: &str, holds_table: bool, known: &[&str]) -> Option<String> {
    let in_parameter = known.contains(&"range");
    Some(match key {
        _ if ROOT_KEYS.contains(&key) => "it belongs at the top of the file, above the first [table]".into(),
        "min" | "max" | "low" | "high" | "lower" | "upper" | "bounds" | "limits" if in_parameter => {
            "write the limits as `range = [low, high]`".into()
        }
        "value" | "default" | "initial" | "init" if in_parameter => "the present value is `start`".into(),
        "timeout" if known.contains(&"time_limit") => "did you mean `time_limit`?".into(),
        _ if in_parameter && holds_table => {
            format!("a dot in a name starts a table, so write [parameters.{table}_{key}]")
        }
        _ => return None,
    })
}

/// The likely cause of a syntax error on a line, in brackets.
pub(super) fn syntax(text: &str, line: usize) -> Option<String> {
    let typed = || {
        let code = text.lines().nth(line - 1)?.split('#').next()?.trim();
        let Some((_, value)) = code.split_once('=') else {
            return code.contains(':').then_some("write `key = value`, not `key: value`");
        };
        let digit = |byte: u8| byte.is_ascii_digit();
        let value = format!(" {} ", value.trim());
        let any = |test: &dyn Fn(&[u8]) -> bool| value.as_bytes().windows(3).any(test);
        if value.contains('\\') {
            Some("write a path with `/`, or put it in 'single quotes'")
        } else if value.contains(['"', '\'']) {
            None
        } else if any(&|three| three[1] == b'.' && digit(three[0]) != digit(three[2]))
            && !value.contains(char::is_alphabetic)
        {
            Some("a number needs a digit on both sides of its point, as in 0.5")
        } else if !value.contains('[') && any(&|three| three[1] == b',' && digit(three[0]) && digit(three[2]))
        {
            Some("write decimals with a point, and a list in square brackets")
        } else {
            None
        }
    };
    retrim_files::pasting_slip(text, line).or_else(|| Some(format!(" ({})", typed()?)))
}
