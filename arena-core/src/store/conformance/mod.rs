//! The tests that every [`Store`] must pass.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! arena_core::store::conformance::check(arena_core::store::MemoryStore::default()).await;
//! # }
//! ```

mod insights;

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::{Changes, Lease, Lock, Snapshot, Store};
use crate::catalog::{Catalog, Endpoint, Vendor};
use crate::provider::{Call, Outcome, Provider, Reply, async_trait};
use crate::task::Family;
use crate::*;

/// Runs every check on one empty store.
///
/// # Panics
///
/// When the store breaks a promise of the traits.
pub async fn check(store: impl Store + Clone) {
    let catalog = Catalog::from_iter([vendor()]);
    let settings = toml::from_str("vendors.test.platform = true").unwrap();
    let arena = Arena::builder(store.clone()).catalog(catalog).settings(settings).open().await.unwrap();
    let suite = Suite { store: &store, arena };

    suite.locks_keep_every_concurrent_grant().await;
    let run = suite.simultaneous_starts_make_one_whole_run().await;
    suite.records_are_found_by_their_keys(&run).await;
    suite.a_contact_is_a_negative_subject(&run).await;
    suite.a_keyring_is_replaced_whole().await;
    suite.a_dropped_transaction_frees_its_locks().await;
    suite.unstarted_quotes_are_listed_and_retired().await;
    suite.arena.close().await;
    suite.a_run_in_flight_is_found(&run).await;
    suite.history_is_ordered_and_private(&run).await;
    suite.a_users_count_of_judge_calls_is_of_one_day().await;
    suite.a_sweep_takes_only_what_has_expired(&run).await;
    suite.an_erased_team_leaves_nothing(&run).await;
    insights::any_collection_gives_the_plain_result(&store).await;
}

const ME: Caller = Caller::new(UserId(i64::MAX), TeamId(-7));
const ENTRIES: u32 = 600;
/// Text that has broken stores before: quotes, a NUL, a backslash and a character outside the BMP.
const AWKWARD: &str = "'\"\0\\u0000 𠮷";

struct Echo;

#[async_trait]
impl Provider for Echo {
    async fn call(&self, call: Call<'_>) -> Reply {
        let output = [
            ("valid".into(), true.into()),
            ("phone".into(), call.entry.label().into()),
            ("carrier".into(), AWKWARD.into()),
        ];
        Reply { status: Some(200), raw: Some(AWKWARD.into()), ..Outcome::Answered(Output::from_iter(output)).into() }
    }
}

fn vendor() -> Vendor {
    let price = Price::new(Basis::PerCall, Rate::try_from(0.001).unwrap());
    Vendor {
        concurrency: 64,
        ..Vendor::new("test", "Test", [Endpoint::new("test", Task::VerifyPhone, &[Field::Phone], price, Echo)])
    }
}

fn numbers(count: u32) -> List {
    let file: String = (0..count).map(|index| format!("+1202555{index:04}\n")).collect();
    sheet::import(file.as_bytes(), Task::VerifyPhone, &sheet::Hints::default()).unwrap().checked.into_list().unwrap()
}

fn cell(index: u32) -> Cell {
    Cell { subject: Subject::entry(index), slot: 0 }
}

struct Suite<'a> {
    store: &'a dyn Store,
    arena: Arena,
}

impl Suite<'_> {
    async fn read(&self) -> Box<dyn Snapshot> {
        self.store.read().await.unwrap()
    }

    async fn commit(&self, changes: Changes) {
        self.store.write().await.unwrap().commit(changes).await.unwrap();
    }

    async fn sweep(&self, now: Timestamp) {
        while self.store.sweep(now).await.unwrap() {}
    }

    async fn an_erased_team_leaves_nothing(&self, kept: &Run) {
        let runs = [(21, ME), (22, Caller::OWNER)].map(|(id, caller)| Run {
            id: RunId(id),
            caller,
            jobs: Vec::new(),
            ..kept.clone()
        });
        self.commit(Changes {
            runs: runs.map(|run| Run { keep_until: Timestamp::MAX - SignedDuration::from_hours(1), ..run }).into(),
            ..Changes::default()
        })
        .await;
        self.arena.grant(Caller::OWNER.team, Micros(1)).await.unwrap();
        self.commit(Changes { erased_teams: vec![ME.team], ..Changes::default() }).await;
        self.sweep(Timestamp::now()).await;
        let mut snapshot = self.read().await;
        assert_eq!(
            snapshot.runs(&[RunId(21), RunId(22)]).await.unwrap().iter().map(|run| run.id).collect::<Vec<_>>(),
            [RunId(22)]
        );
        assert_eq!(snapshot.accounts(&[ME.team, Caller::OWNER.team]).await.unwrap().len(), 1);
        assert_eq!(snapshot.postings(ME.team, 0, 1).await.unwrap(), []);
        assert_eq!(snapshot.keyring(ME.team).await.unwrap(), None);
    }

    async fn locks_keep_every_concurrent_grant(&self) {
        let amount = Micros(45_035_996_273_705);
        join_all((0..20).map(|_| async { self.arena.grant(ME.team, amount).await.unwrap() })).await;
        let ledger = self.arena.ledger(ME.team, 5, 10).await.unwrap();
        assert_eq!(ledger.iter().map(|posting| posting.number).collect::<Vec<_>>(), Vec::from_iter(6..=15));
        assert!(
            ledger
                .iter()
                .all(|posting| (posting.movement, posting.amount, posting.attempt) == (Movement::Grant, amount, None))
        );
        assert_eq!(self.arena.account(ME.team).await.unwrap().balance, amount * 20);
    }

    async fn simultaneous_starts_make_one_whole_run(&self) -> Run {
        let list = numbers(ENTRIES);
        let quote = self.arena.quote(ME, &list, &Options::default()).await.unwrap();
        assert_eq!(self.read().await.quote(quote.id).await.unwrap().as_ref(), Some(&quote));
        join_all((0..20).map(|_| async { self.arena.start(ME, quote.id).await.unwrap() })).await;
        let run = self.arena.wait(ME, quote.run).await.unwrap();
        assert_eq!((run.state(), run.found, run.charge()), (RunState::Completed, ENTRIES, Micros(1_000) * ENTRIES));

        let page = self.arena.page(ME, run.id, None, ENTRIES).await.unwrap();
        assert!(page.rows.iter().map(|row| &row.entry).eq(list.entries().iter()));
        for row in &page.rows {
            let attempt = row.results[0].attempt().unwrap();
            let output = attempt.answer.output.as_ref().unwrap();
            assert_eq!(
                (output["phone"].as_str(), output["carrier"].as_str()),
                (row.entry.get(Field::Phone), Some(AWKWARD))
            );
            assert_eq!((attempt.answer.raw.as_deref(), attempt.upstream_status), (Some(AWKWARD), Some(200)));
        }
        let (account, ledger) =
            (self.arena.account(ME.team).await.unwrap(), self.arena.ledger(ME.team, 0, u32::MAX).await.unwrap());
        assert_eq!((account.balance, account.held), (ledger.iter().map(|posting| posting.amount).sum(), Micros::ZERO));
        assert_eq!(ledger.iter().filter(|posting| posting.attempt == Some((run.id, cell(599)))).count(), 2);
        assert_eq!(ledger.len() as u32, 20 + 2 * ENTRIES);
        run
    }

    async fn records_are_found_by_their_keys(&self, run: &Run) {
        let (mut snapshot, absent, list) = (self.read().await, RunId(1), numbers(ENTRIES));
        for positions in [0..1, 255..257, 256..512, 590..700, 5..5] {
            let expected = &list.entries()[positions.start as usize..positions.end.min(ENTRIES) as usize];
            assert_eq!(snapshot.entries(run.id, positions.clone()).await.unwrap(), expected);
            let lines = list.source().unwrap().lines.iter().skip(positions.start as usize).take(positions.len());
            assert!(snapshot.lines(run.id, positions).await.unwrap().iter().eq(lines));
        }
        assert_eq!(snapshot.entries(absent, 0..5).await.unwrap(), []);
        assert_eq!(snapshot.runs(&[absent, run.id]).await.unwrap(), std::slice::from_ref(run));
        assert_eq!(snapshot.runs(&[]).await.unwrap(), []);
        let keys = [(run.id, Subject::entry(3)), (absent, Subject::entry(4)), (run.id, Subject::entry(ENTRIES))];
        assert_eq!(
            snapshot.trails(&keys).await.unwrap().iter().map(|(run, subject, _)| (*run, *subject)).collect::<Vec<_>>(),
            keys[..1]
        );
        let trails = snapshot.trails_in(run.id, Subject::entry(8)..Subject::entry(11)).await.unwrap();
        assert_eq!(trails.iter().map(|(subject, _)| subject.0).collect::<Vec<_>>(), [8, 9, 10]);
        let attempts = snapshot.attempts(run.id, &[cell(2), Cell { slot: 1, ..cell(3) }]).await.unwrap();
        assert_eq!(attempts.iter().map(|attempt| attempt.cell).collect::<Vec<_>>(), [cell(2)]);
        assert_eq!(snapshot.accounts(&[TeamId(99), ME.team]).await.unwrap().len(), 1);
    }

    async fn a_contact_is_a_negative_subject(&self, run: &Run) {
        let cell = Cell { subject: Subject(i64::MIN + 1), slot: 63 };
        let attempt = Attempt { cell, ..self.read().await.attempts(run.id, &[self::cell(0)]).await.unwrap().remove(0) };
        let trails = vec![(run.id, cell.subject, Trail::default())];
        self.commit(Changes { trails: trails.clone(), attempts: vec![attempt.clone()], ..Changes::default() }).await;
        let mut snapshot = self.read().await;
        assert_eq!(snapshot.trails(&[(run.id, cell.subject)]).await.unwrap(), trails);
        assert_eq!(snapshot.trails_in(run.id, Subject::CONTACTS).await.unwrap(), [(cell.subject, Trail::default())]);
        assert_eq!(snapshot.attempts(run.id, &[cell]).await.unwrap(), [attempt]);
    }

    async fn a_keyring_is_replaced_whole(&self) {
        for vendor in ["first", AWKWARD] {
            let keyring =
                Keyring { vendors: [(vendor.to_owned(), Default::default())].into(), ..Keyring::empty(TeamId(-8)) };
            self.commit(Changes { keyrings: vec![keyring.clone()], ..Changes::default() }).await;
            assert_eq!(self.read().await.keyring(keyring.team).await.unwrap(), Some(keyring));
        }
        assert_eq!(self.read().await.keyring(ME.team).await.unwrap(), None);
    }

    async fn a_dropped_transaction_frees_its_locks(&self) {
        let mut transaction = self.store.write().await.unwrap();
        transaction.lock(&[Lock::User(ME.user), Lock::Team(ME.team)]).await.unwrap();
        drop(transaction);
        self.arena.grant(ME.team, Micros(1)).await.unwrap();
    }

    async fn unstarted_quotes_are_listed_and_retired(&self) {
        let mut quotes = Vec::new();
        for _ in 0..3 {
            quotes.push(self.arena.quote(ME, &numbers(1), &Options::default()).await.unwrap());
        }
        quotes.sort_by_key(|quote| (quote.created_at, quote.id));
        assert_eq!(self.read().await.unstarted_quotes(ME.user, 1).await.unwrap(), [quotes[1].id, quotes[0].id]);
        assert_eq!(self.read().await.unstarted_quotes(UserId(5), 0).await.unwrap(), []);
        self.commit(Changes { retired_quotes: vec![quotes[0].id], ..Changes::default() }).await;
        let mut snapshot = self.read().await;
        assert_eq!(
            (snapshot.quote(quotes[0].id).await.unwrap(), snapshot.entries(quotes[0].run, 0..1).await.unwrap()),
            (None, vec![])
        );
        assert_eq!(snapshot.lines(quotes[0].run, 0..1).await.unwrap(), []);
        assert_eq!(snapshot.entries(quotes[1].run, 0..1).await.unwrap().len(), 1);
    }

    async fn a_run_in_flight_is_found(&self, ended: &Run) {
        let quote = self.read().await.quote(ended.id.into()).await.unwrap().unwrap();
        let landed = self.read().await.attempts(ended.id, &[cell(0)]).await.unwrap().remove(0);
        let mut run = ended.clone();
        run.begin(&quote, ProcessId(3), run.created_at);
        let (cost, duration_ms, upstream_status, answer) = Default::default();
        let attempt = Attempt { status: Status::Running, cost, duration_ms, upstream_status, answer, ..landed.clone() };
        let attempt = Attempt { quote: QuoteId(4), process: ProcessId(3), hold: Micros(5), ..attempt };
        let lease = Lease { process: ProcessId(3), expires_at: run.keep_until };
        self.commit(Changes {
            runs: vec![run.clone()],
            attempts: vec![attempt.clone()],
            leases: vec![lease],
            ..Changes::default()
        })
        .await;
        self.sweep(run.keep_until - SignedDuration::from_secs(1)).await;

        let mut snapshot = self.read().await;
        assert_eq!(snapshot.running(None).await.unwrap(), [run.clone()]);
        assert_eq!(
            (
                snapshot.running(Some(ME.user)).await.unwrap().len(),
                snapshot.running(Some(UserId(5))).await.unwrap().len()
            ),
            (1, 0)
        );
        assert_eq!(snapshot.attempts_in_flight(run.id).await.unwrap(), [attempt]);
        assert_eq!(snapshot.leases().await.unwrap(), [lease]);
        drop(snapshot);

        self.sweep(run.keep_until).await;
        assert_eq!(self.read().await.runs(&[run.id]).await.unwrap(), [run], "a running run was swept");
        self.commit(Changes { runs: vec![ended.clone()], attempts: vec![landed], ..Changes::default() }).await;
        let mut snapshot = self.read().await;
        assert_eq!(
            (snapshot.running(None).await.unwrap(), snapshot.attempts_in_flight(ended.id).await.unwrap()),
            (vec![], vec![])
        );
    }

    async fn history_is_ordered_and_private(&self, first: &Run) {
        let (now, second) = (first.created_at, SignedDuration::from_secs(1));
        let copy =
            |id, caller, created_at, keep_until| Run { id: RunId(id), caller, created_at, keep_until, ..first.clone() };
        let runs = [
            copy(11, ME, now + second, first.keep_until + second),
            copy(12, ME, now + second, first.keep_until + second),
            copy(13, ME, now - second, now),
            copy(14, Caller { team: TeamId(5), ..ME }, now + second, first.keep_until),
            copy(15, Caller { user: UserId(5), ..ME }, now + second, first.keep_until),
        ];
        let mut call = copy(16, ME, now + second, first.keep_until);
        call.plan.origin = Some(crate::Origin::Call { recipe: AWKWARD.into() });
        self.commit(Changes { runs: [&runs[..], &[call]].concat(), ..Changes::default() }).await;
        let mut snapshot = self.read().await;
        assert_eq!(snapshot.history(ME, None, now, None, 2).await.unwrap(), [runs[1].clone(), runs[0].clone()]);
        assert_eq!(
            snapshot.history(ME, Some(Family::Enrich), now, Some(&runs[1]), 10).await.unwrap(),
            [runs[0].clone(), first.clone()]
        );
        assert_eq!(snapshot.history(ME, Some(Family::Web), now, None, 10).await.unwrap(), []);
        assert_eq!(snapshot.starts_since(ME.user, now).await.unwrap(), 3);
    }

    async fn a_users_count_of_judge_calls_is_of_one_day(&self) {
        let calls = |user, day, calls| crate::JudgeCalls { user: UserId(user), day, calls };
        self.commit(Changes { judge_calls: vec![calls(1, 7, 5), calls(2, 7, 9)], ..Changes::default() }).await;
        self.commit(Changes { judge_calls: vec![calls(1, 8, 1)], ..Changes::default() }).await;
        let mut snapshot = self.read().await;
        assert_eq!(snapshot.judge_calls(7).await.unwrap(), [calls(2, 7, 9)]);
        assert_eq!(snapshot.judge_calls(8).await.unwrap(), [calls(1, 8, 1)]);
    }

    async fn a_sweep_takes_only_what_has_expired(&self, run: &Run) {
        let mut quote = self.read().await.quote(run.id.into()).await.unwrap().unwrap();
        (quote.id, quote.run, quote.started, quote.created_at) = (QuoteId(21), RunId(21), false, run.keep_until);
        let lists = vec![(quote.run, Arc::clone(numbers(2).entries()))];
        let files = ["b", "a"].map(|name| crate::chat::Attachment::new(name, b"text").unwrap()).to_vec();
        let attachments = vec![(quote.run, files.clone()), (run.id, files.clone())];
        self.commit(Changes { quotes: vec![quote.clone()], lists, attachments, ..Changes::default() }).await;
        let sooner = Run { keep_until: run.keep_until, ..self.read().await.run(RunId(12)).await.unwrap().unwrap() };
        self.commit(Changes { runs: vec![sooner], ..Changes::default() }).await;
        self.sweep(run.keep_until).await;

        let mut snapshot = self.read().await;
        assert_eq!(
            snapshot
                .runs(&[run.id, RunId(11), RunId(12), RunId(13)])
                .await
                .unwrap()
                .iter()
                .map(|run| run.id)
                .collect::<Vec<_>>(),
            [RunId(11)]
        );
        assert_eq!(snapshot.quote(run.id.into()).await.unwrap(), None);
        assert_eq!(
            (snapshot.attachments(run.id).await.unwrap(), snapshot.attachments(quote.run).await.unwrap()),
            (vec![], files)
        );
        assert_eq!(snapshot.entries(run.id, 0..ENTRIES).await.unwrap(), []);
        assert_eq!(snapshot.lines(run.id, 0..ENTRIES).await.unwrap(), []);
        assert_eq!(snapshot.trails_in(run.id, Subject::entry(0)..Subject::entry(ENTRIES)).await.unwrap(), []);
        assert_eq!(snapshot.attempts(run.id, &[cell(0), cell(599)]).await.unwrap(), []);
        assert_eq!(snapshot.unstarted_quotes(ME.user, 0).await.unwrap(), [quote.id]);
        assert_eq!(snapshot.entries(quote.run, 0..9).await.unwrap().len(), 2);
        assert_eq!(snapshot.leases().await.unwrap(), []);
        drop(snapshot);
        self.sweep(run.keep_until + SignedDuration::from_hours(1)).await;
        let mut snapshot = self.read().await;
        assert_eq!(snapshot.parcels(super::Place::INBOX, None, 1).await.unwrap(), []);
        assert_eq!(snapshot.postings(ME.team, 0, u32::MAX).await.unwrap().len() as u32, 21 + 2 * ENTRIES);
    }
}

#[cfg(test)]
#[tokio::test]
async fn the_memory_store_conforms() {
    check(super::MemoryStore::default()).await;
}
