//! The built-in transforms, a file for each family.

mod values;

use crate::{Options, Registry, Result, Script, Source};

impl Registry {
    /// A registry with all built-in transforms.
    pub fn standard() -> Self {
        let mut registry = Self::default();
        values::add_to(&mut registry);
        registry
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
