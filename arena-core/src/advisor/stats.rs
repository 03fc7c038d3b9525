//! The statistics behind the advice.

use serde::{Deserialize, Serialize};

pub(crate) const Z_95: f64 = 1.959_963_984_540_054;

/// A figure with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Whether the interval has this figure.
    pub fn holds(&self, figure: f64) -> bool {
        (self.low..=self.high).contains(&figure)
    }

    /// Wilson's interval for a share of `trials`.
    pub(crate) fn of_share(value: f64, trials: f64) -> Self {
        let weight = Z_95 * Z_95 / trials;
        let centre = (value + weight / 2.0) / (1.0 + weight);
        let margin = (weight * value * (1.0 - value) + weight * weight / 4.0).sqrt() / (1.0 + weight);
        Self { value, low: (centre - margin).clamp(0.0, value), high: (centre + margin).clamp(value, 1.0) }
    }

    /// For the mean of `trials` amounts that vary as these do.
    pub(super) fn of_mean(value: f64, amounts: &[f64], trials: f64) -> Self {
        let (count, mean) = (amounts.len() as f64, amounts.iter().sum::<f64>() / amounts.len() as f64);
        Self::of_spread(value, amounts.iter().map(|amount| (amount - mean).powi(2)).sum(), count, trials)
    }

    /// The same, from the squared distances of `count` amounts from their mean.
    pub(crate) fn of_spread(value: f64, squares: f64, count: f64, trials: f64) -> Self {
        let freedom = (count - 1.0).max(1.0);
        let variance = squares / freedom;
        // Student's quantile, by the first term of its expansion.
        let margin = (Z_95 + (Z_95.powi(3) + Z_95) / (4.0 * freedom)) * (variance / trials).sqrt();
        Self { value, low: (value - margin).max(0.0), high: value + margin }
    }
}

/// McNemar's exact test, from the rows that only one of two vendors answered. It is two-sided.
pub(super) fn paired_p(only_one: u32, only_other: u32) -> f64 {
    let (trials, fewer) = (f64::from(only_one + only_other), only_one.min(only_other));
    let logs = (0..=fewer).map(f64::from).scan(-trials * std::f64::consts::LN_2, |log, count| {
        Some(std::mem::replace(log, *log + ((trials - count) / (count + 1.0)).ln()))
    });
    (2.0 * logs.map(f64::exp).sum::<f64>()).min(1.0)
}

/// Holm's correction, which bounds the chance that any gap at all is wrongly called real.
pub(super) fn corrected(chances: &[f64]) -> Vec<f64> {
    let mut rising: Vec<usize> = (0..chances.len()).collect();
    rising.sort_by(|one, other| chances[*one].total_cmp(&chances[*other]));
    let (mut adjusted, mut least) = (chances.to_vec(), 0.0_f64);
    for (rank, at) in rising.into_iter().enumerate() {
        least = least.max(chances[at] * (chances.len() - rank) as f64).min(1.0);
        adjusted[at] = least;
    }
    adjusted
}
