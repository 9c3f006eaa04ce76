//! `--to plot` and `-o chart.svg`.

use crate::common::Scratch;
use crate::{READINGS, STEPS, points, run_within};

fn svg(args: &[&str], input: &str) -> String {
    let scratch = Scratch::new();
    scratch.run(&[&["run", "-o", "chart.svg"], args].concat(), input).success();
    scratch.read("chart.svg")
}

#[test]
fn the_readmes_image_is_current() {
    let command = "pipescript run 'window(1d, sum) | {steps: $, week: rolling(7d, mean)}' examples/data/steps.json";
    let drawn = svg(&[command.split('\'').nth(1).unwrap(), STEPS], "");
    assert!(drawn == include_str!("../../docs/images/steps.svg"), "run: {command} -o docs/images/steps.svg");
}

#[test]
fn each_numeric_field_is_named_and_the_plot_fits() {
    for width in [40, 80, 200] {
        let plot = run_within(width, &["run", "if .room == 'cellar'", READINGS, "--to", "plot"], "").success();
        assert!(plot.lines().all(|line| line.chars().count() <= width), "{plot}");
        assert!(["── temp", "── humidity", "Mar 5", "time (UTC)"].iter().all(|word| plot.contains(word)), "{plot}");
    }
}

#[test]
fn a_numeric_time_field_gets_no_line() {
    let image = svg(&["$"], "ts,load\n1700000000,1\n1700000060,2\n");
    assert!(image.contains("\nload\n") && !image.contains("\nts\n"), "{image}");
}

#[test]
fn one_spike_among_many_reaches_the_top() {
    let input: String = (0..100_000).map(|at| if at == 54_321 { "100\n" } else { "0\n" }).collect();
    let plot = run_within(80, &["run", "$", "--to", "plot"], &input).success();
    let top = plot.lines().nth(1).unwrap();
    assert!(top.starts_with("100 ┤") && top.contains(|c| ('⠁'..='⣿').contains(&c)), "{plot}");
}

#[test]
fn records_give_the_same_lines_as_objects() {
    let row = |at: i32| {
        let late = if at < 3000 || at % 500 > 400 { String::new() } else { (at % 90).to_string() };
        format!("{},{late},room,{}\n", 1_700_000_000 + at, at % 700)
    };
    let input = String::from("ts,late,name,early\n") + &(0..6000).map(row).collect::<String>();
    let plot = |script| run_within(80, &["run", script, "--to", "plot"], &input).success();
    let records = plot("{late: .late, name: .name, inner: {early: .early}}");
    assert!(records.split("── late").next().unwrap().contains("── inner.early"), "{records}");
    assert_eq!(records, plot("{late: .late, name: .name, inner: {early: .early}} | tojson | fromjson"));
}

#[test]
fn an_object_is_bars_on_both_sides_of_zero() {
    let plot = run_within(40, &["run", "$", "--to", "plot"], &points(&[r#"{"up":20,"down":-10}"#])).success();
    assert_eq!(plot, "  up           │███████████████████▍ 20\ndown ██████████│ -10\n");
}

#[test]
fn markup_stays_text() {
    let key = r#""<script>&\u0001""#;
    for input in [points(&[&format!("{{{key}:1}}")]), points(&[&format!("{{{key}:1}}"), &format!("{{{key}:2}}")])] {
        let image = svg(&["if 1 < 2"], &input);
        assert!(image.contains(r"&lt;script&gt;&amp;\u{1}") && image.contains("1 &lt; 2"), "{image}");
    }
}

#[test]
fn extreme_and_constant_values_are_drawn() {
    for values in [
        ["1.7e308", "-1.7e308"],
        ["1.79e308", "1.79e308"],
        ["5e-324", "0"],
        ["7", "7"],
        ["true", "false"],
        ["1", "null"],
    ] {
        let plot =
            run_within(80, &["run", "$", "--to", "plot"], &points(&values)).success() + &svg(&["$"], &points(&values));
        assert!(
            plot.contains(|c| ('⠁'..='⣿').contains(&c)) && !plot.contains("NaN") && !plot.contains("inf"),
            "{plot}"
        );
    }
}

#[test]
fn a_result_without_numbers_is_refused() {
    let scratch = Scratch::new();
    scratch.run(&["run", "$", "-o", "chart.svg"], points(&["\"a\"", "\"b\""])).fails(1, "map($, count)");
    scratch.run(&["run", "$", "--to", "plot"], "").fails(1, "the result is empty");
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 0);
}
