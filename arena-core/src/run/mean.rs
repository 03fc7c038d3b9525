//! An average that a value can be taken out of again without a trace.

use serde::{Deserialize, Serialize};

const MILLION: f64 = 1e6;

/// An average.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mean(i64, u32);

impl Mean {
    /// Absent without a value.
    pub fn get(self) -> Option<f64> {
        (self.1 > 0).then(|| self.sum() / f64::from(self.1))
    }

    /// Its values added up.
    pub fn sum(self) -> f64 {
        self.0 as f64 / MILLION
    }

    /// How many values it is of.
    pub fn count(self) -> u32 {
        self.1
    }

    /// With a `sign` of -1, takes the value out.
    pub(crate) fn add(&mut self, value: Option<impl Into<f64>>, sign: i32) {
        if let Some(value) = value {
            let millionths = (value.into() * MILLION).round() as i64;
            *self = Self(self.0.wrapping_add(millionths * i64::from(sign)), self.1.strict_add_signed(sign));
        }
    }
}
