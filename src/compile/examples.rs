//! Running the examples in a transform's documentation.

use crate::data::{Datapoint, Number, Time, Value};
use crate::{Error, Example, Limits, Options, Registry, Result, Script, Source};

impl Example {
    /// Runs it, with the transforms of `registry`.
    ///
    /// # Errors
    /// If it is malformed, fails, or gives something else than it says.
    pub fn check(&self, registry: &Registry) -> Result<()> {
        self.check_with(registry, &Options::default())
    }

    /// [`Example::check`], with variables or a time zone.
    ///
    /// # Errors
    /// As there.
    pub fn check_with(&self, registry: &Registry, options: &Options) -> Result<()> {
        let (input, _) = datapoints(&self.input)?;
        let (expected, timed) = datapoints(&self.output)?;
        let mut options = options.clone();
        if let Some((name, stream)) = self.stream {
            options.streams.insert(name.into(), datapoints(stream)?.0.into_iter().collect());
        }
        let mut script = Script::compile_with(&Source::new("example", &*self.script), registry, &options)?;
        let outputs = script.run(input).collect::<Result<Vec<_>>>()?;
        let same = |(a, b): (&Datapoint, &Datapoint)| (!timed || a.t == b.t) && a.d.is_close_to(&b.d);
        if outputs.len() == expected.len() && outputs.iter().zip(&expected).all(same) {
            return Ok(());
        }
        let shown =
            |Datapoint { t, d }: &Datapoint| if timed { format!(r#"{{"t":{t},"d":{d}}}"#) } else { d.to_string() };
        let got = outputs.iter().map(shown).collect::<Vec<_>>().join(", ");
        Err(Error::data(format_args!(
            "`{}` on {} should give {}, but gave [{got}]",
            self.script, self.input, self.output
        )))
    }
}

/// The datapoints of a JSON array, and whether they had times of their own.
fn datapoints(json: &str) -> Result<(Vec<Datapoint>, bool)> {
    let Ok(Value::Array(items)) = Value::from_json(json, &Limits::default()) else {
        return Err(Error::script(
            "an example reads `example: SCRIPT on [INPUT, …] gives [OUTPUT, …]`, with JSON arrays",
        ));
    };
    let timed = |item: &Value| match item {
        Value::Object(object) if object.keys().len() == 2 => Some(Datapoint {
            t: Time::from_number(object.get(&"t".into())?, 9).ok()?,
            d: object.get(&"d".into())?.clone(),
        }),
        _ => None,
    };
    Ok(match items.iter().map(timed).collect() {
        Some(datapoints) => (datapoints, true),
        None => ((1..).zip(items.iter().cloned()).map(|(t, d)| Datapoint::at(t, d)).collect(), false),
    })
}

impl Value {
    /// Whether it equals `other`, give or take the rounding of floats: a part in 10⁹. This is what tests compare by.
    pub fn is_close_to(&self, other: &Self) -> bool {
        match (self, other, self.as_number().zip(other.as_number())) {
            (Self::Array(a), Self::Array(b), _) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_close_to(b))
            }
            (Self::Object(a), Self::Object(b), _) => {
                a.keys().len() == b.keys().len()
                    && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| a.is_close_to(b)))
            }
            (.., Some((a @ Number::Float(_), b) | (a, b @ Number::Float(_)))) => {
                let (a, b) = (a.to_f64(), b.to_f64());
                (a - b).abs() <= (1e-9 * a.abs().max(b.abs())).max(1e-12)
            }
            _ => self == other,
        }
    }
}
