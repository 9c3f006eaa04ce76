//! How large scripts and data may be.

/// Past each limit, a run is refused with a message that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The length of a script's text, in bytes.
    pub script_bytes: usize,
    /// How deeply a script may nest.
    pub script_depth: usize,
    /// The stages of a script, once its definitions are expanded.
    pub stages: usize,
    /// How deeply data may nest.
    pub data_depth: usize,
    /// The size of one record, or of one value that a script builds, in bytes.
    pub value_bytes: usize,
    /// The keys in one `map`, `imap`, `by`, `new` or `distinct`.
    pub keys: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            script_bytes: 1 << 20,
            script_depth: 200,
            stages: 100_000,
            data_depth: 512,
            value_bytes: 256 << 20,
            keys: 20_000_000,
        }
    }
}

impl Limits {
    /// Lets a transform ask, before it allocates, whether a value may have this many bytes.
    ///
    /// # Errors
    /// A data error if that is past `value_bytes`.
    #[inline]
    pub fn check_bytes(&self, bytes: usize) -> crate::Result<()> {
        if bytes > self.value_bytes {
            let limit = describe_bytes(self.value_bytes);
            return Err(crate::Error::data(format_args!("a value is larger than the limit of {limit}")));
        }
        Ok(())
    }

    /// Asks whether data may nest this deeply.
    ///
    /// # Errors
    /// A data error if that is past `data_depth`.
    #[inline]
    pub fn check_depth(&self, depth: usize) -> crate::Result<()> {
        if depth > self.data_depth {
            let limit = self.data_depth;
            return Err(crate::Error::data(format_args!("the data nests deeper than the limit of {limit} levels")));
        }
        Ok(())
    }
}

/// A size as the documentation spells limits: `256 MiB`, or bytes where it is no whole number of those.
pub(crate) fn describe_bytes(bytes: usize) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}

/// A count as the documentation spells it: `100,000`.
pub(crate) fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}
