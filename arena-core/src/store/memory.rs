//! A store for tests and short-lived programs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, Deref, Range};
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};

use super::{Changes, Lease, Lock, Memo, Parcel, Place, Result, Snapshot, Store, Transaction, async_trait};
use crate::attempt::{Attempt, Cell, Status, Subject};
use crate::chat::Attachment;
use crate::entry::Entry;
use crate::id::{Caller, ProcessId, QuoteId, RunId, TeamId, UserId};
use crate::keyring::Keyring;
use crate::ledger::{Account, JudgeCalls, Posting};
use crate::quote::Quote;
use crate::run::Run;
use crate::sheet::Line;
use crate::task::Family;
use crate::trail::Trail;

/// Keeps everything in memory, unencrypted. Clones share the same records.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<RwLock<Records>>);

#[derive(Default)]
struct Records {
    quotes: HashMap<QuoteId, Quote>,
    lists: HashMap<QuoteId, Arc<[Entry]>>,
    sheets: HashMap<QuoteId, Arc<[Line]>>,
    attachments: HashMap<QuoteId, Vec<Attachment>>,
    runs: HashMap<RunId, Run>,
    trails: HashMap<RunId, BTreeMap<Subject, Trail>>,
    attempts: HashMap<RunId, HashMap<Cell, Attempt>>,
    accounts: HashMap<TeamId, Account>,
    keyrings: HashMap<TeamId, Keyring>,
    postings: HashMap<TeamId, Vec<Posting>>,
    judge_calls: HashMap<UserId, JudgeCalls>,
    leases: HashMap<ProcessId, Lease>,
    memos: HashMap<String, Memo>,
    parcels: BTreeMap<Place, Parcel>,
}

struct Guard<G>(G);

fn part<T: Clone>(items: Option<&Arc<[T]>>, positions: Range<u32>) -> Vec<T> {
    items.map_or(&[][..], |items| items).iter().skip(positions.start as usize).take(positions.len()).cloned().collect()
}

#[async_trait]
impl Store for MemoryStore {
    async fn read(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(Guard(self.0.clone().read_owned().await)))
    }

    async fn write(&self) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(Guard(self.0.clone().write_owned().await)))
    }

    async fn sweep(&self, now: Timestamp) -> Result<bool> {
        let Records { quotes, lists, sheets, attachments, runs, trails, attempts, leases, parcels, .. } =
            &mut *self.0.write().await;
        runs.retain(|_, run| run.is_running() || run.keep_until > now);
        quotes.retain(|_, quote| if quote.started { runs.contains_key(&quote.run) } else { quote.keep_until() > now });
        lists.retain(|quote, _| quotes.contains_key(quote));
        sheets.retain(|quote, _| quotes.contains_key(quote));
        attachments.retain(|quote, _| quotes.contains_key(quote));
        trails.retain(|run, _| runs.contains_key(run));
        attempts.retain(|run, _| runs.contains_key(run));
        leases.retain(|_, lease| lease.expires_at > now);
        parcels.retain(|place, _| place.shelf != Place::INBOX || place.keep_until > now);
        Ok(false)
    }
}

#[async_trait]
impl<G: Deref<Target = Records> + Send> Snapshot for Guard<G> {
    async fn quote(&mut self, id: QuoteId) -> Result<Option<Quote>> {
        Ok(self.0.quotes.get(&id).cloned())
    }

    async fn unstarted_quotes(&mut self, user: UserId, skip: u32) -> Result<Vec<QuoteId>> {
        let mut quotes: Vec<_> =
            self.0.quotes.values().filter(|quote| quote.caller.user == user && !quote.started).collect();
        quotes.sort_by_key(|quote| Reverse((quote.created_at, quote.id)));
        Ok(quotes.iter().skip(skip as usize).map(|quote| quote.id).collect())
    }

    async fn entries(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Entry>> {
        Ok(part(self.0.lists.get(&run.into()), positions))
    }

    async fn lines(&mut self, run: RunId, positions: Range<u32>) -> Result<Vec<Line>> {
        Ok(part(self.0.sheets.get(&run.into()), positions))
    }

    async fn attachments(&mut self, run: RunId) -> Result<Vec<Attachment>> {
        Ok(self.0.attachments.get(&run.into()).cloned().unwrap_or_default())
    }

    async fn runs(&mut self, ids: &[RunId]) -> Result<Vec<Run>> {
        Ok(ids.iter().filter_map(|id| self.0.runs.get(id).cloned()).collect())
    }

    async fn running(&mut self, user: Option<UserId>) -> Result<Vec<Run>> {
        let wanted = |run: &&Run| run.is_running() && user.is_none_or(|user| run.caller.user == user);
        Ok(self.0.runs.values().filter(wanted).cloned().collect())
    }

    async fn history(
        &mut self,
        caller: Caller,
        family: Option<Family>,
        now: Timestamp,
        before: Option<&Run>,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let place = |run: &Run| Reverse((run.created_at, run.id));
        let kept =
            self.0.runs.values().filter(|run| run.caller == caller && run.keep_until > now && !run.plan.is_call());
        let kept = kept.filter(|run| family.is_none_or(|family| run.plan.task.family() == family));
        let mut runs: Vec<_> = kept.filter(|run| before.is_none_or(|before| place(run) > place(before))).collect();
        runs.sort_by_key(|run| place(run));
        Ok(runs.into_iter().take(limit as usize).cloned().collect())
    }

    async fn starts_since(&mut self, user: UserId, since: Timestamp) -> Result<u32> {
        Ok(self
            .0
            .runs
            .values()
            .filter(|run| run.caller.user == user && run.created_at > since && !run.plan.is_call())
            .count() as u32)
    }

    async fn trails(&mut self, keys: &[(RunId, Subject)]) -> Result<Vec<(RunId, Subject, Trail)>> {
        let trail = |&(run, subject)| Some((run, subject, self.0.trails.get(&run)?.get(&subject)?.clone()));
        Ok(keys.iter().filter_map(trail).collect())
    }

    async fn trails_in(&mut self, run: RunId, subjects: Range<Subject>) -> Result<Vec<(Subject, Trail)>> {
        let trails = self.0.trails.get(&run).into_iter().flat_map(|trails| trails.range(subjects.clone()));
        Ok(trails.map(|(subject, trail)| (*subject, trail.clone())).collect())
    }

    async fn attempts(&mut self, run: RunId, cells: &[Cell]) -> Result<Vec<Attempt>> {
        Ok(cells.iter().filter_map(|cell| self.0.attempts.get(&run)?.get(cell).cloned()).collect())
    }

    async fn attempts_in_flight(&mut self, run: RunId) -> Result<Vec<Attempt>> {
        let attempts = self.0.attempts.get(&run).into_iter().flat_map(HashMap::values);
        Ok(attempts.filter(|attempt| attempt.status == Status::Running).cloned().collect())
    }

    async fn accounts(&mut self, teams: &[TeamId]) -> Result<Vec<Account>> {
        Ok(teams.iter().filter_map(|team| self.0.accounts.get(team).copied()).collect())
    }

    async fn keyring(&mut self, team: TeamId) -> Result<Option<Keyring>> {
        Ok(self.0.keyrings.get(&team).cloned())
    }

    async fn postings(&mut self, team: TeamId, after: i64, limit: u32) -> Result<Vec<Posting>> {
        let ledger = self.0.postings.get(&team).map_or(&[][..], Vec::as_slice);
        let from = ledger.partition_point(|posting| posting.number <= after);
        Ok(ledger[from..].iter().take(limit as usize).cloned().collect())
    }

    async fn judge_calls(&mut self, day: i64) -> Result<Vec<JudgeCalls>> {
        Ok(self.0.judge_calls.values().filter(|calls| calls.day == day).copied().collect())
    }

    async fn leases(&mut self) -> Result<Vec<Lease>> {
        Ok(self.0.leases.values().copied().collect())
    }

    async fn memos(&mut self, names: &[String]) -> Result<Vec<Memo>> {
        Ok(names.iter().filter_map(|name| self.0.memos.get(name).cloned()).collect())
    }

    async fn parcels(&mut self, shelf: u16, after: Option<Place>, limit: u32) -> Result<Vec<Parcel>> {
        let after = after.unwrap_or(Place { shelf, keep_until: Timestamp::MIN, id: 0 });
        let later = self.0.parcels.range((Bound::Excluded(after), Bound::Unbounded)).map(|(_, parcel)| parcel);
        Ok(later.take_while(|parcel| parcel.place.shelf == shelf).take(limit as usize).cloned().collect())
    }
}

#[async_trait]
impl Transaction for Guard<OwnedRwLockWriteGuard<Records>> {
    /// The write guard already excludes everyone.
    async fn lock(&mut self, _: &[Lock]) -> Result<()> {
        Ok(())
    }

    async fn commit(mut self: Box<Self>, changes: Changes) -> Result<()> {
        let records = &mut *self.0;
        for quote in changes.retired_quotes {
            records.quotes.remove(&quote);
            records.lists.remove(&quote);
            records.sheets.remove(&quote);
            records.attachments.remove(&quote);
        }
        records.quotes.extend(changes.quotes.into_iter().map(|quote| (quote.id, quote)));
        records.lists.extend(changes.lists.into_iter().map(|(run, list)| (run.into(), list)));
        records.sheets.extend(changes.sheets.into_iter().map(|(run, lines)| (run.into(), lines)));
        records.attachments.extend(changes.attachments.into_iter().map(|(run, files)| (run.into(), files)));
        records.runs.extend(changes.runs.into_iter().map(|run| (run.id, run)));
        records.accounts.extend(changes.accounts.into_iter().map(|account| (account.team, account)));
        records.keyrings.extend(changes.keyrings.into_iter().map(|keyring| (keyring.team, keyring)));
        records.judge_calls.extend(changes.judge_calls.into_iter().map(|calls| (calls.user, calls)));
        records.leases.extend(changes.leases.into_iter().map(|lease| (lease.process, lease)));
        changes.retired_memos.iter().for_each(|name| drop(records.memos.remove(name)));
        records.memos.extend(changes.memos.into_iter().map(|memo| (memo.name.clone(), memo)));
        changes.retired_parcels.iter().for_each(|place| drop(records.parcels.remove(place)));
        records.parcels.extend(changes.parcels.into_iter().map(|parcel| (parcel.place, parcel)));
        for team in changes.erased_teams {
            records.runs.retain(|_, run| run.caller.team != team);
            records.accounts.remove(&team);
            records.keyrings.remove(&team);
            records.postings.remove(&team);
        }
        for (run, subject, trail) in changes.trails {
            records.trails.entry(run).or_default().insert(subject, trail);
        }
        for attempt in changes.attempts {
            records.attempts.entry(attempt.run).or_default().insert(attempt.cell, attempt);
        }
        for posting in changes.postings {
            records.postings.entry(posting.team).or_default().push(posting);
        }
        Ok(())
    }
}
