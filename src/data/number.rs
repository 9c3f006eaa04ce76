//! Arithmetic that is exact on integers.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Rem, Sub};

/// An exact integer or a float. Integers stay integers until they overflow.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An exact integer.
    Int(i64),
    /// A float.
    Float(f64),
}

impl Number {
    /// The nearest float.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// The integer, if it is one or a float that holds one exactly.
    #[inline(always)]
    pub fn to_int(self) -> Option<i64> {
        const EXACT: f64 = (1u64 << 53) as f64;
        match self {
            Self::Int(int) => Some(int),
            Self::Float(float) => (float.abs() <= EXACT && float as i64 as f64 == float).then_some(float as i64),
        }
    }

    /// The number that `text` spells, such as `-007` or `1.5e3`.
    pub fn parse(text: &str) -> Option<Self> {
        let float = || fast_float2::parse(text).ok().filter(|float: &f64| float.is_finite());
        text.parse().map(Self::Int).ok().or_else(|| float().map(Self::Float))
    }

    /// This number to a power.
    pub fn pow(self, exponent: Self) -> Self {
        self.combine(exponent, |base, exponent| base.checked_pow(exponent.try_into().ok()?), f64::powf)
    }

    #[inline(always)]
    fn combine(self, other: Self, exact: impl Fn(i64, i64) -> Option<i64>, float: impl Fn(f64, f64) -> f64) -> Self {
        if let (Self::Int(a), Self::Int(b)) = (self, other)
            && let Some(int) = exact(a, b)
        {
            return Self::Int(int);
        }
        Self::Float(float(self.to_f64(), other.to_f64()))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $exact:ident,)*) => {$(
        impl $operator for Number {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.combine(other, i64::$exact, f64::$method)
            }
        }
    )*};
}

operators! {
    Add add checked_add,
    Sub sub checked_sub,
    Mul mul checked_mul,
    Rem rem checked_rem,
}

impl Neg for Number {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::Int(0) - self
    }
}

#[inline(always)]
fn floats(a: f64, b: f64) -> Ordering {
    i8::from(a > b).cmp(&i8::from(a < b))
}

#[inline(always)]
fn mixed(a: i64, b: f64) -> Ordering {
    // A large integer and the float that it rounds to need not be equal.
    if a as f64 == b { i128::from(a).cmp(&(b as i128)) } else { floats(a as f64, b) }
}

impl Ord for Number {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Self::Float(a), Self::Float(b)) => floats(a, b),
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            (Self::Int(a), Self::Float(b)) => mixed(a, b),
            (Self::Float(a), Self::Int(b)) => mixed(b, a).reverse(),
        }
    }
}

impl PartialOrd for Number {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        if let (Self::Float(a), Self::Float(b)) = (self, other) { a < b } else { self.cmp(other).is_lt() }
    }

    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        other.lt(self)
    }
}

impl PartialEq for Number {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}
