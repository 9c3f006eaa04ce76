//! Operators from functions of one text. Where a column keeps its texts together, they make no value for any.

use crate::data::{Column, Text, Texts, Typed};
use crate::engine::{Body, Row, Rows, quickly, scalar};
use crate::{Limits, Result};

/// Answers whether the data, as text, `holds`. `null` gives `false`.
pub(super) fn testing(holds: impl Fn(&str) -> bool + Clone + Send + 'static) -> Body {
    let each = holds.clone();
    testing_together(holds, move |input, len| {
        let texts = input.texts()?;
        Some(texts.iter().take(len).map(|text| Some(text.is_some_and(&each))).collect())
    })
}

/// [`testing`], unless `together` answers for so many rows.
pub(super) fn testing_together(
    holds: impl Fn(&str) -> bool + Clone + Send + 'static,
    together: impl Fn(&Column, usize) -> Option<Vec<Option<bool>>> + Clone + Send + 'static,
) -> Body {
    let general = scalar(move |row| Ok(row.data().to_text()?.is_some_and(|text| holds(&text))));
    quickly(general, move |rows| Some(Typed::Truths(together(rows.input.unspelled(), rows.len)?).into()))
}

/// Gives the text that `write` appends for the data, as text. `null` gives `null`.
pub(super) fn rewriting(
    mut write: impl FnMut(&str, &mut Vec<u8>, &Limits) -> Result<()> + Clone + Send + 'static,
) -> Body {
    let (mut write_one, mut bytes) = (write.clone(), Vec::new());
    let general = scalar(move |row: &mut Row| {
        let Some(text) = row.data().to_text()? else { return Ok(None) };
        bytes.clear();
        write_one(&text, &mut bytes, row.limits())?;
        Ok(Text::from_utf8(&bytes))
    });
    quickly(general, move |Rows { input, len, limits, .. }| {
        let texts = input.unspelled().to_texts(len)?;
        let mut written = Texts::with_capacity(len, texts.lines(0..len).len());
        for text in texts.iter().take(len) {
            match text {
                Some(text) => written.push_with(|out| write(text, out, limits)).ok().filter(|()| written.fit())?,
                None => written.push(None),
            }
        }
        Some(Typed::Texts(written).into())
    })
}
