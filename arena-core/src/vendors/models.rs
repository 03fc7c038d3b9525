//! The models and judges that a team can call.

use super::Vendors;
use crate::arena::QuoteError;
use crate::chat::{HostedModels, ListedModel, Setup, TokenRates};
use crate::entry::Entry;
use crate::execute::Engine;
use crate::plan::{Offer, Tier};
use crate::price::Basis;
use crate::provider::Call;
use crate::task::Task;

impl Vendors {
    /// Each host that can be called, with the models that the settings or else the price list name. No host is asked.
    pub fn known_models(&self) -> Vec<HostedModels> {
        let catalog = &self.roster.catalog;
        let hosts = catalog.vendors().filter(|vendor| vendor.host.is_some());
        let hosts =
            hosts.filter_map(|host| Some((host, self.roster.seat(&host.id).filter(|seat| self.lack(seat).is_none())?)));
        let known = hosts.map(|(host, seat)| {
            let priced =
                catalog.model_prices.models.keys().filter_map(|key| key.strip_prefix(&host.id)?.strip_prefix('/'));
            let ids = seat.access.models.clone().unwrap_or_else(|| priced.map(String::from).collect());
            HostedModels {
                host: host.id.clone(),
                name: host.name.clone(),
                models: self.describe(&host.id, &ids),
                problem: None,
            }
        });
        known.collect()
    }

    /// The same host's models as it lists them itself.
    pub(crate) async fn listed(&self, known: HostedModels, engine: &Engine) -> HostedModels {
        let host = self.roster.catalog.vendor(&known.host).and_then(|vendor| vendor.host.as_ref());
        let Some((host, seat)) =
            host.zip(self.roster.seat(&known.host)).filter(|(_, seat)| seat.access.models.is_none())
        else {
            return known;
        };
        match seat.listing.get(host, &Call::new(&Entry::empty(), &seat.access, &engine.client, engine.now())).await {
            Ok(ids) => HostedModels { models: self.describe(&known.host, &ids), ..known },
            Err(fault) => HostedModels { problem: Some(crate::execute::explain(fault).1), ..known },
        }
    }

    fn describe(&self, host: &str, ids: &[String]) -> Vec<ListedModel> {
        let model = |id: &String| {
            let key = format!("{host}/{id}");
            let (seat, _, price) = self.roster.model(&key)?;
            let rates = if price.basis == Basis::Free { Some(TokenRates::default()) } else { price.tokens };
            (rates.is_some() || seat.tier != Tier::Platform).then_some(ListedModel { key, rates })
        };
        ids.iter().filter_map(model).collect()
    }

    /// Every model that was named has to take part, since a comparison without one of them is another comparison.
    pub(crate) fn line_up_models(&self, setup: &Setup, chosen: Option<&[String]>) -> Result<Vec<Offer>, QuoteError> {
        let mut offers: Vec<Offer> = Vec::new();
        for key in chosen
            .filter(|keys| !keys.is_empty())
            .ok_or(QuoteError::Invalid("name at least one model, as host/model"))?
        {
            let refuse = |why: &str| QuoteError::Model { key: key.clone(), why: why.to_owned() };
            let route = self
                .roster
                .chatting(key, setup)
                .ok_or_else(|| refuse("there is no such host; write a model as host/model"))?;
            self.obstacle(&route).map_or(Ok(()), |why| Err(refuse(why)))?;
            if offers.iter().all(|offer| offer.vendor != *key) {
                offers.push(route.offer.clone());
            }
        }
        Ok(offers)
    }

    /// Who would score web answers, and at what price for each: the judge of the settings if that can be called,
    /// and without one the first judge with a key or else the first free model that the settings name.
    pub fn judge(&self) -> Option<Offer> {
        let (roster, settings) = (&self.roster, &self.roster.settings);
        let judges = roster
            .catalog
            .vendors()
            .filter(|vendor| vendor.serves(Task::Grade))
            .map(|vendor| (vendor.id.clone(), true));
        let named = settings
            .vendors
            .iter()
            .flat_map(|(host, it)| it.models.iter().flatten().map(move |id| (format!("{host}/{id}"), false)));
        let offer = |(judge, may_cost): (String, bool)| {
            let route = roster.judging(&judge, Task::Grade).filter(|route| self.obstacle(route).is_none())?;
            (may_cost || route.endpoint.price.basis == Basis::Free).then(|| route.offer.clone())
        };
        match &settings.quality.judge {
            Some(judge) => offer((judge.clone(), true)),
            None => judges.chain(named).find_map(offer),
        }
    }

    /// The judge's slots in a plan with so many vendors.
    pub(crate) fn judges(&self, task: Task, vendors: usize, chosen: Option<&str>) -> Result<Vec<Offer>, QuoteError> {
        let judge = chosen.map(String::from).or_else(|| Some(self.judge()?.vendor));
        let Some(judge) = judge.filter(|_| task.is_judged()) else { return Ok(Vec::new()) };
        let offer = |task| match self.roster.judging(&judge, task) {
            Some(route) => {
                self.obstacle(&route).map_or(Ok(route.offer.clone()), |why| Err(QuoteError::NoJudge(why.into())))
            }
            None => Err(QuoteError::NoJudge("write jev, or a model as host/model".into())),
        };
        let lister = (task == Task::Fetch).then(|| offer(Task::ListFacts)).transpose()?;
        Ok(std::iter::repeat_n(offer(Task::Grade)?, vendors).chain(lister).collect())
    }
}
