//! A team's credit.

use serde_json::Value;

use super::{Arena, GrantError};
use crate::id::TeamId;
use crate::ledger::{Account, Movement, Posting, Statement};
use crate::money::Micros;
use crate::store::{Changes, Lock, Memo, Snapshot, StoreError};

/// The postings in one statement.
const STRETCH: i64 = 2_000;

impl Arena {
    /// A team's balance and holds.
    pub async fn account(&self, team: TeamId) -> Result<Account, StoreError> {
        self.engine.store.read().await?.account(team).await
    }

    /// Adds credit.
    pub async fn grant(&self, team: TeamId, amount: Micros) -> Result<Account, GrantError> {
        self.add_credit(team, amount, None).await.map(|(account, _)| account)
    }

    /// Adds credit that was paid for, once for each `payment`, and says whether this was that once. The note is kept with it.
    pub async fn top_up(&self, team: TeamId, amount: Micros, payment: &str, note: &Value) -> Result<bool, GrantError> {
        let receipt = Memo::new(&format!("payments/{payment}"), note)?;
        self.add_credit(team, amount, Some(receipt)).await.map(|(_, is_new)| is_new)
    }

    async fn add_credit(
        &self,
        team: TeamId,
        amount: Micros,
        receipt: Option<Memo>,
    ) -> Result<(Account, bool), GrantError> {
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        let mut account = <dyn Snapshot>::account(&mut *transaction, team).await?;
        if let Some(receipt) = &receipt
            && !transaction.memos(std::slice::from_ref(&receipt.name)).await?.is_empty()
        {
            return Ok((account, false));
        }
        if amount <= Micros::ZERO || amount > Micros::MAX - account.balance {
            return Err(GrantError::OutOfRange);
        }
        let movement = if receipt.is_some() { Movement::TopUp } else { Movement::Grant };
        let postings = vec![account.grant(movement, amount, self.engine.now())];
        let changes =
            Changes { accounts: vec![account], postings, memos: Vec::from_iter(receipt), ..Changes::default() };
        transaction.commit(changes).await?;
        Ok((account, true))
    }

    /// The latest stretch of a team's ledger, or the one that ends at a number.
    pub async fn statement(&self, team: TeamId, until: Option<i64>) -> Result<Statement, StoreError> {
        let mut snapshot = self.engine.store.read().await?;
        let last = snapshot.account(team).await?.postings.min(until.unwrap_or(i64::MAX)).max(0);
        let count = last.min(STRETCH);
        Ok(Statement::of(&snapshot.postings(team, last - count, count as u32).await?))
    }

    /// A team's postings with numbers above `after`, oldest first.
    pub async fn ledger(&self, team: TeamId, after: i64, limit: u32) -> Result<Vec<Posting>, StoreError> {
        self.engine.store.read().await?.postings(team, after, limit).await
    }
}
