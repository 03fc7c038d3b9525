//! Counts of whole numbers, which add up exactly in any order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::advisor::{Estimate, Z_95};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Histogram(BTreeMap<u32, u32>);

impl Histogram {
    /// Keeps two significant figures, so that there are only a few hundred counts.
    pub fn add(&mut self, value: u32) {
        let unit = 10_u32.pow(value.max(10).ilog10() - 1);
        *self.0.entry(value.saturating_add(unit / 2) / unit * unit).or_default() += 1;
    }

    pub fn count(&self) -> u32 {
        self.0.values().sum()
    }

    /// The lower median. Its interval is two of the values, and assumes nothing of their distribution.
    pub fn median(&self) -> Estimate {
        let (middle, reach) = (f64::from(self.count()) / 2.0, Z_95 * f64::from(self.count()).sqrt() / 2.0);
        let [value, low, high] =
            [middle.ceil(), (middle - reach).round(), (middle + reach + 1.0).round()].map(|rank| self.at(rank));
        Estimate { value, low, high }
    }

    /// Of scores out of 100, as a share.
    pub fn mean_share(&self) -> Estimate {
        let count = f64::from(self.count());
        let sum = |term: &dyn Fn(f64) -> f64| {
            self.0.iter().map(|(value, times)| term(f64::from(*value) / 100.0) * f64::from(*times)).sum::<f64>()
        };
        let mean = sum(&|value| value) / count;
        let estimate = Estimate::of_spread(mean, sum(&|value| (value - mean).powi(2)), count, count);
        Estimate { high: estimate.high.min(1.0), ..estimate }
    }

    /// The value at a rank, from 1.
    fn at(&self, rank: f64) -> f64 {
        let mut seen = 0;
        let reached = self.0.iter().find(|(_, times)| {
            seen += **times;
            f64::from(seen) >= rank
        });
        reached.or(self.0.last_key_value()).map_or(0.0, |(value, _)| f64::from(*value))
    }
}
