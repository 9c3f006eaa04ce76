//! `let` and `@name`.

use super::{Compiler, Place};
use crate::data::{Text, Value};
use crate::engine::Constant;
use crate::syntax::Let;
use crate::{Error, Result};

#[cfg(feature = "cli")]
impl crate::Registry {
    /// What `@name` is to a script with no `let` of its own. The name may be dotted.
    pub(crate) fn variable(&self, name: &str, options: &crate::Options) -> Result<Constant> {
        let path: Vec<Text> = name.split('.').map(Text::new).collect();
        Compiler::new(self, options, Default::default(), &[]).variable(&path)
    }
}

impl Compiler<'_> {
    /// Works out the script's own variables, so that a setting that does not fit is refused even if it is not used.
    pub(super) fn declare(&mut self, lets: &[Let]) -> Result<()> {
        for declared in lets {
            let Let { name, span, .. } = declared;
            if !std::ptr::eq(self.lets[name.text.as_str()], declared) {
                return Err(
                    Error::script(format_args!("the variable `{}` is declared twice", name.text)).with_span(span)
                );
            }
            self.variable(std::slice::from_ref(&name.text)).map_err(|error| error.with_span(span))?;
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, path: &[Text]) -> Result<Constant> {
        let dotted = |len: usize| path[..len].iter().map(Text::as_str).collect::<Vec<_>>().join(".");
        self.notes.variables.push(dotted(path.len()).into());
        let mut value = self.whole_variable(&path[0])?;
        for (depth, key) in path.iter().enumerate().skip(1) {
            // An event is data from outside, of which any part may be absent.
            let may_be_absent = value.is_null() || path[0].as_str() == "event";
            let members = value.into_members().unwrap_or_default();
            value = match members.get(key) {
                Some(member) => member.clone(),
                None if may_be_absent => Constant::Value(Value::Null),
                None => return Err(unset(&dotted(depth + 1)).with_close_name(key, members.keys())),
            };
        }
        Ok(value)
    }

    fn whole_variable(&mut self, name: &Text) -> Result<Constant> {
        if let Some(known) = self.variables.get(name) {
            return known
                .clone()
                .ok_or_else(|| Error::script(format_args!("the default of `{name}` depends on itself")));
        }
        self.variables.insert(name.clone(), None);
        let declared = self.lets.get(name.as_str()).copied();
        let default = declared.map(|declared| self.constant(&declared.value, &Place::SCRIPT)).transpose()?;
        let Some(value) = self.options.variables.resolve(name, default)? else {
            let known = self.lets.keys().map(|&name| name.to_owned()).chain(self.options.variables.names());
            return Err(unset(name).with_close_name(name, known));
        };
        self.variables.insert(name.clone(), Some(value.clone()));
        Ok(value)
    }
}

fn unset(name: &str) -> Error {
    Error::script(format_args!("the variable `{name}` is not set"))
        .with_hint(format_args!("set it with --var {name}=VALUE, or give it a default with `let`"))
}
