//! What has been worked out for the shapes of recent objects.

use super::Keys;

/// A stream seldom has more than a few shapes. Past these, all are forgotten.
const MOST_SHAPES: usize = 32;

#[derive(Clone)]
pub(crate) struct PerShape<T>(Vec<(Keys, Option<T>)>);

impl<T> Default for PerShape<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerShape<T> {
    /// The place for what belongs to these `keys`.
    #[inline]
    pub fn of(&mut self, keys: &Keys) -> &mut Option<T> {
        let at = self.0.iter().position(|(known, _)| known.is(keys)).unwrap_or_else(|| self.admit(keys));
        &mut self.0[at].1
    }

    /// Later objects are likely to share this copy of the keys, which is then found at once.
    fn admit(&mut self, keys: &Keys) -> usize {
        if let Some(at) = self.0.iter().position(|(known, _)| known == keys) {
            self.0[at].0 = keys.clone();
            return at;
        }
        if self.0.len() == MOST_SHAPES {
            self.0.clear();
        }
        self.0.push((keys.clone(), None));
        self.0.len() - 1
    }
}
