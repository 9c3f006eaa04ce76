//! Operators from functions of one row. The function is written once; the loop over a batch is made here.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Body, Operator, Partial, PerLane, Scope, Stamps};
use crate::data::{Census, Column, Lane, Stamp, Time, Typed, Value, View};
use crate::{Limits, Result};

/// A datapoint, with the values of the transform's value arguments.
pub(crate) struct Row<'a> {
    /// Its time. A transform that declares `moves_time` may set it.
    pub time: Time,
    pub(super) lane: Lane,
    /// Its position among the rows that came together.
    pub(super) index: usize,
    input: &'a View<'a>,
    args: &'a [View<'a>],
    pub(super) scope: &'a Scope<'a>,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new(scope: &'a Scope, stamp: &Stamp, index: usize, input: &'a View, args: &'a [View]) -> Self {
        Self { time: stamp.time, lane: stamp.lane, index, input, args, scope }
    }

    /// Its data.
    #[inline(always)]
    pub fn data(&self) -> &'a Value {
        &self.input[self.index]
    }

    /// A copy of its data, which is cheaper than [`Row::data`] for a transform that keeps only a few rows.
    #[inline(always)]
    pub fn data_cloned(&self) -> Value {
        self.input.cloned(self.index)
    }

    /// The value of a value argument. Constants and pipes are not counted.
    #[inline(always)]
    pub fn arg(&self, position: usize) -> &'a Value {
        &self.args[position][self.index]
    }

    /// [`Row::data_cloned`] for an argument.
    #[inline(always)]
    pub fn arg_cloned(&self, position: usize) -> Value {
        self.args[position].cloned(self.index)
    }

    /// The values of all value arguments.
    pub fn args(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let index = self.index;
        self.args.iter().map(move |arg| &arg[index])
    }

    pub fn limits(&self) -> &'a Limits {
        self.scope.limits
    }

    /// The key of the enclosing `by`, `map` or `imap`.
    pub fn key(&self) -> &'a Value {
        self.scope.nesting.key(self.lane)
    }

    /// The previous result of the enclosing `scan`.
    #[inline(always)]
    pub fn acc(&self) -> &'a Value {
        self.scope.acc
    }
}

#[inline(always)]
pub(crate) fn views(args: &[Column], len: usize) -> SmallVec<[View<'_>; 2]> {
    args.iter().map(|arg| arg.view(len)).collect()
}

/// The values of the only value argument, or `null`s where there is none.
pub(crate) fn first_view(args: &[Column], len: usize) -> View<'_> {
    args.first().map_or(View::same(&Value::Null), |arg| arg.view(len))
}

/// [`Operator::all`], from the answer for each row.
#[inline(always)]
pub(crate) fn each_row(
    scope: Scope,
    stamps: &mut Stamps,
    input: &Column,
    args: &[Column],
    mut answer: impl FnMut(&mut Row) -> Result<Value>,
) -> Partial {
    let (input, args) = (input.view(stamps.len()), views(args, stamps.len()));
    let args = &args[..];
    each_stamp(
        stamps,
        #[inline(always)]
        |stamp, index| {
            let mut row = Row::new(&scope, stamp, index, &input, args);
            Ok((answer(&mut row)?, row.time))
        },
    )
}

/// [`Operator::all`], from the answer and its time for each stamp and position.
#[inline(always)]
fn each_stamp(stamps: &mut Stamps, mut answer: impl FnMut(&Stamp, usize) -> Result<(Value, Time)>) -> Partial {
    let len = stamps.len();
    let (mut values, mut census) = (Vec::from_iter((0..len).map(|_| Value::Null)), Census::EMPTY);
    for (index, slot) in values.iter_mut().enumerate() {
        let stamp = stamps[index];
        match answer(&stamp, index) {
            Ok((value, time)) => {
                census.add(&value);
                std::mem::forget(std::mem::replace(slot, value));
                if time != stamp.time {
                    stamps.to_mut()[index].time = time;
                }
            }
            Err(error) => return Partial { failure: Some(stamp.fail(error)), ..Partial::whole(values.into(), index) },
        }
    }
    Partial::whole(census.of(values).into(), len)
}

/// The data as it is stored, if there is no argument but the data itself.
pub(super) fn lone_data<'a>(data: &'a Column, args: &[Column]) -> Option<&'a Typed> {
    match (data, args) {
        (Column::Compact(data), []) => Some(&data.typed),
        (Column::Compact(data), [Column::Compact(arg)]) if Arc::ptr_eq(data, arg) => Some(&data.typed),
        _ => None,
    }
}

/// Calls `step` with the row of a number that is both the data and any argument. Its type is known here, so the checks
/// and conversions are compiled away.
#[inline(always)]
pub(super) fn with_number<T>(
    (scope, stamp, index): (&Scope, &Stamp, usize),
    number: impl Into<Value>,
    step: impl FnOnce(&mut Row) -> T,
) -> T {
    let value = ManuallyDrop::new(number.into());
    let view = ManuallyDrop::new(View::same(&value));
    step(&mut Row::new(scope, stamp, index, &view, std::slice::from_ref(&view)))
}

/// An operator that is a function of one row.
pub(super) trait RowWise: Clone + Send + 'static {
    /// Whether it is worth a second loop, for floats.
    const IS_STATISTIC: bool = false;

    fn answer(&mut self, row: &mut Row) -> Result<Value>;

    fn forget(&mut self, _lanes: &[Lane]) {}

    fn as_summary(&self) -> Option<Box<dyn super::Stage>> {
        None
    }

    fn as_sliding(&self) -> Option<Box<dyn Operator>> {
        None
    }
}

impl<T: RowWise> Operator for T {
    fn all(&mut self, scope: Scope, stamps: &mut Stamps, input: &Column, args: &[Column]) -> Partial {
        let input = if T::IS_STATISTIC && args.is_empty() { input.unspelled() } else { input };
        if T::IS_STATISTIC
            && let Some(Typed::Floats(floats)) = lone_data(input, args)
        {
            let floats = &floats[..stamps.len()];
            return each_stamp(
                stamps,
                #[inline(always)]
                |stamp, index| {
                    with_number(
                        (&scope, stamp, index),
                        floats[index],
                        #[inline(always)]
                        |row| Ok((self.answer(row)?, row.time)),
                    )
                },
            );
        }
        each_row(
            scope,
            stamps,
            input,
            args,
            #[inline(always)]
            |row| self.answer(row),
        )
    }

    fn one(
        &mut self,
        scope: &Scope,
        stamp: &mut Stamp,
        data: &Value,
        args: &[Value],
        answer: &mut Value,
    ) -> Result<()> {
        let input = View::same(data);
        let few = [0, 1].map(|position| View::same(args.get(position).unwrap_or(data)));
        let many = if args.len() > few.len() { args.iter().map(View::same).collect() } else { Vec::new() };
        let mut row = Row::new(scope, stamp, 0, &input, few.get(..args.len()).unwrap_or(&many));
        answer.assign(self.answer(&mut row)?)?;
        stamp.time = row.time;
        Ok(())
    }

    fn reset(&mut self, lanes: &[Lane]) {
        self.forget(lanes);
    }

    fn copy(&self) -> Result<Box<dyn Operator>> {
        Ok(Box::new(self.clone()))
    }

    fn summary(&self) -> Result<Option<Box<dyn super::Stage>>> {
        Ok(self.as_summary())
    }

    fn sliding(&self) -> Option<Box<dyn Operator>> {
        self.as_sliding()
    }
}

/// A transform whose answer depends on the row alone. The function may keep a cache or a buffer.
pub(crate) fn scalar<V, F>(answer: F) -> Body
where
    V: Into<Value>,
    F: FnMut(&mut Row) -> Result<V> + Clone + Send + 'static,
{
    #[derive(Clone)]
    struct Scalar<F>(F);

    impl<V: Into<Value>, F: FnMut(&mut Row) -> Result<V> + Clone + Send + 'static> RowWise for Scalar<F> {
        #[inline(always)]
        fn answer(&mut self, row: &mut Row) -> Result<Value> {
            self.0(row).map(Into::into)
        }
    }

    Body::operator(Scalar(answer))
}

/// A transform that carries a state from row to row, starting at `initial` in each stream.
pub(crate) fn running<S, V, F>(initial: S, step: F) -> Body
where
    S: Clone + Send + 'static,
    V: Into<Value>,
    F: Fn(&mut S, &mut Row) -> Result<V> + Clone + Send + 'static,
{
    #[derive(Clone)]
    struct Running<S, F>(PerLane<S>, F);

    impl<S, V, F> RowWise for Running<S, F>
    where
        S: Clone + Send + 'static,
        V: Into<Value>,
        F: Fn(&mut S, &mut Row) -> Result<V> + Clone + Send + 'static,
    {
        #[inline(always)]
        fn answer(&mut self, row: &mut Row) -> Result<Value> {
            self.1(self.0.get(row.lane), row).map(Into::into)
        }

        fn forget(&mut self, lanes: &[Lane]) {
            self.0.reset(lanes);
        }
    }

    Body::operator(Running(PerLane::new(initial), step))
}
