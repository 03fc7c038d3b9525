//! A team's recipes, and the one call that runs an entry through one.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::{Arena, QuoteError, RecipeError, RunError, StartError};
use crate::id::{Caller, RunId, TeamId};
use crate::keyring::Keyring;
use crate::list::List;
use crate::money::Micros;
use crate::origin::Origin;
use crate::plan::Options;
use crate::recipe::Recipe;
use crate::results::Page;
use crate::store::{Changes, Lock, Memo, Snapshot, StoreError};
use crate::task::Family;

const MOST_RECIPES: usize = 100;
const MOST_NAME_BYTES: usize = 60;

impl Arena {
    /// A team's recipes, by name.
    pub async fn recipes(&self, team: TeamId) -> Result<BTreeMap<String, Recipe>, StoreError> {
        Ok(self.engine.store.read().await?.keyring(team).await?.map(|keyring| keyring.recipes).unwrap_or_default())
    }

    /// One of them.
    pub async fn recipe(&self, team: TeamId, name: &str) -> Result<Recipe, RecipeError> {
        self.recipes(team).await?.remove(name).ok_or(RecipeError::NotFound)
    }

    /// Saves a recipe in place of any of that name, or with none deletes it.
    pub async fn set_recipe(&self, team: TeamId, name: &str, recipe: Option<Recipe>) -> Result<(), RecipeError> {
        recipe.iter().try_for_each(|recipe| self.check_recipe(name, recipe))?;
        let mut transaction = self.engine.store.write().await?;
        transaction.lock(&[Lock::Team(team)]).await?;
        let mut keyring = transaction.keyring(team).await?.unwrap_or(Keyring::empty(team));
        match recipe {
            Some(recipe) => drop(keyring.recipes.insert(name.to_owned(), recipe)),
            None => drop(keyring.recipes.remove(name).ok_or(RecipeError::NotFound)?),
        }
        if keyring.recipes.len() > MOST_RECIPES {
            return Err(RecipeError::Invalid("a team can have at most 100 recipes".into()));
        }
        Ok(transaction.commit(Changes { keyrings: vec![keyring], ..Changes::default() }).await?)
    }

    fn check_recipe(&self, name: &str, recipe: &Recipe) -> Result<(), RecipeError> {
        let is_name = (1..=MOST_NAME_BYTES).contains(&name.len())
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it));
        let verifiers = recipe.verifiers.iter().flatten().map(|id| (id, recipe.task.verifier()));
        let mut named = recipe.vendors.iter().map(|id| (id, Some(recipe.task))).chain(verifiers);
        let stranger = named
            .find(|(id, task)| !self.catalog().vendor(id).zip(*task).is_some_and(|(vendor, task)| vendor.serves(task)));
        Err(RecipeError::Invalid(match stranger {
            _ if !is_name => "a recipe's name is 1 to 60 letters, digits, hyphens and underscores".into(),
            _ if recipe.task.family() == Family::Model => "a recipe is for an enrichment or a web task".into(),
            _ if recipe.vendors.is_empty() => "a recipe needs at least one vendor".into(),
            Some((id, _)) => format!("there is no vendor named {id:.40} for {}", recipe.task),
            None => return Ok(()),
        }))
    }

    /// Runs one entry through a recipe, under a ceiling, and waits for the answer.
    ///
    /// A call that repeats a `key` buys nothing, and gives the first one's result for as long as that run is kept.
    /// These runs have a limit of their own, and are in no history.
    pub async fn call_recipe(
        &self,
        caller: Caller,
        name: &str,
        entry: &[(&str, &str)],
        ceiling: Micros,
        key: Option<&str>,
    ) -> Result<Page, RecipeError> {
        let id = key.map_or_else(RunId::random, |key| keyed(caller, key));
        let origin = Some(Origin::Call { recipe: name.to_owned() });
        let start = async {
            let recipe = self.recipe(caller.team, name).await?;
            let list = List::parse(recipe.task, [entry.iter().copied()])?;
            let mut quote = self.price(caller, &list, &Options { max_cost: Some(ceiling), ..recipe.options() }).await?;
            (quote.id, quote.run, quote.plan.origin) = (id.into(), id, origin.clone());
            quote.check_ceiling()?;
            Ok::<_, RecipeError>(self.start_unsaved(quote, list.entries().clone()).await?)
        };
        let run = match start.await {
            Ok(run) => run,
            // The first call's answer stands, though the recipe or its prices may have changed since.
            Err(refusal) => self.run(caller, id).await.map_err(|_| refusal)?,
        };
        // Another request with the key may have been first.
        let is_same = List::parse(run.plan.task, [entry.iter().copied()])
            .is_ok_and(|list| list.entries()[0].opening() == run.plan.first_entry);
        if !is_same || run.plan.origin != origin {
            return Err(RecipeError::KeyReused);
        }
        let mut watch = self.watch_from(run).await?;
        while watch.next().await.is_some_and(|run| run.is_running()) {}
        Ok(self.page(caller, id, None, 1).await?)
    }

    /// The team's count of calls in this minute, with one more. It is saved with the call's start, so it holds across processes.
    pub(super) async fn count_call(&self, reader: &mut dyn Snapshot, team: TeamId) -> Result<Memo, StartError> {
        let (name, now) = (format!("recipe-calls/{team}"), self.engine.now().as_second() / 60);
        let calls =
            reader.memo::<(i64, u32)>(&name).await?.filter(|(minute, _)| *minute == now).map_or(0, |(_, calls)| calls);
        let most = self.engine.limits.recipe_calls_per_minute;
        if calls < most { Ok(Memo::new(&name, &(now, calls + 1))?) } else { Err(StartError::TooManyRecipeCalls(most)) }
    }
}

/// The key names the run, so the store cannot hold two for it.
fn keyed(caller: Caller, key: &str) -> RunId {
    let digest = Sha256::digest(format!("{} {} {key}", caller.team, caller.user));
    RunId(i64::from_le_bytes(std::array::from_fn(|at| digest[at])) & i64::MAX)
}

impl From<StoreError> for RecipeError {
    fn from(error: StoreError) -> Self {
        RunError::from(error).into()
    }
}

impl From<RunError> for RecipeError {
    fn from(error: RunError) -> Self {
        QuoteError::from(error).into()
    }
}
