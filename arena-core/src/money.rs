//! Exact amounts of US dollars.
//!
//! [`Micros`] is what is held, charged and summed. A [`Rate`] is a unit price, which may be a
//! fraction of a micro-dollar; it becomes `Micros` once per attempt, rounded up.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MILLION: i64 = 1_000_000;

/// A whole number of millionths of a dollar.
///
/// The operators panic on overflow in every build. Prices, grants and list sizes are bounded
/// where they enter, so Arena's own sums stay far below that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Micros(pub i64);

impl Micros {
    /// Nothing.
    pub const ZERO: Self = Self(0);
    /// The largest amount that can be typed or be a balance: a billion dollars.
    pub const MAX: Self = Self::dollars(1_000_000_000);

    /// A whole number of dollars.
    pub const fn dollars(dollars: i32) -> Self {
        Self(dollars as i64 * MILLION)
    }

    /// The nearest amount to `usd`, which must lie between zero and [`Micros::MAX`].
    pub fn from_usd(usd: f64) -> Result<Self, AmountError> {
        scale(usd, 1e6, 1e9).map(|micros| Self(micros as i64)).ok_or(AmountError("dollars from 0 to 1000000000"))
    }

    /// One of `count` equal parts, to the nearest micro-dollar.
    pub fn per(self, count: u32) -> Option<Self> {
        (self + Self(i64::from(count / 2))).0.checked_div(count.into()).map(Self)
    }

    /// The exact amount without a currency sign, such as `0.0245`.
    pub fn decimal(self) -> String {
        let (whole, fraction) = ((self.0 / MILLION).abs(), (self.0 % MILLION).abs());
        let fraction = format!("{fraction:06}");
        let sign = if self.0 < 0 { "-" } else { "" };
        format!("{sign}{whole}.{:0<2}", fraction.trim_end_matches('0'))
    }

    /// Rounded for display: to three significant figures, or to the cent from one dollar up.
    #[must_use]
    pub fn rounded(self) -> Self {
        let digits = self.0.unsigned_abs().checked_ilog10().unwrap_or(0);
        let step = 10_i64.pow(digits.saturating_sub(2).min(4));
        Self(self.0.saturating_add(self.0.signum() * step / 2) / step * step)
    }
}

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = self.decimal();
        match decimal.strip_prefix('-') {
            Some(debt) => write!(f, "-${debt}"),
            None => write!(f, "${decimal}"),
        }
    }
}

impl FromStr for Micros {
    type Err = AmountError;

    /// Reads dollars, such as `12.50` or `$3`.
    fn from_str(text: &str) -> Result<Self, AmountError> {
        Self::from_usd(text.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN))
    }
}

fn checked(amount: Option<i64>) -> Micros {
    Micros(amount.expect("an amount of money overflowed"))
}

impl Add for Micros {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        checked(self.0.checked_add(other.0))
    }
}

impl Sub for Micros {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        checked(self.0.checked_sub(other.0))
    }
}

impl Mul<u32> for Micros {
    type Output = Self;
    fn mul(self, count: u32) -> Self {
        checked(self.0.checked_mul(count.into()))
    }
}

impl Neg for Micros {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl AddAssign for Micros {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Micros {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Micros {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// A unit price of up to $1,000, exact to twelve decimal places.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "f64", try_from = "f64")]
pub struct Rate(u64);

impl Rate {
    /// Free.
    pub const ZERO: Self = Self(0);

    pub(crate) fn picos(self) -> u128 {
        self.0.into()
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Micros((f64::from(*self) * 1e6).round() as i64).fmt(f)
    }
}

impl From<Rate> for f64 {
    /// In dollars.
    fn from(rate: Rate) -> Self {
        rate.0 as Self / 1e12
    }
}

impl TryFrom<f64> for Rate {
    type Error = AmountError;

    fn try_from(usd: f64) -> Result<Self, AmountError> {
        scale(usd, 1e12, 1e3).map(Self).ok_or(AmountError("a price in dollars from 0 to 1000"))
    }
}

/// What the platform adds to a vendor's price, in percent, exact to two decimal places.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Margin(u64);

impl Margin {
    /// Adds the margin to an amount in trillionths of a dollar and rounds it up.
    pub(crate) fn round_up(self, picos: u128) -> Micros {
        let micros = picos.saturating_mul(10_000 + u128::from(self.0)).div_ceil(10_000 * MILLION as u128);
        checked(micros.try_into().ok())
    }
}

impl TryFrom<f64> for Margin {
    type Error = AmountError;

    fn try_from(percent: f64) -> Result<Self, AmountError> {
        scale(percent, 100.0, 1e3).map(Self).ok_or(AmountError("a percentage from 0 to 1000"))
    }
}

/// Every `max * factor` used here is below 2^53, so the decimal that was typed is recovered exactly.
fn scale(value: f64, factor: f64, max: f64) -> Option<u64> {
    (0.0..=max).contains(&value).then(|| (value * factor).round() as u64)
}

/// An amount was not a number, or was out of range.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct AmountError(&'static str);

/// For `#[serde(with)]`: an amount that may be unknown, as a number of dollars.
pub(crate) mod as_usd {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Micros;

    pub fn serialize<S: Serializer>(amount: &Option<Micros>, serializer: S) -> Result<S::Ok, S::Error> {
        amount.map(|amount| amount.0 as f64 / 1e6).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Micros>, D::Error> {
        Ok(Option::<f64>::deserialize(deserializer)?.map(|usd| Micros((usd * 1e6).round() as i64)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn amounts_show_cents_and_every_further_digit() {
        let shown = [0, 24_500, 10_000_000, 1, -1_500_000].map(|micros| Micros(micros).to_string());
        assert_eq!(shown, ["$0.00", "$0.0245", "$10.00", "$0.000001", "-$1.50"]);
    }

    #[test]
    fn rounding_keeps_three_figures_or_cents() {
        let shown = [92_201, 495, 2_757_100, 123_456_789, 999_600, -92_251].map(|m| Micros(m).rounded().to_string());
        assert_eq!(shown, ["$0.0922", "$0.000495", "$2.76", "$123.46", "$1.00", "-$0.0923"]);
    }

    #[test]
    fn only_plain_amounts_parse() {
        assert_eq!("$0.07".parse(), Ok(Micros(70_000)));
        for text in ["", "-1", "NaN", "inf", "1,50", "1e10"] {
            assert!(text.parse::<Micros>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn an_amount_reads_back_as_written(micros in 0..=Micros::MAX.0) {
            prop_assert_eq!(Micros(micros).to_string().parse(), Ok(Micros(micros)));
        }
    }
}
