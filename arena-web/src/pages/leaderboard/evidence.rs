//! What is known of each vendor for one task and input shape, as the composer and the leaderboards show it.

use arena_core::insights::{Board, Figure, Pilot, PilotRow};
use arena_core::{Basis, Family, Offer, Shape, Task, TeamId};
use jiff::Timestamp;

use crate::app::App;
use crate::error::WebError;
use crate::pages::chart::{self, Mark, Track, Unit, Value};
use crate::pages::parts;

pub struct Evidence {
    pub task: Task,
    pub shape: &'static Shape,
    pub board: Board,
    pub pilot: Option<Pilot>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Metric {
    HitRate,
    Time,
    Price,
    Validity,
    Quality,
    Efficiency,
    Wins,
}

/// Whose calls to show.
#[derive(Clone, Copy)]
pub enum Whose {
    /// The team's if they make any figure, and else the public's.
    Best(Option<TeamId>),
    Only(Option<TeamId>),
}

impl Evidence {
    pub async fn read(app: &App, whose: Whose, task: Task, shape: &'static Shape) -> Result<Self, WebError> {
        let board = match whose {
            Whose::Best(team) => app.arena.best_board(team, task, shape).await?,
            Whose::Only(team) => app.arena.board(team, &[task]).await?.of_shape(shape),
        };
        let pilot = if task.verifier().is_some() { app.arena.pilot().await? } else { None };
        let is_of_this = |row: &PilotRow| row.task == task && row.input == shape.to_string();
        let pilot = pilot.filter(|it| it.rows.iter().any(|row| is_of_this(row) && row.validity().estimate.is_some()));
        Ok(Self { task, shape, board, pilot })
    }

    pub fn label(&self, metric: &Metric) -> &'static str {
        match (metric, self.task) {
            (Metric::HitRate, Task::VerifyEmail | Task::VerifyPhone) => "Verdict rate",
            (Metric::HitRate, _) => "Hit rate",
            (Metric::Time, _) => "Response time",
            (Metric::Price, _) => "Price",
            (Metric::Validity, Task::FindEmail) => "Email validity rate",
            (Metric::Validity, _) => "Phone format validity",
            (Metric::Quality, Task::Fetch) => "Fact coverage",
            (Metric::Quality, Task::Sitemap) => "Known pages found",
            (Metric::Quality, _) => "Relevance",
            (Metric::Efficiency, _) => "Token efficiency",
            (Metric::Wins, _) => "Quality wins",
        }
    }

    pub fn meaning(&self, metric: &Metric) -> &'static str {
        match (metric, self.task) {
            (Metric::HitRate, Task::VerifyEmail | Task::VerifyPhone) => {
                "The share of distinct inputs that got a verdict. It does not say whether the verdict was right."
            }
            (Metric::HitRate, task) if task.family() == Family::Web => {
                "The share of distinct inputs that got a usable answer. A server error or a timeout counts as a miss."
            }
            (Metric::HitRate, _) => {
                "The share of distinct inputs that got an answer. It does not say whether the answer was right."
            }
            (Metric::Time, _) => "The median time of a hit, repeats included.",
            (Metric::Price, _) => "Today's estimate for one entry that gets an answer.",
            (Metric::Validity, Task::FindEmail) => {
                "Of a sample of the distinct emails that a vendor returned, the share that every verifier called valid. \
                 Risky, unknown and disputed ones count against it. It promises neither delivery nor the right person."
            }
            (Metric::Validity, _) => {
                "Of a sample of the numbers that a vendor returned, the share in a valid format. \
                 It does not show that a line is live, or whose it is."
            }
            (Metric::Quality, Task::Fetch) => {
                "The share of a page's facts that a text kept, as a judge found in runs with quality checks."
            }
            (Metric::Quality, Task::Sitemap) => "The share of the pages that users expected which were listed.",
            (Metric::Quality, _) => {
                "A judge's estimate that the first five links serve the query, from runs with quality checks."
            }
            (Metric::Efficiency, _) => {
                "Facts kept for the length of the text, where the best text of each checked page has 100%."
            }
            (Metric::Wins, _) => "The share of checked Battles in which no other vendor scored higher.",
        }
    }

    /// Those that this task has, in the order of the table.
    pub fn metrics(&self) -> Vec<Metric> {
        let is_scored = self.task.is_judged() || self.board.rows.iter().any(|row| row.quality.estimate.is_some());
        let all = [
            (Metric::HitRate, true),
            (Metric::Time, true),
            (Metric::Validity, self.pilot.is_some()),
            (Metric::Quality, is_scored),
            (Metric::Efficiency, self.task == Task::Fetch),
            (Metric::Wins, is_scored),
            (Metric::Price, true),
        ];
        all.into_iter().filter_map(|(metric, has)| has.then_some(metric)).collect()
    }

    fn check(&self, offer: &Offer) -> Option<&PilotRow> {
        self.pilot.as_ref()?.row(self.task, self.shape, offer)
    }

    pub fn figure(&self, metric: &Metric, offer: &Offer) -> Option<Figure> {
        let standing = self.board.standing(offer);
        Some(match metric {
            Metric::HitRate => standing?.hit_rate,
            Metric::Time => standing?.median_ms,
            Metric::Price => return None,
            Metric::Validity => self.check(offer)?.validity(),
            Metric::Quality => standing?.quality,
            Metric::Efficiency => standing?.token_efficiency,
            Metric::Wins => standing?.quality_wins,
        })
    }

    pub fn value(&self, metric: &Metric, offer: &Offer) -> Option<Value> {
        if *metric == Metric::Price {
            return (offer.basis != Basis::Unknown).then(|| Value::exact(Unit::Micros, offer.estimate.0 as f64));
        }
        let unit = if *metric == Metric::Time { Unit::Millis } else { Unit::Share };
        let is_apart = *metric == Metric::HitRate && self.board.standing(offer)?.has_leftovers;
        Some(Value { is_apart, ..Value::estimated(unit, self.figure(metric, offer)?.estimate?) })
    }

    /// On a scale that all the board's vendors share.
    pub fn track(&self, metric: &Metric, offer: &Offer) -> Track {
        let times =
            self.board.rows.iter().filter_map(|row| Some(Value::estimated(Unit::Millis, row.median_ms.estimate?)));
        Track::new(self.value(metric, offer), if *metric == Metric::Time { chart::most(times) } else { 1.0 })
    }

    /// One figure with all that qualifies it.
    pub fn told(&self, metric: &Metric, offer: &Offer) -> Option<String> {
        let (value, label) = (self.value(metric, offer)?, self.label(metric).to_lowercase());
        let Some((range, figure)) = value.range_words().zip(self.figure(metric, offer)) else {
            return Some(if value.amount == 0.0 {
                "free".into()
            } else {
                format!("{} {}", offer.estimate, offer.basis.terms())
            });
        };
        let more = match self.check(offer).zip(self.pilot.as_ref()) {
            Some((row, pilot)) if *metric == Metric::Validity => {
                format!(", checked by {} on {}", row.verifiers.join(" and "), pilot.checked_on)
            }
            _ if value.is_apart => ", mostly of what others had missed".into(),
            _ => String::new(),
        };
        Some(format!("{label} {} ({range}, from {}{more})", value.words(), parts::count(figure.samples)))
    }

    pub fn mark(&self, offer: &Offer) -> Mark {
        let told: Vec<_> = self.metrics().iter().filter_map(|metric| self.told(metric, offer)).collect();
        let detail = format!("{}: {}.", offer.name, told.join(" · "));
        Mark { id: offer.vendor.clone(), name: offer.name.clone(), logo: parts::logo(offer), detail }
    }

    pub fn has_leftovers(&self) -> bool {
        self.board.rows.iter().any(|row| row.has_leftovers && row.hit_rate.estimate.is_some())
    }

    /// Whose calls the figures are of, and from when.
    pub fn provenance(&self) -> String {
        let whose = if self.board.team.is_some() { "your team's calls" } else { "calls on platform keys" };
        let day = |day: Timestamp| day.strftime("%-d %b %Y").to_string();
        let Some(updated) = self.board.updated_at.map(|at| at.strftime("%-d %b %Y, %H:%M UTC").to_string()) else {
            return "Warming up: the first figures have not been collected yet.".into();
        };
        match self.board.days() {
            Some((first, last)) if first == last => format!("From {whose} on {}. Updated {updated}.", day(last)),
            Some((first, last)) => format!("From {whose}, {} to {}. Updated {updated}.", day(first), day(last)),
            None => format!("No figure yet from {whose} in the last 30 days. Updated {updated}."),
        }
    }

    pub fn download(&self) -> String {
        let path = if self.task.family() == Family::Web { "/web-arena/api/leaderboard" } else { "/arena/insights" };
        format!("{path}?scope={}", if self.board.team.is_some() { "team" } else { "public" })
    }
}
