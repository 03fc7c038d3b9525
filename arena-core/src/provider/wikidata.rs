//! Well-known companies from Wikidata, found by their official website.

use std::time::Duration;

use reqwest::{Method, Request};
use serde_json::{Value, json};
use url::Url;

use super::http::retry_after;
use super::{Call, Fault, Outcome, Provider, Reply, async_trait};
use crate::entry::Field;

const SITE: &str = "https://www.wikidata.org";
const WEBSITE: &str = "P856";
const FOUNDED: &str = "P571";
const COUNTRY: &str = "P17";
const HEADQUARTERS: &str = "P159";
const INDUSTRY: &str = "P452";
const CHIEF: &str = "P169";
const EMPLOYEES: &str = "P1128";
const LINKEDIN: &str = "P4264";
const LEGAL_FORM: &str = "P1454";
const AS_OF: &str = "P585";

pub(crate) struct Wikidata;

/// The requests of one call.
struct Session<'a> {
    call: Call<'a>,
    took: Duration,
}

#[async_trait]
impl Provider for Wikidata {
    async fn call(&self, call: Call<'_>) -> Reply {
        let mut session = Session { call, took: Duration::ZERO };
        let outcome = session.company().await.unwrap_or_else(Outcome::Failed);
        Reply { took: Some(session.took), ..outcome.into() }
    }
}

impl Session<'_> {
    async fn company(&mut self) -> Result<Outcome, Fault> {
        let domain = self.call.entry.get(Field::Domain).unwrap_or_default();
        // The search matches a website only as it was written.
        let origins = ["https://", "https://www.", "http://", "http://www."];
        let spellings =
            origins.iter().flat_map(|origin| ["/", ""].map(|end| format!("{WEBSITE}={origin}{domain}{end}")));
        let search = format!("haswbstatement:{}", spellings.collect::<Vec<_>>().join("|"));
        let found =
            self.get(&[("action", "query"), ("list", "search"), ("srlimit", "5"), ("srsearch", &search)]).await?;
        let ids: Vec<_> = items(&found["query"]["search"]).filter_map(|hit| hit["title"].as_str()).collect();
        let entities = self.entities(&ids, "labels|descriptions|claims").await?;

        // A product or a subsidiary may share the site.
        let signs = |entity: &Value| {
            [HEADQUARTERS, INDUSTRY, CHIEF, EMPLOYEES, LINKEDIN, LEGAL_FORM]
                .iter()
                .filter(|it| !claim(entity, it).is_null())
                .count()
        };
        let best = ids
            .iter()
            .rev()
            .map(|id| &entities[id])
            .filter(|entity| signs(entity) > 0)
            .max_by_key(|entity| signs(entity));
        let Some(company) = best else { return Ok(Outcome::Miss) };
        let named = [INDUSTRY, HEADQUARTERS, COUNTRY].map(|property| claim(company, property)["id"].as_str());
        let labels = self.entities(&named.into_iter().flatten().collect::<Vec<_>>(), "labels").await?;
        let [industry, city, country] = named.map(|id| english(&labels[id?]["labels"]));
        let fields = json!({
            "name": english(&company["labels"]),
            "domain": domain,
            "website": claim(company, WEBSITE),
            "description": english(&company["descriptions"]),
            "industry": industry,
            "employees": claim(company, EMPLOYEES)["amount"].as_str().and_then(|amount| amount.parse::<u64>().ok()),
            "founded": claim(company, FOUNDED)["time"].as_str().and_then(|time| time.get(..5)?.parse::<i32>().ok()),
            "location": city.into_iter().chain(country).collect::<Vec<_>>().join(", "),
            "linkedin_url": claim(company, LINKEDIN),
        });
        Ok(Outcome::Answered(serde_json::from_value(fields).unwrap_or_default()))
    }

    async fn entities(&mut self, ids: &[&str], parts: &str) -> Result<Value, Fault> {
        if ids.is_empty() {
            return Ok(Value::Null);
        }
        let query = [("action", "wbgetentities"), ("ids", &ids.join("|")), ("props", parts), ("languages", "en|mul")];
        Ok(self.get(&query).await?.get_mut("entities").map(Value::take).unwrap_or_default())
    }

    async fn get(&mut self, query: &[(&str, &str)]) -> Result<Value, Fault> {
        let refused = |why: &str| Fault::Refused(why.to_owned());
        let site = self.call.base_url.map_or(SITE, Url::as_str).trim_end_matches('/');
        let url = Url::parse_with_params(&format!("{site}/w/api.php?format=json"), query);
        let received = self
            .call
            .client
            .send(Request::new(Method::GET, url.map_err(|_| refused("the address is not valid"))?))
            .await?;
        self.took += received.took;
        match (received.status.as_u16(), serde_json::from_slice::<Value>(&received.body)) {
            (429, _) => Err(Fault::RateLimited(retry_after(&received.headers))),
            (200, Ok(reply)) if reply["error"]["code"] == "ratelimited" => Err(Fault::RateLimited(None)),
            (200, Ok(reply)) if reply["error"].is_null() => Ok(reply),
            (200, _) => Err(refused("Wikidata reported a failure")),
            (status, _) => Err(refused(&format!("Wikidata answered HTTP {status}"))),
        }
    }
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn english(texts: &Value) -> Option<&str> {
    ["en", "mul"].into_iter().find_map(|language| texts[language]["value"].as_str())
}

/// The value of a property: the preferred one, else the newest, else the first.
fn claim<'a>(entity: &'a Value, property: &str) -> &'a Value {
    let value = |snak: &'a Value| &snak["datavalue"]["value"];
    let claims = items(&entity["claims"][property]).rev();
    let claims = claims.filter(|claim| claim["rank"] != "deprecated" && !value(&claim["mainsnak"]).is_null());
    let best = claims
        .max_by_key(|claim| (claim["rank"] == "preferred", value(&claim["qualifiers"][AS_OF][0])["time"].as_str()));
    best.map_or(&Value::Null, |claim| value(&claim["mainsnak"]))
}
