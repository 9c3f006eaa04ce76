//! Checks of definitions that hold whether or not anything calls them.

use foldhash::HashMap;

use super::calls::{check_count, recursive, unknown};
use crate::engine::{Implementation, deeper};
use crate::syntax::{Def, Expr, ExprKind};
use crate::{Registry, Result, Transform};

impl Registry {
    /// Checks the definitions that were added, which [`Registry::define`] cannot: each may call one that comes later.
    ///
    /// # Errors
    /// If one calls an unknown transform, passes the wrong number of arguments, or leads back to itself.
    pub fn check(&self) -> Result<()> {
        check(self.transforms().filter(|transform| self.added(&transform.name).is_some()), self, &|name| {
            self.added(name)
        })
    }
}

/// `own` finds the transforms that hide built-ins.
pub(super) fn check<'a>(
    transforms: impl IntoIterator<Item = &'a Transform>,
    registry: &'a Registry,
    own: &dyn Fn(&str) -> Option<&'a Transform>,
) -> Result<()> {
    let mut checker = Checker { registry, own, finished: HashMap::default() };
    transforms.into_iter().try_for_each(|transform| checker.transform(transform))
}

struct Checker<'a, 'o> {
    registry: &'a Registry,
    own: &'o dyn Fn(&str) -> Option<&'a Transform>,
    /// The definitions met so far, and whether all that they call has been checked.
    finished: HashMap<*const Def, bool>,
}

impl<'a> Checker<'a, '_> {
    fn transform(&mut self, transform: &'a Transform) -> Result<()> {
        let Implementation::Definition(def) = &transform.implementation else { return Ok(()) };
        match self.finished.get(&(&raw const **def)) {
            Some(true) => return Ok(()),
            Some(false) => return Err(recursive(&transform.name)),
            None => self.finished.insert(&raw const **def, false),
        };
        let defaults = def.params.iter().filter_map(|(_, default)| default.as_ref());
        // A library cannot see the script that uses it.
        let in_library = self.registry.added(&transform.name).is_some_and(|added| std::ptr::eq(added, transform));
        defaults.chain([&def.body]).try_for_each(|expr| self.expr(expr, def, in_library))?;
        self.finished.insert(&raw const **def, true);
        Ok(())
    }

    fn expr(&mut self, expr: &Expr, def: &Def, in_library: bool) -> Result<()> {
        if let ExprKind::Call(name, args) = &expr.kind
            && !def.has_param(&name.text)
        {
            let own = if in_library { self.registry.added(&name.text) } else { (self.own)(&name.text) };
            let params = def.params.iter().map(|(param, _)| param.text.as_str());
            let called = own.or_else(|| self.registry.built_in(&name.text));
            let called = called.ok_or_else(|| unknown(name, params, self.registry))?;
            let checked =
                check_count(called, args.len()).and_then(|()| own.map_or(Ok(()), |own| deeper(|| self.transform(own))));
            checked.map_err(|error| error.with_span(&expr.span))?;
        }
        deeper(|| expr.children().try_for_each(|child| self.expr(child, def, in_library)))
    }
}
