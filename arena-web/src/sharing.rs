//! Public links to comparisons, for the API and the page alike.

use arena_core::{Caller, RunId};
use axum::http::StatusCode;

use crate::app::App;
use crate::error::WebError;
use crate::sql::Share;

impl App {
    pub(crate) async fn share_of(&self, caller: Caller, id: RunId) -> Result<Option<Share>, WebError> {
        self.arena.run(caller, id).await?;
        Ok(self.store.share_of(id).await?)
    }

    /// Makes the link, or brings its copy up to date. Either reveals the models.
    pub(crate) async fn share(&self, caller: Caller, id: RunId) -> Result<Option<Share>, WebError> {
        if self.arena.run(caller, id).await?.is_running() {
            return Err(WebError::new(StatusCode::CONFLICT, "a comparison can be shared once its answers have ended"));
        }
        self.store.share(&self.arena.reveal(caller, id, None).await?.into()).await?;
        Ok(self.store.share_of(id).await?)
    }

    pub(crate) async fn revoke(&self, caller: Caller, id: RunId) -> Result<(), WebError> {
        self.arena.run(caller, id).await?;
        Ok(self.store.revoke(id).await?)
    }
}
