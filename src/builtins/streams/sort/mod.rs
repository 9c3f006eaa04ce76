//! `sort`: in memory while the rows fit, and by merging sorted runs on disk when they do not.

mod codec;
mod rank;
mod rows;
mod run;

use std::io;

use self::codec::{RowReader, RowShapes};
use self::rank::Rank;
use self::rows::{Rows, parts};
use crate::data::packed::Encoder;
use crate::data::{BATCH_ROWS, Batch, Column, Lane, Number, Typed};
use crate::engine::*;
use crate::{Error, Result, threads};

pub(super) fn sort() -> Transform {
    Transform::stream(
        "sort",
        "The stream in stable order of a key, or else of time. Numbers and texts that spell one come first, then other \
         texts, then null. For descending numbers, negate the key. A large stream spills to the temporary folder; \
         before `take(n)`, only about n datapoints are kept.",
        |args| {
            if args.len() == 0 {
                args.reads_time();
            }
            Ok(Body::stage(Sort { lanes: Vec::new(), shapes: RowShapes::default(), wanted: usize::MAX }))
        },
    )
    .passes_data()
    .argument(Argument::value("key").optional())
    .memory("up to 256 MiB of datapoints; the rest on disk")
    .keywords(&["order by", "rank"])
    .example("sort", r#"[{"t": 2, "d": "b"}, {"t": 1, "d": "a"}]"#, r#"["a", "b"]"#)
    .example("sort(-$)", "[2, 9, 5]", "[9, 5, 2]")
}

struct Sort {
    lanes: Vec<Rows>,
    shapes: RowShapes,
    /// How many of each lane's rows will be used.
    wanted: usize,
}

impl Sort {
    /// The rows that may still be among those wanted, where a column of floats shows that at once.
    fn contenders(&self, batch: &Batch, keys: &Column) -> Option<Vec<u32>> {
        let Typed::Floats(floats) = keys.typed()? else { return None };
        let worst = self.lanes.get(only_lane(&batch.stamps)? as usize)?.worst?.float()?;
        Some((0..batch.len() as u32).filter(|&row| floats[row as usize] <= worst).collect())
    }

    /// Gives sorted rows that are all in memory, and has several threads fetch them.
    fn give_many(&self, rows: &Rows, end: End, threads: usize, out: Sink) -> Flow {
        const FETCHED_BYTES: usize = 2 << 20;
        let fetch = |ranks: &[Rank]| {
            let (mut reader, mut batches) = (RowReader::new(&self.shapes), Vec::new());
            let keep: Sink = &mut |batch| {
                batches.push(batch);
                Ok(())
            };
            let fetched = rows.each(ranks, |rank, row| reader.push(end, parts(rank, row).1, keep));
            fetched.and_then(|()| reader.flush(keep)).map(|()| batches)
        };
        let share = (FETCHED_BYTES / rows.mean_bytes()).next_multiple_of(BATCH_ROWS).max(BATCH_ROWS);
        for ranks in rows.ranks.chunks(share * threads) {
            for batches in threads::share(ranks.chunks(share).collect(), threads, fetch) {
                batches?.into_iter().try_for_each(&mut *out)?;
            }
        }
        Ok(())
    }
}

fn spill_error(error: io::Error) -> Error {
    Error::io("cannot sort through a temporary file", error).with_hint("TMPDIR chooses the folder")
}

impl Stage for Sort {
    fn push(&mut self, scope: Scope, mut batch: Batch, args: &[Column], _: Sink) -> Flow {
        let mut keys = args.first().map(|keys| keys.unspelled().clone());
        if let Some(rows) = keys.as_ref().and_then(|keys| self.contenders(&batch, keys)) {
            (batch, keys) = (batch.select(&rows), keys.map(|keys| keys.select(&rows)));
        }
        let keys = keys.as_ref().map(|keys| keys.view(batch.len()));
        let mut write = self.shapes.writer(&batch.data, batch.len());
        for (row, stamp) in batch.stamps.iter().enumerate() {
            let by_time = || Ok((Rank::of_number(Number::Int(stamp.time.0)), None));
            let key = keys.as_ref().map_or_else(by_time, |keys| Rank::of(&keys[row]));
            if stamp.lane as usize >= self.lanes.len() {
                self.lanes.resize_with(stamp.lane as usize + 1, Rows::default);
            }
            let write = |bytes: &mut Encoder| write(stamp.time, row, bytes);
            let rows = &mut self.lanes[stamp.lane as usize];
            let add = |key| if rows.add(key, write)? { rows.spill(scope.threads) } else { Ok(()) };
            let added = key.map(add).and_then(|added| added.map_err(spill_error));
            added.map_err(|error| stamp.fail(error))?;
            rows.trim(self.wanted, scope.threads);
        }
        Ok(())
    }

    fn finish(&mut self, scope: Scope, ends: &[End], out: Sink) -> Flow {
        let mut reader = RowReader::new(&self.shapes);
        for &end in ends {
            let mut rows = self.lanes.get_mut(end.lane as usize).map(std::mem::take).unwrap_or_default();
            let threads = rows.sort(scope.threads);
            if threads > 1 && !rows.has_spilled() {
                reader.flush(out)?;
                self.give_many(&rows, end, threads, out)?;
            } else {
                let fail = |error| Failure { cause: end.cause, error: spill_error(error) }.into();
                rows.merge(fail, |row| reader.push(end, row, out))?;
            }
        }
        reader.flush(out)
    }

    fn give_only(&mut self, rows: usize) {
        self.wanted = rows;
    }

    fn reset(&mut self, lanes: &[Lane]) {
        for &lane in lanes {
            self.lanes.get_mut(lane as usize).map(std::mem::take);
        }
    }

    fn copy(&self) -> Result<Box<dyn Stage>> {
        if self.lanes.iter().any(Rows::has_spilled) {
            return Err(Error::script("a script whose `sort` has spilled to disk cannot be copied"));
        }
        Ok(Box::new(Self { lanes: self.lanes.iter().map(Rows::copy).collect(), shapes: self.shapes.clone(), ..*self }))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Datapoint, Limits, Script, Value};

    #[test]
    fn a_spilled_sort_is_stable_and_keeps_every_value() {
        let mut random = fastrand::Rng::with_seed(7);
        let record = |i: usize| {
            let text = format!("\"{}{}\"", "k".repeat([1, 9, 10, 25, 70][random.usize(0..5)]), random.u8(0..5));
            let large = ((1i64 << 62) + random.i64(-3..3)) * [1, -1][i % 2];
            let key =
                [random.i32(-9..9).to_string(), text, "null".into(), large.to_string(), "2.5".into()][i % 5].clone();
            let json = format!(
                r#"{{"k":{key},"f{}":[{i},1.5,true,123456789012345678901234567890,"{}"]}}"#,
                i % 40,
                "é".repeat(i)
            );
            Datapoint::at(i as i64, Value::from_json(&json, &Limits::default()).unwrap())
        };
        let input: Vec<_> = (0..300).map(record).collect();
        let mut script = Script::compile("sort(.k)").unwrap();
        let sorted: Vec<_> = script.run(input.clone()).map(|output| format!("{:?}", output.unwrap())).collect();
        let mut expected = input.clone();
        expected.sort_by_key(|datapoint| {
            let key = datapoint.d.field(&"k".into()).unwrap();
            (key.is_null(), key.as_str().map(String::from), key.as_number())
        });
        assert_eq!(sorted, expected.iter().map(|datapoint| format!("{datapoint:?}")).collect::<Vec<_>>());

        input.into_iter().for_each(|datapoint| assert!(script.feed(datapoint).unwrap().is_empty()));
        assert!(script.copy().is_err_and(|error| error.message().contains("spilled")));
    }
}
