//! A team's credit.

use super::{Arena, GrantError};
use crate::id::TeamId;
use crate::ledger::{Account, Posting};
use crate::money::Micros;
use crate::store::{Changes, Lock, Snapshot, StoreError};

impl Arena {
    /// A team's balance and holds.
    pub async fn account(&self, team: TeamId) -> Result<Account, StoreError> {
        self.engine.store.read().await?.account(team).await
    }

    /// Adds credit.
    pub async fn grant(&self, team: TeamId, amount: Micros) -> Result<Account, GrantError> {
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        let mut account = <dyn Snapshot>::account(&mut *transaction, team).await?;
        if amount <= Micros::ZERO || amount > Micros::MAX - account.balance {
            return Err(GrantError::OutOfRange);
        }
        let posting = account.grant(amount, self.engine.now());
        transaction.commit(Changes { accounts: vec![account], postings: vec![posting], ..Changes::default() }).await?;
        Ok(account)
    }

    /// A team's postings with numbers above `after`, oldest first.
    pub async fn ledger(&self, team: TeamId, after: i64, limit: u32) -> Result<Vec<Posting>, StoreError> {
        self.engine.store.read().await?.postings(team, after, limit).await
    }
}
