//! What the targets in `fuzz/` do with their bytes. It is here because they reach private parts.

use std::any::Any;
use std::sync::LazyLock;

use jiff::Timestamp;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};

use crate::catalog::{Catalog, Endpoint};
use crate::chat::{Protocol, Reader};
use crate::output::normalize;
use crate::price::Tariff;
use crate::provider::Appraisal;
use crate::provider::http::{Http, Received};
use crate::provider::sitemap::Search;
use crate::quality::{self, Recall, date};
use crate::{Entry, Field, Margin, Micros, Price, Rate, Task, Usage, sheet};

const NOW: Timestamp = Timestamp::constant(1_778_846_400, 0);

/// The first byte picks a shape, and the rest is its values, one to a line. Parsing twice must change nothing.
pub fn entry(bytes: &[u8]) {
    let Some((pick, Ok(text))) = bytes.split_first().map(|(pick, rest)| (pick, str::from_utf8(rest))) else { return };
    let shapes: Vec<_> = Task::ALL.iter().flat_map(|task| task.shapes()).collect();
    let shape = shapes[usize::from(*pick) % shapes.len()];
    if let Ok(once) = Entry::parse(shape, |field| text.split('\n').nth(shape.fields().position(|it| it == field)?)) {
        let twice = Entry::parse(shape, |field| once.get(field));
        assert_eq!(twice.map(|entry| entry.label()), Ok(once.label()));
    }
}

/// Forty bytes of usage and terms, and then a price in TOML. No cost may be negative or too large to sum.
pub fn pricing(bytes: &[u8]) {
    let Some((numbers, price)) = bytes.split_first_chunk::<40>() else { return };
    let Ok(price) = toml::from_slice::<Price>(price) else { return };
    let float = |at: usize| f64::from_le_bytes(std::array::from_fn(|byte| numbers[at + byte]));
    let count = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| numbers[at + byte]));
    let flag = |at: usize| numbers[at] % 2 == 1;
    let (own_rate, margin) = (Rate::try_from(float(0)).ok().filter(|_| flag(36)), Margin::try_from(float(8)));
    let tariff = Tariff {
        price,
        own_rate,
        margin: margin.unwrap_or_default(),
        requested: Usage { results: count(24), ..Usage::default() },
    };
    let usage = Usage {
        results: count(28),
        input_tokens: count(32),
        reported: flag(37).then(|| float(16)),
        waived: flag(38),
        output_tokens: count(24),
        cached_tokens: count(28),
        cache_write_tokens: count(16),
    };
    for cost in [tariff.estimate(), tariff.cost(flag(39), usage).unwrap_or_default()] {
        assert!(cost >= Micros::ZERO && cost * crate::task::MOST_ENTRIES * 64 >= cost);
    }
}

/// The first byte picks a task, and the rest is a file. Its entries must be those that its lines name.
pub fn import(bytes: &[u8]) {
    let Some((pick, file)) = bytes.split_first() else { return };
    let Ok(imported) = sheet::import(file, Task::ALL[usize::from(*pick) % Task::ALL.len()], &Default::default()) else {
        return;
    };
    let mut checked = imported.checked;
    checked.skip_problems();
    if let Ok(list) = checked.into_list() {
        let lines = &list.source().expect("a file has lines").lines;
        assert!(lines.iter().filter_map(sheet::Line::new_entry).eq(0..list.entries().len() as u32));
    }
}

/// Two bytes pick an endpoint and a status, and the rest is the body. Normalizing twice must change nothing.
pub fn reply(bytes: &[u8]) {
    static ENDPOINTS: LazyLock<Vec<Endpoint>> =
        LazyLock::new(|| Catalog::builtin().vendors().flat_map(|vendor| vendor.endpoints.clone()).collect());
    let [endpoint, status, body @ ..] = bytes else { return };
    let endpoint = &ENDPOINTS[usize::from(*endpoint) % ENDPOINTS.len()];
    let Some(http) = (&*endpoint.provider as &dyn Any).downcast_ref::<Http>() else { return };
    let status = [200, 200, 200, 202, 302, 400, 402, 404, 429, 500][usize::from(*status) % 10];
    let headers = HeaderMap::from_iter(HeaderValue::from_bytes(body).map(|value| (RETRY_AFTER, value)));
    let reply =
        http.reading.read(&Received::new(StatusCode::from_u16(status).unwrap_or_default(), headers, body.into()));
    let tariff = Tariff {
        price: endpoint.price.clone(),
        own_rate: None,
        margin: Margin::default(),
        requested: endpoint.requested,
    };
    let shape = endpoint.task.shape(&endpoint.input).expect("the catalog is valid");
    let example = |field| Some(shape.examples[0][shape.required.iter().position(|it| *it == field)?]);
    let entry = Entry::parse(shape, example).expect("an example is valid");
    if let Ok(Appraisal { hit: Some(hit), .. }) =
        reply.outcome.appraise((endpoint.task, &entry), &tariff, reply.usage, NOW)
    {
        endpoint.task.headline(&hit.output);
        assert_eq!(normalize(endpoint.task, hit.output.clone(), NOW).map(|again| again.output), Some(hit.output));
    }
}

/// The bytes as an address, a list of expected links, a date, a sitemap and a page. What is read must read the same again.
pub fn web(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for once in [Field::Url, Field::Expected].into_iter().filter_map(|field| field.parse(&text).ok()) {
        for link in once.split(' ') {
            assert_eq!(Field::Url.parse(link).as_deref(), Ok(link));
        }
    }
    if let Some(day) = date::parse(&text, NOW) {
        assert_eq!(date::parse(&day.to_string(), NOW), Some(day));
    }
    let mut search = Search::default();
    search.read(&"https://a.example/sitemap.xml".parse().expect("it is valid"), bytes, bytes.len().is_multiple_of(2));
    assert!(search.pages.len() <= 10);
    let rows: Vec<_> = search
        .pages
        .iter()
        .map(String::as_str)
        .chain([&*text])
        .map(|it| serde_json::json!({"url": it, "text": it}))
        .collect();
    let output = crate::Output::from_iter([("rows".into(), rows.into())]);
    let typed = |field: Field| {
        Some(if field == Field::Url { "a.example" } else { &*text }).filter(|it| field.parse(it).is_ok())
    };
    let entry = Entry::parse(&Task::Sitemap.shapes()[0], typed).expect("only valid values were given");
    for task in [Task::WebSearch, Task::Fetch, Task::Sitemap] {
        quality::objection(task, &entry, &output);
        assert!(Recall::of(task, &entry, Some(&output)).is_none_or(|recall| recall.found <= recall.of));
    }
}

/// The first byte picks a protocol and a size of read, and the rest is a model's reply. The size must make no difference.
pub fn stream(bytes: &[u8]) {
    let Some((pick, reply)) = bytes.split_first() else { return };
    let read = |size: usize| {
        let mut reader = Reader::new([Protocol::Openai, Protocol::Anthropic, Protocol::Gemini][usize::from(pick % 3)]);
        reply.chunks(size).for_each(|piece| reader.feed(piece));
        reader.finish();
        reader.transcript().usage(0);
        reader.transcript().clone()
    };
    assert_eq!(read(usize::from(pick / 3) + 1), read(usize::MAX));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_targets_assert_holds_for_a_sample() {
        entry(b"\0Tarrowby, Dr. Imke\nwww.larkspur.example");
        pricing(&[&[0xff; 40][..], b"basis = 'per_result'\nusd = 1000"].concat());
        stream(b"\0data: {\"choices\": [{\"delta\": {\"content\": \"<think>a\"}}]}\r\n\r\n");
        web(b"<urlset><url><loc>https://a.example/?a&amp;b</loc></url>");
        web(b"<a.example/b;c.example>");
        import(b"\x04Email\na@x.example\nb\nA@x.example\nc@x.example");
        reply(b"\0\0{\"data\": {\"email\": {\"output\": [{\"address\": \"A <a@X.example>\"}]}}}");
    }
}
