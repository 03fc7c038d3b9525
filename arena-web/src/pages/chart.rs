//! Bars and plots. Positions are percentages and no drawing is scaled, so text keeps its size at any width.

use arena_core::Micros;
use arena_core::advisor::Estimate;
use askama::Template;
use askama::filters::HtmlSafe;

use super::parts::{self, Logo};

/// What a number means, which decides its words and its scale.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unit {
    Share,
    Millis,
    Micros,
    /// Out of 100.
    Score,
}

#[derive(Debug, Clone, Copy)]
pub struct Value {
    pub unit: Unit,
    pub amount: f64,
    /// Its 95% interval.
    pub range: Option<(f64, f64)>,
    /// It cannot be ranked with the others.
    pub is_apart: bool,
}

/// Whom a bar or a point stands for.
pub struct Mark {
    pub id: String,
    pub name: String,
    pub logo: Logo,
    /// Shown when it is pointed at, focused or chosen.
    pub detail: String,
}

/// One bar on its track. Without a value the track is dashed, since an empty one would say zero.
#[derive(Template)]
#[template(path = "chart/track.html")]
pub struct Track {
    value: Option<Value>,
    most: f64,
    is_upright: bool,
}

#[derive(Template)]
#[template(path = "chart/bars.html")]
pub struct Bars {
    id: String,
    bars: Vec<(Mark, Value)>,
    most: f64,
    is_upright: bool,
}

#[derive(Template)]
#[template(path = "chart/plot.html")]
pub struct Plot {
    x: Axis,
    y: Axis,
    points: Vec<(Mark, Value, Value)>,
}

struct Axis {
    title: &'static str,
    unit: Unit,
    /// Evenly spaced on the page. Prices go up by tens, after a tick for those that are free.
    ticks: Vec<f64>,
}

impl HtmlSafe for Track {}
impl HtmlSafe for Bars {}
impl HtmlSafe for Plot {}

impl Unit {
    fn words(self, amount: f64) -> String {
        match self {
            Self::Share => parts::percent(amount),
            Self::Millis => parts::duration(amount),
            Self::Micros if amount == 0.0 => "Free".into(),
            Self::Micros => Micros(amount as i64).rounded().to_string(),
            Self::Score => format!("{amount:.1}"),
        }
    }
}

impl Value {
    pub fn exact(unit: Unit, amount: f64) -> Self {
        Self { unit, amount, range: None, is_apart: false }
    }

    pub fn estimated(unit: Unit, Estimate { value, low, high, .. }: Estimate) -> Self {
        Self { range: Some((low, high)), ..Self::exact(unit, value) }
    }

    pub fn words(&self) -> String {
        self.unit.words(self.amount)
    }

    pub fn range_words(&self) -> Option<String> {
        self.range.map(|(low, high)| format!("{} to {}", self.unit.words(low), self.unit.words(high)))
    }
}

/// The end of a scale that starts at zero.
pub fn most(values: impl IntoIterator<Item = Value>) -> f64 {
    let end = |value: Value| match value.unit {
        Unit::Share => 1.0,
        Unit::Score => 100.0,
        Unit::Millis | Unit::Micros => value.range.map_or(value.amount, |(_, high)| high),
    };
    values.into_iter().map(end).fold(f64::MIN_POSITIVE, f64::max)
}

/// Round steps from zero, four at most, that reach an amount.
pub fn round_steps(most: f64) -> Vec<f64> {
    let unit = 10_f64.powf((most / 4.0).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * unit * 4.0 >= most).unwrap_or(10.0) * unit;
    (0..=(most / step).ceil() as u32).map(|at| f64::from(at) * step).collect()
}

fn percentage(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

impl Track {
    pub fn new(value: Option<Value>, most: f64) -> Self {
        Self { value, most, is_upright: false }
    }

    fn length(&self, amount: &f64) -> String {
        percentage(amount / self.most)
    }

    fn top(&self, amount: &f64) -> String {
        percentage(1.0 - amount / self.most)
    }
}

impl Bars {
    /// The best come first: the highest shares and scores, and the lowest times and prices.
    pub fn new(id: &str, mut bars: Vec<(Mark, Value)>, is_upright: bool) -> Self {
        let rank =
            |value: &Value| if matches!(value.unit, Unit::Share | Unit::Score) { -value.amount } else { value.amount };
        bars.sort_by(|(_, one), (_, other)| one.is_apart.cmp(&other.is_apart).then(rank(one).total_cmp(&rank(other))));
        Self { id: id.into(), most: most(bars.iter().map(|(_, value)| *value)), bars, is_upright }
    }

    fn track(&self, value: &Value) -> Track {
        Track { value: Some(*value), most: self.most, is_upright: self.is_upright }
    }
}

impl Plot {
    pub fn new([x, y]: [&'static str; 2], points: Vec<(Mark, Value, Value)>) -> Self {
        let (xs, ys) = points.iter().map(|(_, x, y)| (*x, *y)).unzip();
        Self { x: Axis::new(x, xs), y: Axis::new(y, ys), points }
    }

    fn left(&self, amount: &f64) -> String {
        percentage(self.x.place(*amount))
    }

    fn top(&self, amount: &f64) -> String {
        percentage(1.0 - self.y.place(*amount))
    }
}

impl Axis {
    fn new(title: &'static str, values: Vec<Value>) -> Self {
        let unit = values.first().map_or(Unit::Share, |value| value.unit);
        let ends = values.iter().flat_map(|it| it.range.map_or([it.amount; 2], Into::into));
        let span = |amounts: &mut dyn Iterator<Item = f64>| {
            let (low, high) = amounts.fold((f64::MAX, 0.0_f64), |(low, high), it| (low.min(it), high.max(it)));
            (low.min(high).floor() as i32, high.ceil() as i32)
        };
        let ticks = if unit == Unit::Micros {
            let (low, high) = span(&mut ends.filter(|amount| *amount > 0.0).map(f64::log10));
            let free = values.iter().any(|value| value.amount == 0.0).then_some(0.0);
            free.into_iter().chain((low..=high.max(low + 1)).map(|power| 10_f64.powi(power))).collect()
        } else {
            let (low, high) = span(&mut ends.map(|share| share * 5.0));
            (low.min(4)..=high.max(low.min(4) + 1)).map(|fifths| f64::from(fifths) / 5.0).collect()
        };
        Self { title, unit, ticks }
    }

    /// From 0 to 1.
    fn place(&self, amount: f64) -> f64 {
        let warp = |amount: f64| if self.unit == Unit::Micros { amount.log10() } else { amount };
        let (steps, last) = (self.ticks.len() - 1, warp(self.ticks[self.ticks.len() - 1]));
        let step = last - warp(self.ticks[steps - 1]);
        (1.0 - (last - warp(amount)) / step / steps as f64).max(0.0)
    }

    fn labels(&self) -> impl Iterator<Item = (f64, String)> {
        self.ticks.iter().map(|tick| (*tick, self.unit.words(*tick)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(unit: Unit, amounts: &[f64]) -> Vec<String> {
        let axis = Axis::new("", amounts.iter().map(|amount| Value::exact(unit, *amount)).collect());
        amounts.iter().map(|amount| percentage(axis.place(*amount))).collect()
    }

    #[test]
    fn every_point_has_a_place_on_its_axis() {
        assert_eq!(places(Unit::Micros, &[0.0, 1_000.0, 10_000.0]), ["0.0%", "50.0%", "100.0%"]);
        assert_eq!(places(Unit::Micros, &[0.0]), ["0.0%"]);
        assert_eq!(places(Unit::Micros, &[1_000.0]), ["0.0%"]);
        assert_eq!(places(Unit::Share, &[0.5, 0.7]), ["25.0%", "75.0%"]);
        assert_eq!(places(Unit::Share, &[1.0]), ["100.0%"]);
        assert_eq!(places(Unit::Share, &[0.0]), ["0.0%"]);
    }
}
