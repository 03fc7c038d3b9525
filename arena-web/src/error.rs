//! The one place where a refusal gets its HTTP status.

use arena_core::sheet::SheetError;
use arena_core::store::StoreError;
use arena_core::{AdviceError, FeedbackError, KeyError, ListError, QuoteError, RecipeError, RunError, StartError};
use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// A refusal, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct WebError {
    pub status: StatusCode,
    pub detail: String,
}

impl WebError {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    /// Logs the cause, which is the operator's business and not the caller's.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "something went wrong; the cause is in Arena's log")
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(json!({"detail": self.detail}))).into_response()
    }
}

impl From<StoreError> for WebError {
    fn from(error: StoreError) -> Self {
        let internal = Self::internal(&error);
        match error {
            StoreError::Unavailable(_) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable; try again shortly")
            }
            _ => internal,
        }
    }
}

impl From<sqlx::Error> for WebError {
    fn from(error: sqlx::Error) -> Self {
        crate::sql::failure(error).into()
    }
}

impl From<RunError> for WebError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Store(error) => error.into(),
            _ => Self::new(StatusCode::NOT_FOUND, error),
        }
    }
}

impl From<QuoteError> for WebError {
    fn from(error: QuoteError) -> Self {
        match error {
            QuoteError::Run(error) => error.into(),
            QuoteError::StillRunning
            | QuoteError::NothingToResume
            | QuoteError::CannotTry
            | QuoteError::CannotVerify => Self::new(StatusCode::CONFLICT, error),
            _ => Self::invalid(error),
        }
    }
}

impl From<StartError> for WebError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Run(error) => error.into(),
            StartError::InsufficientCredit { .. } => Self::new(StatusCode::PAYMENT_REQUIRED, error),
            StartError::TooManyStarts(_)
            | StartError::TooManyActive(_)
            | StartError::TooManyExtraCalls(_)
            | StartError::TooManyRecipeCalls(_) => Self::new(StatusCode::TOO_MANY_REQUESTS, error),
            StartError::Revoked => Self::new(StatusCode::UNAUTHORIZED, error),
            StartError::Closing => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            _ => Self::new(StatusCode::CONFLICT, error),
        }
    }
}

impl From<ListError> for WebError {
    fn from(error: ListError) -> Self {
        Self::invalid(error)
    }
}

impl From<SheetError> for WebError {
    fn from(error: SheetError) -> Self {
        Self::new(
            if error == SheetError::TooLarge {
                StatusCode::PAYLOAD_TOO_LARGE
            } else {
                StatusCode::UNPROCESSABLE_ENTITY
            },
            error,
        )
    }
}

impl From<KeyError> for WebError {
    fn from(error: KeyError) -> Self {
        if let KeyError::Store(error) = error { error.into() } else { Self::invalid(error) }
    }
}

impl From<FeedbackError> for WebError {
    fn from(error: FeedbackError) -> Self {
        match error {
            FeedbackError::Run(error) => error.into(),
            FeedbackError::Invalid(_) => Self::invalid(error),
            _ => Self::new(StatusCode::CONFLICT, error),
        }
    }
}

impl From<AdviceError> for WebError {
    fn from(error: AdviceError) -> Self {
        if let AdviceError::Run(error) = error { error.into() } else { Self::new(StatusCode::CONFLICT, error) }
    }
}

impl From<RecipeError> for WebError {
    fn from(error: RecipeError) -> Self {
        match error {
            RecipeError::Quote(error) => error.into(),
            RecipeError::Start(error) => error.into(),
            RecipeError::NotFound => Self::new(StatusCode::NOT_FOUND, error),
            _ => Self::invalid(error),
        }
    }
}
