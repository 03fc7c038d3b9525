//! What a company says about itself on its home page, in schema.org and Open Graph markup.

use serde_json::{Value, json};
use url::Url;

use super::{Call, Fault, Outcome, Provider, Reply, async_trait, markup};
use crate::entry::Field;
use crate::output::Output;

/// The markup is near the top.
const MOST_PAGE_BYTES: usize = 512 << 10;
/// The subtypes of `Organization` whose names do not say so.
const COMPANY_TYPES: [&str; 8] = [
    "Corporation",
    "NGO",
    "Airline",
    "Consortium",
    "Store",
    "Restaurant",
    "ProfessionalService",
    "CollegeOrUniversity",
];

pub(crate) struct Homepage;

#[async_trait]
impl Provider for Homepage {
    async fn call(&self, call: Call<'_>) -> Reply {
        let domain = call.entry.get(Field::Domain).unwrap_or_default().to_owned();
        let Some(url) = call.base_url.cloned().or_else(|| Url::parse(&format!("https://{domain}/")).ok()) else {
            return Outcome::Miss.into();
        };
        let received = match call.client.fetch(url, MOST_PAGE_BYTES).await {
            Ok((_, received)) => received,
            Err(fault) => return fault.into(),
        };
        let (status, took) = (received.status.as_u16(), received.took);
        let outcome = match status {
            200..300 => match tokio::task::spawn_blocking(move || describe(&received.text(), &domain)).await {
                Ok(output) => Outcome::Answered(output),
                Err(_) => Outcome::Failed(Fault::Refused("the page could not be read".into())),
            },
            404 | 410 => Outcome::Miss,
            _ => Outcome::Failed(Fault::Refused(format!("the site answered HTTP {status}"))),
        };
        Reply { status: Some(status), took: Some(took), ..outcome.into() }
    }
}

/// A page's title is not taken for a name: a bot check has one too.
fn describe(html: &str, domain: &str) -> Output {
    let page = markup::html(html).unwrap_or_default();
    let meta = |name: &str| {
        page.select(&format!(r#"meta[property="{name}"], meta[name="{name}"]"#)).attr("content").map(String::from)
    };
    let scripts = page.select(r#"script[type^="application/ld+json" i]"#);
    let blocks: Vec<Value> = scripts.iter().filter_map(|script| serde_json::from_str(&script.text()).ok()).collect();
    let nodes: Vec<&Value> =
        blocks.iter().flat_map(each).flat_map(|root| std::iter::once(root).chain(each(&root["@graph"]))).collect();

    let first = |value| each(value).next().map_or(&Value::Null, |value| resolve(value, &nodes));
    let text = |value| Some(first(value)).and_then(|it| it.as_str().or(it["name"].as_str()).or(it["@value"].as_str()));
    let is_elsewhere = |node| text(node).and_then(|url| Field::Domain.parse(url).ok()).map(|host| host != domain);
    let companies = nodes.iter().flat_map(|node| [*node, first(&node["publisher"])]).filter(|node| is_company(node));
    // Its own site first, then no site, then another.
    let company =
        companies.min_by_key(|node| is_elsewhere(&node["url"]).map_or(1, |elsewhere| 2 * u8::from(elsewhere)));
    let company = company.unwrap_or(&Value::Null);

    let (address, staff) = (first(&company["address"]), first(&company["numberOfEmployees"]));
    let place = ["addressLocality", "addressRegion", "addressCountry"].map(|part| text(&address[part]));
    let employees = match (&staff["minValue"], &staff["maxValue"]) {
        (Value::Number(least), Value::Number(most)) => format!("{least}-{most}").into(),
        _ => staff.get("value").unwrap_or(staff).clone(),
    };
    let fields = json!({
        "name": text(&company["name"]).or(text(&company["legalName"])).map(String::from).or_else(|| meta("og:site_name")),
        "domain": domain,
        "website": text(&company["url"]).map(String::from).or_else(|| meta("og:url")),
        "description": text(&company["description"]).map(String::from).or_else(|| meta("og:description").or_else(|| meta("description"))),
        "employees": employees,
        "founded": text(&company["foundingDate"]).and_then(|date| date.get(..4)?.parse::<u16>().ok()),
        "location": address.as_str().map_or_else(|| place.into_iter().flatten().collect::<Vec<_>>().join(", "), String::from),
        "linkedin_url": each(&company["sameAs"]).filter_map(Value::as_str).find(|url| url.contains("linkedin.com/company/")),
    });
    serde_json::from_value(fields).unwrap_or_default()
}

/// Any value may be an array of values.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|value| !value.is_null())
}

/// Any value may also be only the `@id` of a node elsewhere on the page.
fn resolve<'a>(value: &'a Value, nodes: &[&'a Value]) -> &'a Value {
    let is_reference = value.as_object().is_some_and(|members| members.len() == 1 && members.contains_key("@id"));
    nodes.iter().take(if is_reference { 200 } else { 0 }).find(|node| node["@id"] == value["@id"]).unwrap_or(&value)
}

fn is_company(node: &Value) -> bool {
    each(&node["@type"]).filter_map(Value::as_str).any(|kind| {
        kind.ends_with("Organization")
            || kind.ends_with("Business")
            || COMPANY_TYPES.iter().any(|it| kind.ends_with(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::normalize;
    use crate::task::Task;

    fn company(html: &str) -> Option<Value> {
        normalize(Task::EnrichCompany, describe(html, "larkspur.example"), Default::default())
            .map(|hit| hit.output.into())
    }

    #[test]
    fn the_organization_on_the_asked_domain_is_preferred() {
        let graph = json!({"@graph": [
            {"@type": "Organization", "name": "Agency", "url": "https://agency.example"},
            {"@type": ["Thing", "Corporation"], "name": ["Larkspur"], "url": "https://www.larkspur.example/",
             "foundingDate": "2011-04-01", "address": {"@id": "#hq"}, "numberOfEmployees": {"minValue": 50, "maxValue": 99},
             "sameAs": ["https://social.example/l", "https://linkedin.com/company/larkspur/"]},
            {"@id": "#hq", "addressLocality": "Leeds", "addressCountry": {"name": "GB"}},
        ]});
        let html = format!(
            r#"<script type="application/ld+json">{{broken</script><script type="application/ld+json">{graph}</script>
            <meta property="og:description" content="Maps &amp; charts">"#
        );
        let expected = json!({
            "name": "Larkspur", "domain": "larkspur.example", "website": "https://www.larkspur.example/", "founded": 2011,
            "description": "Maps & charts", "employees": "50-99", "location": "Leeds, GB",
            "linkedin_url": "https://www.linkedin.com/company/larkspur",
        });
        assert_eq!(company(&html), Some(expected));
    }

    #[test]
    fn open_graph_names_a_site_and_a_title_does_not() {
        assert_eq!(company(r#"<meta property="og:site_name" content="Larkspur">"#).unwrap()["name"], "Larkspur");
        assert_eq!(company("<title>Just a moment...</title>"), None);
    }
}
