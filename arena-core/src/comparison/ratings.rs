//! Bradley–Terry ratings: the strengths under which the observed wins are most likely.
//!
//! A weak prior keeps an unbeaten model finite, and lets groups that never met be fitted together,
//! with intervals as wide as that deserves.

use serde::Serialize;

/// The likelihood is penalized by this times the sum of the squared strengths.
const PRIOR: f64 = 0.01;
/// On Elo's scale, where 400 points are odds of ten to one.
const POINTS: f64 = 400.0 / std::f64::consts::LN_10;
const MEAN_RATING: f64 = 1_000.0;
const Z_95: f64 = 1.959_964;

/// A rating on Elo's scale, around a mean of 1,000, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Strength {
    pub rating: f64,
    pub low: f64,
    pub high: f64,
}

/// One comparison: its winner beat each of the others.
pub(super) struct Bout {
    pub winner: usize,
    pub losers: Vec<usize>,
}

type Matrix = Vec<Vec<f64>>;

pub(super) fn fit(models: usize, bouts: &[Bout]) -> Vec<Strength> {
    let mut strengths = vec![0.0; models];
    for _ in 0..100 {
        let (gradient, curvature) = slopes(&strengths, bouts, |_| 1.0);
        let step: Vec<f64> = invert(curvature).iter().map(|row| dot(row, &gradient)).collect();
        // Far from the top, a whole step of Newton's can overshoot.
        let longest = step.iter().fold(0.0, |longest: f64, it| longest.max(it.abs()));
        strengths.iter_mut().zip(&step).for_each(|(strength, step)| *strength += step / longest.max(1.0));
        if longest < 1e-9 {
            break;
        }
    }
    let sensitivity = invert(slopes(&strengths, bouts, |_| 1.0).1);
    // The wins of one bout come together, so among k models each has k/2 times the variance of a lone one.
    let noise = slopes(&strengths, bouts, |bout| (bout.losers.len() + 1) as f64 / 2.0).1;
    let strength = |(strength, row): (&f64, &Vec<f64>)| {
        // Only differences are known, so the error is that of the distance from the mean.
        let mean = row.iter().sum::<f64>() / models as f64;
        let row: Vec<f64> = row.iter().map(|it| it - mean).collect();
        let variance = dot(&row, &noise.iter().map(|line| dot(line, &row)).collect::<Vec<_>>());
        let (rating, margin) = (MEAN_RATING + POINTS * strength, POINTS * Z_95 * variance.sqrt());
        Strength { rating, low: rating - margin, high: rating + margin }
    };
    strengths.iter().zip(&sensitivity).map(strength).collect()
}

/// The gradient of the penalized log-likelihood, and its negated Hessian with each bout weighted.
fn slopes(strengths: &[f64], bouts: &[Bout], weight: impl Fn(&Bout) -> f64) -> (Vec<f64>, Matrix) {
    let mut gradient: Vec<f64> = strengths.iter().map(|strength| -2.0 * PRIOR * strength).collect();
    let mut curvature = diagonal(strengths.len(), 2.0 * PRIOR);
    for (bout, &loser) in bouts.iter().flat_map(|bout| bout.losers.iter().map(move |loser| (bout, loser))) {
        let upset = 1.0 / (1.0 + (strengths[bout.winner] - strengths[loser]).exp());
        let information = weight(bout) * upset * (1.0 - upset);
        for (one, other, sign) in [(bout.winner, loser, 1.0), (loser, bout.winner, -1.0)] {
            gradient[one] += sign * upset;
            curvature[one][one] += information;
            curvature[one][other] -= information;
        }
    }
    (gradient, curvature)
}

/// By Gauss–Jordan. The matrix is positive definite, so it needs no pivoting.
fn invert(mut matrix: Matrix) -> Matrix {
    let mut inverse = diagonal(matrix.len(), 1.0);
    for at in 0..matrix.len() {
        let pivot = matrix[at][at];
        let [own, own_inverse] =
            [&matrix[at], &inverse[at]].map(|row| row.iter().map(|it| it / pivot).collect::<Vec<_>>());
        for (row, row_inverse) in matrix.iter_mut().zip(&mut inverse) {
            let factor = row[at];
            row.iter_mut()
                .chain(row_inverse)
                .zip(own.iter().chain(&own_inverse))
                .for_each(|(it, own)| *it -= factor * own);
        }
        (matrix[at], inverse[at]) = (own, own_inverse);
    }
    inverse
}

fn diagonal(size: usize, value: f64) -> Matrix {
    (0..size).map(|row| (0..size).map(|column| if row == column { value } else { 0.0 }).collect()).collect()
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}
