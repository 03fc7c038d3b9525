//! What the targets in `fuzz/` do with their bytes. It is here because they reach private parts.

use std::any::Any;
use std::sync::LazyLock;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};

use crate::catalog::{Catalog, Endpoint};
use crate::output::normalize;
use crate::price::Tariff;
use crate::provider::http::{Http, Received};
use crate::{Entry, Margin, Micros, Price, Rate, Task, Usage, sheet};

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
    let tariff = Tariff { price, own_rate, margin: margin.unwrap_or_default(), requested: count(24) };
    let usage =
        Usage { results: count(28), input_tokens: count(32), reported: flag(37).then(|| float(16)), waived: flag(38) };
    for cost in [tariff.estimate(), tariff.cost(flag(39), usage)] {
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
    let tariff = Tariff { price: endpoint.price.clone(), own_rate: None, margin: Margin::default(), requested: 10 };
    if let Ok((Some(hit), _)) = reply.outcome.appraise(endpoint.task, &tariff, reply.usage) {
        endpoint.task.headline(&hit.output);
        assert_eq!(normalize(endpoint.task, hit.output.clone()).map(|again| again.output), Some(hit.output));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_targets_assert_holds_for_a_sample() {
        entry(b"\0Tarrowby, Dr. Imke\nwww.larkspur.example");
        pricing(&[&[0xff; 40][..], b"basis = 'per_result'\nusd = 1000"].concat());
        import(b"\x04Email\na@x.example\nb\nA@x.example\nc@x.example");
        reply(b"\0\0{\"data\": {\"email\": {\"output\": [{\"address\": \"A <a@X.example>\"}]}}}");
    }
}
