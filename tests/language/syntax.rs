//! The shape of the tree, the parser's limits, and what the REPL asks of it.

use pipescript::syntax::{self, Expr, ExprKind, Program, is_unfinished};
use pipescript::{Datapoint, Limits, Result, Script, Source};

fn parse(script: &str) -> Result<Program> {
    syntax::parse(&Source::new("script", script), &Limits::default())
}

fn shape(expr: &Expr) -> String {
    let all = |exprs: &[Expr], between| exprs.iter().map(shape).collect::<Vec<_>>().join(between);
    match &expr.kind {
        ExprKind::Literal(value) => value.to_string(),
        ExprKind::Duration(duration) => duration.to_string(),
        ExprKind::Variable(path) => format!("@{path:?}"),
        ExprKind::Call(name, arguments) if arguments.is_empty() => name.text.to_string(),
        ExprKind::Call(name, arguments) => format!("{}({})", name.text, all(arguments, ", ")),
        ExprKind::Pipe(stages) => format!("({})", all(stages, " | ")),
        ExprKind::Array(items) => format!("[{}]", all(items, ", ")),
        ExprKind::Object(members) => {
            members.iter().map(|(key, value)| format!("{{{}: {}}}", key.text, shape(value))).collect()
        }
        ExprKind::Not(operand) => format!("(not {})", shape(operand)),
        ExprKind::Negate(operand) => format!("(-{})", shape(operand)),
        ExprKind::Operation(first, rest) => {
            let rest: String = rest.iter().map(|(operator, right)| format!(" {operator:?} {}", shape(right))).collect();
            format!("({}{rest})", shape(first))
        }
    }
}

#[test]
fn scripts_have_the_documented_shape() {
    for (script, expected) in [
        (
            "a or b and not c < d + e * -f ^ g:h",
            "(a Or (b And (not (c Less (d Add (e Multiply (-(f Power (g | h)))))))))",
        ),
        ("2^3^2", "(2 Power (3 Power 2))"),
        ("-2^-2", "(-(2 Power -2))"),
        ("10 - $ - 1", "(10 Subtract $ Subtract 1)"),
        ("f -5", "(f Subtract 5)"),
        ("f a b | g", "(f(a, b) | g)"),
        ("f(g a b, c | d,)", "f(g(a, b), (c | d))"),
        ("f[a, b]", "f(a, b)"),
        ("f [a, b] (c) .d", r#"f([a, b], c, $("d"))"#),
        ("f.a", r#"(f | $("a"))"#),
        ("if$>5", "if(($ Greater 5))"),
        ("if not a", "if((not a))"),
        (".a[-1].'b c'", r#"($("a") | $(-1) | $("b c"))"#),
        ("@a.b[0]", r#"(@["a", "b"] | $(0))"#),
        ("[[a], [a,], []]", "[a, [a], []]"),
        ("{not: a:b, 'x y': f a}", "{not: (a | b)}{x y: f(a)}"),
        (r#""\d\n\"\\""#, r#""\\d\n\"\\""#),
        ("[1.5h, 3mo, 1e3, -9223372036854775808]", "[90m, 3mo, 1000, -9223372036854775808]"),
        ("-123456789012345678901234567890", "-123456789012345678901234567890"),
        ("\u{feff}# note\r\nf\u{a0}'a\r\nb'\r\n", r#"f("a\nb")"#),
        ("# note\rf;", "f"),
    ] {
        assert_eq!(shape(&parse(script).unwrap().body.unwrap()), expected, "{script}");
    }
}

#[test]
fn documentation_belongs_to_the_next_definition() {
    let script = "#####\n## One.\r\n##\r\n  ##   indented \ndef f(a, b=2) -> {} = a; ## aside\ndef g = 1;";
    let defs = parse(script).unwrap().defs;
    assert_eq!(defs[0].docs.iter().map(|line| line.text()).collect::<Vec<_>>(), ["One.", "", "  indented"]);
    assert!(defs[0].span.text().starts_with("## One.") && defs[0].span.text().ends_with("= a;"));
    assert_eq!(defs[1].span.text(), "def g = 1;");
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let check = || {
        for (open, close) in
            [("(", ")"), ("f(", ")"), ("{a: ", "}"), ("[1, ", "]"), ("-", ""), ("not ", ""), ("2^", "")]
        {
            let nested = |depth| format!("{}${}", open.repeat(depth), close.repeat(depth));
            assert!(parse(&nested(200)).is_ok(), "{open}");
            assert!(parse(&nested(201)).unwrap_err().message().contains("limit of 200"), "{open}");
        }
        let level = "a | f a or a and a < a + a * a:(";
        drop(parse(&format!("{}a{}", level.repeat(200), ").a".repeat(200))).unwrap());
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn the_deepest_scripts_also_run_on_a_small_stack() {
    let check = || {
        for open in
            ["1 + (", "window(1, ", "rolling(2, ", "by($, ", "map($, ", "scan(0, ", "ifelse($, ", "max(", "default("]
        {
            let mut script = Script::compile(&format!("{}${}", open.repeat(200), ")".repeat(200))).unwrap();
            assert_eq!(script.copy().unwrap().run([Datapoint::at(1, 1)]).flatten().count(), 1, "{open}");
            script.reset();
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn length_is_limited_but_long_runs_are_flat() {
    for joint in ["|", ":", "+", " or "] {
        assert!(parse(&vec!["a"; 10_000].join(joint)).is_ok());
    }
    assert!(parse(&" ".repeat((1 << 20) + 1)).unwrap_err().message().contains("1 MiB"));
}

#[test]
fn parameters_are_limited() {
    let def = |count: usize| format!("def f({}) = p0;", (0..count).map(|at| format!("p{at},")).collect::<String>());
    assert!(parse(&def(256)).is_ok());
    assert!(parse(&def(257)).unwrap_err().message().contains("limit of 256 parameters"));
}

#[test]
fn unfinished_scripts_are_told_from_wrong_ones() {
    for script in ["f(a", "{a: [1]", "sum |", "sum | # then", "1 +", "a and", "def f =", "'open", "## Doubles."] {
        assert!(is_unfinished(script), "{script}");
    }
    for script in ["", "sum", "f(a)", "'(' # (", "a) + (", "def f = 1;", "1 ?", "sum ## total"] {
        assert!(!is_unfinished(script), "{script}");
    }
}
