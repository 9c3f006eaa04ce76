//! Events as bytes.

use std::time::Duration;

use super::event::{Event, Tally};
use crate::data::Origin;
use crate::data::packed::{Decoder, Encoder};
use crate::pipeline::rows::{End, Mark, Rows, Tag};
use crate::{Error, ErrorKind, Time};

const ENDS: [End; 3] = [End::Nothing, End::Partition, End::Stream];
const KINDS: [ErrorKind; 5] =
    [ErrorKind::Script, ErrorKind::Data, ErrorKind::Io, ErrorKind::ClosedPipe, ErrorKind::Interrupted];

impl Encoder {
    fn rows(&mut self, rows: &Rows) -> &mut Self {
        let Mark { settled, end, partition, timed, time_fields, fields } = &rows.mark;
        self.word(*settled).byte(*end as u8).text(partition).byte(u8::from(*timed)).texts(time_fields).texts(fields);
        rows.iter().fold(self.len(rows.len()), |encoder, (tag, time, value)| {
            encoder.word(tag.id).word(tag.origin.0).text(&tag.name).byte(tag.numbered.into());
            encoder.word(time.0 as u64).value(&value)
        })
    }

    pub(super) fn event(&mut self, event: &Event) -> &mut Self {
        match event {
            Event::Rows(dataset, rows) => self.byte(0).len(*dataset).rows(rows),
            Event::Keys(dataset, keys) => self.byte(1).len(*dataset).texts(keys),
            Event::Rejected(section, line) => self.byte(2).len(*section).text(line),
            Event::Tally(step, Tally { items_in, items_out, time, seen }) => {
                self.byte(3).len(*step).word(*items_in).word(*items_out).word(time.as_nanos() as u64).word(*seen)
            }
            Event::Warning(text) => self.byte(4).text(text),
            Event::Done(count) => self.byte(5).word(*count),
            Event::Failed(error) => {
                let kind = KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or_default();
                self.byte(6).len(kind).text(&error.to_string())
            }
        }
    }
}

impl Decoder<'_> {
    fn rows(&mut self) -> Option<Rows> {
        let mark = Mark {
            settled: self.word()?,
            end: *ENDS.get(self.len()?)?,
            partition: self.text()?,
            timed: self.flag()?,
            time_fields: self.list(Self::text)?,
            fields: self.list(Self::text)?,
        };
        let row = |this: &mut Self| {
            let tag =
                Tag { id: this.word()?, origin: Origin(this.word()?), name: this.text()?, numbered: this.flag()? };
            Some((tag, Time(this.word()? as i64), this.value()?))
        };
        Some(mark.rows(self.list(row)?))
    }

    pub(super) fn event(&mut self) -> Option<Event> {
        Some(match self.byte()? {
            0 => Event::Rows(self.len()?, self.rows()?),
            1 => Event::Keys(self.len()?, self.list(Self::text)?),
            2 => Event::Rejected(self.len()?, self.text()?),
            3 => {
                let (step, items_in, items_out) = (self.len()?, self.word()?, self.word()?);
                let (time, seen) = (Duration::from_nanos(self.word()?), self.word()?);
                Event::Tally(step, Tally { items_in, items_out, time, seen })
            }
            4 => Event::Warning(self.text()?),
            5 => Event::Done(self.word()?),
            6 => Event::Failed(Error::new(*KINDS.get(self.len()?)?, self.text()?)),
            _ => return None,
        })
    }
}
