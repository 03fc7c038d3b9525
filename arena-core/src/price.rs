//! The one pricing model behind every estimate and charge.
//!
//! A vendor's own report of what it billed beats the list price. Either way the amount stays
//! exact until the margin is added, and is then rounded up once.

use serde::{Deserialize, Serialize};

use crate::chat::TokenRates;
use crate::money::{Margin, Micros, Rate};

/// $10,000. A report above this is taken to be garbled, and no single call is priced higher.
const MOST_PER_CALL_PICOS: u128 = 10_000 * 1_000_000_000_000;

/// What a vendor bills for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Nothing.
    #[default]
    Free,
    /// Every answer, hit or miss.
    PerCall,
    /// Hits only.
    PerSuccess,
    /// Each row returned.
    PerResult,
    /// Each row asked for.
    PerRequestedResult,
    /// Each million tokens sent.
    PerMillionInputTokens,
    /// Each token in and out, at [`Price::tokens`].
    PerToken,
    /// No price is known, so a call has a cost only if the vendor reports one.
    Unknown,
}

impl Basis {
    /// The billing terms in words, to follow an amount.
    pub fn terms(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::PerCall => "per call",
            Self::PerSuccess => "per hit",
            Self::PerResult => "per result",
            Self::PerRequestedResult => "per result asked for",
            Self::PerMillionInputTokens => "per million input tokens",
            Self::PerToken => "per token",
            Self::Unknown => "at an unknown price",
        }
    }
}

/// An endpoint's list price. The default is free.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// What is billed.
    pub basis: Basis,
    /// The price of one unit of the basis.
    #[serde(default)]
    pub usd: Rate,
    /// Added once to every billed call.
    #[serde(default)]
    pub base_usd: Rate,
    /// `usd` buys this many rows, and a part of a block costs a whole one.
    pub block: Option<u32>,
    /// The fewest rows billed.
    pub min_results: Option<u32>,
    /// The most rows billed.
    pub max_results: Option<u32>,
    /// `usd` is an upper bound, and the vendor reports the real figure.
    #[serde(default)]
    pub at_most: bool,
    /// The value of one unit of [`Usage::reported`]; a dollar if absent.
    pub reported_unit_usd: Option<Rate>,
    /// When the price was read.
    pub date: Option<String>,
    /// A model's rates.
    pub tokens: Option<TokenRates>,
}

/// What one answered call consumed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage {
    /// Rows returned. A hit counts as one at least.
    pub results: u32,
    /// Tokens sent to a model, cached ones included.
    pub input_tokens: u32,
    /// Tokens that a model wrote, reasoning included.
    pub output_tokens: u32,
    /// Input tokens that were read from the host's cache.
    pub cached_tokens: u32,
    /// Input tokens that were written to it.
    pub cache_write_tokens: u32,
    /// What the vendor says it billed, in units of [`Price::reported_unit_usd`].
    pub reported: Option<f64>,
    /// The vendor's terms make this answer free.
    pub waived: bool,
}

impl Price {
    /// A flat price on the given basis.
    pub fn new(basis: Basis, usd: Rate) -> Self {
        Self { basis, usd, ..Self::default() }
    }

    /// A model's price.
    pub fn per_token(rates: TokenRates) -> Self {
        Self { basis: Basis::PerToken, tokens: Some(rates), ..Self::default() }
    }
}

/// A price as it applies to one team: with their own rate, if any, and the platform's margin.
#[derive(Debug, Clone)]
pub(crate) struct Tariff {
    pub price: Price,
    pub own_rate: Option<Rate>,
    pub margin: Margin,
    /// What each call asks for.
    pub requested: Usage,
}

impl Tariff {
    /// The cost of a hit that returns everything asked for.
    pub fn estimate(&self) -> Micros {
        // Writing a prompt to a host's cache may cost more than only reading it.
        let cached = Usage { cache_write_tokens: self.requested.input_tokens, ..self.requested };
        self.cost(true, self.requested).max(self.cost(true, cached)).unwrap_or_default()
    }

    /// Whether no call can cost anything, however it ends.
    pub fn is_free(&self) -> bool {
        self.own_rate.map_or(self.price.basis == Basis::Free, |rate| rate == Rate::ZERO)
    }

    pub fn cost(&self, hit: bool, usage: Usage) -> Option<Micros> {
        if self.own_rate == Some(Rate::ZERO) {
            return Some(Micros::ZERO);
        }
        let listed = || (self.price.basis != Basis::Unknown).then(|| self.listed(hit, usage));
        let picos = usage.reported.and_then(|units| self.reported(units)).or_else(listed)?;
        Some(self.margin.round_up(picos.min(MOST_PER_CALL_PICOS)))
    }

    fn reported(&self, units: f64) -> Option<u128> {
        let unit = self.price.reported_unit_usd.map_or(1e12, |rate| rate.picos() as f64);
        let picos = (units * unit).round();
        let picos = (0.0..=MOST_PER_CALL_PICOS as f64).contains(&picos).then_some(picos as u128)?;
        // A negotiated rate discounts the vendor's credits in the same proportion.
        match (self.own_rate, self.price.usd.picos()) {
            (None, _) => Some(picos),
            (Some(_), 0) => None,
            (Some(own), listed) => Some((picos * own.picos()).div_ceil(listed)),
        }
    }

    fn listed(&self, hit: bool, usage: Usage) -> u128 {
        let price = &self.price;
        let unit = self.own_rate.unwrap_or(price.usd).picos();
        let rows = |rows: u32| {
            let billed = rows.max(price.min_results.unwrap_or(0)).min(price.max_results.unwrap_or(u32::MAX));
            unit * u128::from(billed.div_ceil(price.block.unwrap_or(1).max(1)))
        };
        let units = match price.basis {
            _ if usage.waived => return 0,
            Basis::Free if self.own_rate.is_none() => return 0,
            Basis::PerSuccess if !hit => return 0,
            Basis::Free | Basis::PerCall | Basis::PerSuccess | Basis::Unknown => unit,
            Basis::PerToken => price.tokens.as_ref().map_or(0, |rates| rates.picos(usage)),
            Basis::PerResult => rows(usage.results.max(hit.into())),
            Basis::PerRequestedResult => rows(self.requested.results),
            Basis::PerMillionInputTokens => (unit * u128::from(usage.input_tokens)).div_ceil(1_000_000),
        };
        price.base_usd.picos() + units
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tariff(price: &str) -> Tariff {
        Tariff { price: toml::from_str(price).unwrap(), own_rate: None, margin: Margin::default(), requested: rows(10) }
    }

    impl Tariff {
        fn known(&self, hit: bool, usage: Usage) -> Micros {
            self.cost(hit, usage).unwrap()
        }
    }

    fn rows(results: u32) -> Usage {
        Usage { results, ..Usage::default() }
    }

    fn reported(units: f64) -> Usage {
        Usage { reported: Some(units), ..Usage::default() }
    }

    #[test]
    fn each_basis_bills_what_it_names() {
        // (price, estimate for ten rows, a hit with three rows, a miss)
        let cases = [
            ("basis='free'", 0, 0, 0),
            ("basis='per_call'\nusd=0.004", 4_000, 4_000, 4_000),
            ("basis='per_success'\nusd=0.0245", 24_500, 24_500, 0),
            ("basis='per_result'\nusd=0.02", 200_000, 60_000, 0),
            ("basis='per_requested_result'\nusd=0.008", 80_000, 80_000, 80_000),
            ("basis='per_result'\nusd=0.009\nbase_usd=0.01", 100_000, 37_000, 10_000),
            ("basis='per_result'\nusd=0.0245\nblock=4", 73_500, 24_500, 0),
            ("basis='per_result'\nusd=0.01\nmin_results=1\nmax_results=5", 50_000, 30_000, 10_000),
        ];
        for (price, estimate, hit, miss) in cases {
            let tariff = tariff(price);
            let costs = [tariff.estimate(), tariff.known(true, rows(3)), tariff.known(false, rows(0))];
            assert_eq!(costs, [estimate, hit, miss].map(Micros), "{price}");
        }
    }

    #[test]
    fn tokens_are_billed_by_the_million() {
        let usage = Usage { input_tokens: 2_500, ..Usage::default() };
        assert_eq!(tariff("basis='per_million_input_tokens'\nusd=0.042").known(true, usage), Micros(105));
    }

    #[test]
    fn rounding_happens_once_after_rows_and_margin() {
        let mut tariff = tariff("basis='per_result'\nusd=0.0026335");
        assert_eq!(tariff.known(true, rows(2)), Micros(5_267));
        tariff.margin = Margin::try_from(10.0).unwrap();
        assert_eq!(tariff.known(true, rows(1)), Micros(2_897));
    }

    #[test]
    fn a_waived_answer_is_free() {
        let usage = Usage { waived: true, ..Usage::default() };
        assert_eq!(tariff("basis='per_call'\nusd=0.004\nbase_usd=1").known(true, usage), Micros::ZERO);
    }

    #[test]
    fn a_report_beats_the_list_price_even_above_it() {
        let credits = tariff("basis='per_success'\nusd=0.025\nreported_unit_usd=0.025");
        assert_eq!(credits.known(true, reported(3.0)), Micros(75_000));
        assert_eq!(credits.known(true, reported(0.0)), Micros::ZERO);
        assert_eq!(credits.known(false, reported(0.25)), Micros(6_250));
        assert_eq!(tariff("basis='per_call'\nusd=1").known(true, reported(0.1 + 0.2)), Micros(300_000));
    }

    #[test]
    fn a_garbled_report_is_ignored() {
        for units in [-1.0, f64::NAN, f64::INFINITY, 1e15] {
            assert_eq!(tariff("basis='per_call'\nusd=0.01").known(true, reported(units)), Micros(10_000));
        }
    }

    #[test]
    fn an_own_rate_replaces_the_price_and_scales_reports() {
        let mut tariff = tariff("basis='per_success'\nusd=0.025\nreported_unit_usd=0.025");
        tariff.own_rate = Some(Rate::try_from(0.01).unwrap());
        assert_eq!([tariff.estimate(), tariff.known(true, reported(2.0))], [Micros(10_000), Micros(20_000)]);
        tariff.own_rate = Some(Rate::ZERO);
        assert_eq!(tariff.known(true, reported(2.0)), Micros::ZERO);
    }

    fn rate() -> impl Strategy<Value = Rate> {
        prop_oneof![Just(0.0), Just(1e-12), Just(1000.0), 0.0..1000.0].prop_map(|usd| Rate::try_from(usd).unwrap())
    }

    fn count() -> impl Strategy<Value = u32> {
        prop_oneof![0..20_u32, Just(u32::MAX), any::<u32>()]
    }

    prop_compose! {
        fn any_tariff()(
            basis in prop::sample::select(vec![
                Basis::Free, Basis::PerCall, Basis::PerSuccess, Basis::PerResult,
                Basis::PerRequestedResult, Basis::PerMillionInputTokens,
            ]),
            (usd, base_usd) in (rate(), rate()),
            [reported_unit_usd, own_rate] in prop::array::uniform2(prop::option::of(rate())),
            [block, min_results, max_results] in prop::array::uniform3(prop::option::of(count())),
            margin in 0.0..=1000.0,
            requested in count(),
        ) -> Tariff {
            let price = Price { base_usd, block, min_results, max_results, reported_unit_usd, ..Price::new(basis, usd) };
            Tariff { price, own_rate, margin: Margin::try_from(margin).unwrap(), requested: rows(requested) }
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2048))]

        #[test]
        fn pricing_never_overflows_or_goes_negative(
            tariff in any_tariff(),
            (hit, waived) in any::<(bool, bool)>(),
            (results, input_tokens) in (count(), count()),
            reported in prop::option::of(prop_oneof![prop::num::f64::ANY, 0.0..20_000.0]),
        ) {
            let cost = tariff.known(hit, Usage { results, input_tokens, reported, waived, ..Usage::default() });
            for amount in [cost, tariff.estimate()] {
                prop_assert!(amount >= Micros::ZERO);
                // The largest run can be summed.
                prop_assert!(amount * crate::task::MOST_ENTRIES * crate::plan::MOST_VENDORS as u32 >= amount);
            }
        }
    }
}
