//! Who scores web answers: Jev, any chat model, or an embedder's own.
//!
//! What a judge is shown comes from the web. It must be treated as data, and never obeyed.

mod chat;
pub(crate) mod jev;

use std::sync::Arc;

pub(crate) use chat::ChatJudge;
use serde_json::Value;

use crate::price::Usage;
use crate::provider::{Call, Fault, Outcome, Provider, Reply, async_trait};
use crate::quality::case::{self, Case};
use crate::task::Task;

/// Answers questions about a web answer. [`Vendor::judging`](crate::catalog::Vendor::judging) puts one in a catalog.
///
/// As with a [`Provider`], Arena does the pacing, deadlines, retries and billing.
#[async_trait]
pub trait Judge: Send + Sync + 'static {
    /// For each question in order, the chance from 0 to 1 that the answer is yes, if the judge gave one.
    async fn decide(&self, call: Call<'_>, state: &Value, questions: &[Question]) -> Ruling<Vec<Option<f64>>>;

    /// Up to twelve facts that any of these texts of one page state.
    async fn list_facts(&self, call: Call<'_>, texts: &[String]) -> Ruling<Vec<String>>;
}

/// What a judge said, and what that consumed.
pub type Ruling<T> = Result<(T, Usage), Fault>;

/// A question with a yes or a no for its answer.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Question {
    /// Distinct within one call.
    pub id: String,
    /// The question.
    pub text: String,
    /// The part of the state that it is about.
    pub read: String,
}

/// Makes a judge's calls those of an endpoint.
pub(crate) struct Judging(pub Arc<dyn Judge>);

#[async_trait]
impl Provider for Judging {
    async fn call(&self, call: Call<'_>) -> Reply {
        let ruling = match call.case {
            Some(Case::Grade { state, questions }) => self
                .0
                .decide(call, state, questions)
                .await
                .map(|(answers, usage)| (case::grade(questions, &answers), usage)),
            Some(Case::ListFacts(texts)) => {
                self.0.list_facts(call, texts).await.map(|(facts, usage)| (case::fact_list(&facts), usage))
            }
            None => Err(Fault::Refused("a judge needs an answer to check".into())),
        };
        match ruling {
            Ok((Some(output), usage)) => Reply { usage, ..Outcome::Answered(output).into() },
            Ok((None, usage)) => Reply { usage, ..Reply::miss("the judge's answer could not be read") },
            Err(fault) => fault.into(),
        }
    }
}

/// The tokens in and out that a call is quoted at: the longest case, at three characters to a token.
pub(crate) fn quoted_usage(task: Task) -> Usage {
    let input_tokens = if task == Task::ListFacts { 8_500 } else { 6_000 };
    Usage { input_tokens, output_tokens: chat::MOST_OUTPUT_TOKENS, ..Usage::default() }
}
