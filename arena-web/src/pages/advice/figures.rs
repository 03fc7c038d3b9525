//! The advice as a chart and tables, for the page and the report alike.

use arena_core::Micros;
use arena_core::advisor::{Advice, Choice, Estimate, Record};
use askama::Template;
use askama::filters::HtmlSafe;

use crate::pages::{chart, parts};

/// The plot's edges, within the chart's view box.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 460.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 280.0;
const SHADES: u32 = 5;

#[derive(Template)]
#[template(path = "advice/figures.html")]
pub struct Figures<'a> {
    pub advice: &'a Advice,
    pub chosen: &'a Choice,
    pub number: usize,
    can_choose: bool,
}

impl HtmlSafe for Figures<'_> {}

impl<'a> Figures<'a> {
    pub fn new(advice: &'a Advice, number: usize, can_choose: bool) -> Self {
        let (number, chosen) = advice.choices().enumerate().nth(number).unwrap_or((0, &advice.best));
        Self { advice, chosen, number, can_choose }
    }

    /// How it compares with asking every vendor from the cheapest up, where the difference is worth telling.
    pub fn saving(&self) -> Option<String> {
        let [own, usual] = [self.chosen, &self.advice.cheapest_first].map(|choice| choice.forecast);
        let (saved, lost) =
            (1.0 - own.cost.value / usual.cost.value, (usual.coverage.value - own.coverage.value) * 100.0);
        let fewer = if lost >= 0.5 { format!(", and answers {lost:.0} in 100 fewer") } else { String::new() };
        (usual.cost.value > 0.0 && self.chosen.order != self.advice.cheapest_first.order).then(|| match saved {
            0.01.. => {
                format!("It costs {} less than asking every vendor from the cheapest up{fewer}.", parts::percent(saved))
            }
            _ => "It saves nothing on asking every vendor from the cheapest up.".into(),
        })
    }

    fn cost_ticks(&self) -> Vec<f64> {
        chart::round_steps(self.advice.choices().map(|choice| choice.forecast.cost.value).fold(10_000.0, f64::max))
    }

    fn x(&self, cost: &f64) -> i32 {
        (LEFT + (RIGHT - LEFT) * (cost / self.cost_ticks().pop().unwrap_or(1.0)).min(1.0)) as i32
    }

    /// In tenths, from just under the least coverage.
    fn coverage_ticks(&self) -> Vec<f64> {
        let least = self.advice.choices().map(|choice| choice.forecast.coverage.low).fold(0.9, f64::min);
        ((least * 10.0) as u32..=10).map(|tenths| f64::from(tenths) / 10.0).collect()
    }

    fn y(&self, coverage: &f64) -> i32 {
        let floor = self.coverage_ticks()[0];
        (BOTTOM - (BOTTOM - TOP) * (coverage - floor) / (1.0 - floor)) as i32
    }

    /// In the order of drawing, so that the chosen one is on top.
    fn points(&self) -> Vec<(usize, &Choice)> {
        let mut points: Vec<_> = self.advice.choices().enumerate().collect();
        points.sort_by_key(|(at, _)| (*at == self.number, std::cmp::Reverse(*at)));
        points
    }

    fn names(&self, choice: &Choice) -> String {
        choice.order.iter().map(|vendor| self.advice.name(vendor)).collect::<Vec<_>>().join(" → ")
    }

    /// Whether the first vendor's lead over this one is real.
    fn standing(&self, record: &Record) -> &'static str {
        let first = &self.advice.vendors[0].vendor;
        match self.advice.gaps.iter().find(|gap| gap.vendors[0] == *first && gap.vendors[1] == record.vendor) {
            None => "Highest",
            Some(gap) if gap.leader() == Some(first) => "Really lower",
            Some(_) => "Could be chance",
        }
    }
}

fn dollars(micros: &f64) -> Micros {
    Micros(*micros as i64)
}

pub fn span(estimate: &Estimate) -> String {
    format!("{:.0}–{:.0}%", estimate.low * 100.0, estimate.high * 100.0)
}

/// The share of a vendor's answers that another also had, and its shade.
fn overlap(record: &Record, shared: &u32) -> (u32, u32) {
    let percent = (shared * 100 + record.kept / 2) / record.kept.max(1);
    (percent, (percent * SHADES / 100).min(SHADES - 1))
}
