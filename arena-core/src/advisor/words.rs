//! The advice in plain words.

use super::{Advice, Choice, Forecast, Gap};
use crate::money::Micros;

impl Advice {
    /// The frontier, and then the two usual ways to choose.
    pub fn choices(&self) -> impl Iterator<Item = &Choice> {
        self.frontier.iter().chain([&self.cheapest_first, &self.best_single])
    }

    /// What sets apart the choice at a position.
    pub fn label(&self, at: usize) -> &'static str {
        match at.checked_sub(self.frontier.len()) {
            _ if at == 0 => "Most answers",
            None => "Cheaper",
            Some(0) => "All, cheapest first",
            Some(_) => "Best single vendor",
        }
    }

    /// A vendor's name, from its id.
    pub fn name<'a>(&'a self, vendor: &'a str) -> &'a str {
        self.vendors.iter().find(|record| record.vendor == vendor).map_or(vendor, |record| &record.name)
    }

    /// One sentence: whom to ask, and what to expect.
    pub fn sentence(&self, choice: &Choice) -> String {
        let names: Vec<_> = choice.order.iter().map(|vendor| self.name(vendor)).collect();
        let Forecast { rows, coverage, .. } = choice.forecast;
        let price = if choice.forecast.price() == Micros::ZERO {
            "at no cost".into()
        } else {
            format!("for about {}", choice.forecast.price())
        };
        let whom = match &names[..] {
            [only] => format!("{only} alone"),
            [first, second, others @ ..] if others.len() > 2 => {
                format!("{first}, then {second}, then {} more in order", others.len())
            }
            _ => names.join(", then "),
        };
        let answers = if self.counts_only_right { "right answers" } else { "answers" };
        let rows = if rows < 1_000 { rows.to_string() } else { format!("{},{:03}", rows / 1_000, rows % 1_000) };
        format!(
            "Ask {whom}, and expect {answers} to {:.0}% of the next {rows} entries {price}.",
            coverage.value * 100.0
        )
    }

    /// Whom the vendor with the highest rate is really ahead of, and whom not.
    pub fn findings(&self) -> Vec<String> {
        let Some(first) = self.vendors.first() else { return Vec::new() };
        let rivals = self.gaps.iter().filter(|gap| gap.vendors[0] == first.vendor);
        let names = |is_beaten: bool| {
            let rivals = rivals.clone().filter(|gap| gap.leader() == is_beaten.then_some(&first.vendor));
            Some(rivals.map(|gap| self.name(&gap.vendors[1])).collect::<Vec<_>>().join(", "))
                .filter(|names| !names.is_empty())
        };
        let ahead = names(true)
            .map(|names| format!("{} is really ahead of {names}: chance would not explain the gap.", first.name));
        let level = names(false)
            .map(|names| format!("{} has the highest rate, but its lead over {names} could be chance.", first.name));
        ahead.into_iter().chain(level).collect()
    }
}

impl Gap {
    /// The one that is really ahead, if either is.
    pub fn leader(&self) -> Option<&String> {
        self.is_real.then(|| &self.vendors[usize::from(self.only[1] > self.only[0])])
    }
}

impl Forecast {
    /// The expected cost, to three figures.
    pub fn price(&self) -> Micros {
        rounded(self.cost.value)
    }

    /// The ends of the cost's interval, to three figures.
    pub fn prices(&self) -> [Micros; 2] {
        [self.cost.low, self.cost.high].map(rounded)
    }
}

fn rounded(micros: f64) -> Micros {
    Micros(micros.round() as i64).rounded()
}
