//! Every built-in is fully declared, and does what its examples say.

use pipescript::syntax::tokens;
use pipescript::{Registry, Transform};

fn assert_no_faults(faults_of: impl Fn(&Transform, &Registry) -> Vec<String>) {
    let registry = Registry::standard();
    let named = |it: &Transform| {
        faults_of(it, &registry).iter().map(|fault| format!("\n{}: {fault}", it.name)).collect::<String>()
    };
    let faults: String = registry.transforms().map(named).collect();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn every_example_gives_what_it_says() {
    assert_no_faults(|transform, registry| {
        transform.examples.iter().filter_map(|example| Some(example.check(registry).err()?.to_string())).collect()
    });
}

#[test]
fn no_metadata_is_missing() {
    assert_no_faults(|it, _| {
        let is_shown = it.examples.iter().any(|example| tokens(&example.script).any(|token| token.text == it.name));
        let is_sentence = !it.description.starts_with(char::is_lowercase) && it.description.ends_with('.');
        let rules = [
            (is_sentence, "its description is no sentence"),
            (is_shown, "no example calls it"),
            (!["", "custom"].contains(&it.family), "it has no family"),
            (!it.keywords.is_empty() || it.definition().is_some(), "it has no keywords"),
            (!it.memory.is_empty() && (it.stateless || it.memory != "nothing"), "it does not say what it keeps"),
            (
                it.arguments.is_sorted_by_key(|argument| argument.optional),
                "a required argument follows an optional one",
            ),
            (it.arguments.iter().rev().skip(1).all(|argument| !argument.repeated), "only the last argument can repeat"),
        ];
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned()).collect()
    });
}
