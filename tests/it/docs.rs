//! Generates the tables of `docs/vendors.md`. With `ARENA_WRITE_DOCS` set it writes them, and otherwise it compares.

use std::fmt::Write;

use arena_core::catalog::Needs;
use arena_core::store::MemoryStore;
use arena_core::{Arena, Basis, Task};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/vendors.md");
const MARK: &str = "<!-- The rest is generated: ARENA_WRITE_DOCS=1 cargo test --test it docs -->\n";

#[tokio::test]
async fn the_list_of_vendors_matches_the_catalog() {
    let arena = Arena::builder(MemoryStore::default()).open().await.unwrap();
    let vendors = arena.vendors(None).await.unwrap();
    let mut tables = String::from("\n## Keys\n\n| Vendor | Id | Needs |\n|---|---|---|\n");
    for vendor in arena.catalog().vendors() {
        let name = vendor.docs_url.as_ref().map_or(vendor.name.clone(), |url| format!("[{}]({url})", vendor.name));
        let needs = match vendor.needs {
            Needs::Nothing => "nothing",
            Needs::Server => "a `[vendors.ID]` table",
            Needs::Key => "`api_key`",
            Needs::KeyAndSecret => "`api_key`, `api_secret`",
        };
        writeln!(tables, "| {name} | `{}` | {needs} |", vendor.id).unwrap();
    }
    for task in Task::ALL.iter().filter(|task| **task != Task::Chat) {
        writeln!(tables, "\n## {} (`{task}`)\n", task.label()).unwrap();
        tables.push_str("| Input | Vendor | Estimate | Billed | Price as of |\n|---|---|--:|---|---|\n");
        for shape in task.shapes() {
            for offer in vendors.listings(*task, shape.required).into_iter().map(|listing| listing.offer) {
                let endpoint = arena.catalog().vendor(&offer.vendor).unwrap().endpoint(*task, shape.required).unwrap();
                let terms =
                    endpoint.excluded.as_ref().map_or(offer.basis.terms().into(), |why| format!("left out: {why}"));
                let terms = endpoint.narrow.as_ref().map_or(terms.clone(), |scope| format!("{terms}; narrow: {scope}"));
                let date = endpoint.price.date.as_deref().filter(|_| offer.basis != Basis::Free).unwrap_or_default();
                writeln!(tables, "| `{shape}` | {} | {} | {terms} | {date} |", offer.vendor, offer.estimate).unwrap();
            }
        }
    }
    let page = std::fs::read_to_string(PATH).unwrap();
    let (preface, written) = page.split_once(MARK).unwrap();
    if std::env::var_os("ARENA_WRITE_DOCS").is_some() {
        return std::fs::write(PATH, [preface, MARK, &tables].concat()).unwrap();
    }
    assert!(written == tables, "docs/vendors.md is out of date; the comment in it says how to write it again");
}
