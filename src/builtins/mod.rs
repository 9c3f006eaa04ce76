//! The built-in transforms, a file for each family.

mod change;
mod control;
mod elements;
mod fields;
mod groups;
mod guards;
mod position;
mod statistics;
mod streams;
mod values;

use crate::data::Types;
use crate::{Options, Registry, Result, Script, Source, syntax};

/// The transforms that are written in PipeScript.
const LIBRARY: [(&str, &str); 2] = [
    ("transforms/basics.ps", include_str!("../../transforms/basics.ps")),
    ("transforms/series.ps", include_str!("../../transforms/series.ps")),
];

/// What most transforms of numbers give.
const NUMBER_OR_NULL: Types = Types::NUMBER.or_null();

impl Registry {
    /// A registry with all built-in transforms.
    pub fn standard() -> Self {
        static STANDARD: std::sync::LazyLock<Registry> = std::sync::LazyLock::new(|| {
            let mut registry = Registry::default();
            registry.add_built_ins("datapoints", position::all());
            registry.add_built_ins("conditions", control::all());
            registry.add_built_ins("statistics", statistics::all());
            registry.add_built_ins("change", change::all());
            registry.add_built_ins("windows and keys", groups::all());
            registry.add_built_ins("streams", streams::all());
            registry.add_built_ins("objects", fields::all().into_iter().chain(elements::all()));
            values::add_to(&mut registry);
            for (name, text) in LIBRARY {
                let program = syntax::parse(&Source::new(name, text), &Default::default());
                let defined = program.and_then(|program| registry.prepare(program.defs));
                registry.add_built_ins("library", defined.expect("the library is tested").into_values());
            }
            registry
        });
        STANDARD.clone()
    }
}

impl Script {
    /// Compiles a script with the built-in transforms and the default [`Options`].
    ///
    /// # Errors
    /// A script error, which underlines the cause.
    pub fn compile(text: &str) -> Result<Self> {
        Self::compile_with(&Source::new("script", text), &Registry::standard(), &Options::default())
    }
}
