//! Web Arena's tasks.

use super::{MOST_QUERIES, Shape, Spec, optional, required, shape};
use crate::entry::{About, Field};
use crate::output::{Kind, OutputField};

const fn scored(required: &'static [Field], examples: &'static [&'static [&'static str]]) -> Shape {
    Shape { optional: &[Field::Expected], ..shape(About::Other, required, examples) }
}

const fn query(examples: &'static [&'static [&'static str]]) -> Shape {
    scored(&[Field::Query], examples)
}

const URL: OutputField = required("url", Kind::Link);
const TITLE: OutputField = optional("title", Kind::Snippet);
const SNIPPET: OutputField = optional("snippet", Kind::Snippet);
const DATE: OutputField = optional("date", Kind::Date);
const DATE_TEXT: OutputField = optional("date_text", Kind::Snippet);
const LINKS: &[OutputField] = &[required("rows", Kind::Rows(&[URL, TITLE, SNIPPET, DATE, DATE_TEXT]))];

pub const SEARCH: Spec = Spec {
    id: "web.search",
    label: "Web",
    shapes: &[query(&[&["how heat pumps work in cold climates"]])],
    outputs: LINKS,
    max_entries: MOST_QUERIES,
};

pub const NEWS: Spec = Spec {
    id: "web.news",
    label: "News",
    shapes: &[query(&[&["battery recycling"]])],
    outputs: &[required(
        "rows",
        Kind::Rows(&[URL, TITLE, SNIPPET, DATE, DATE_TEXT, optional("source", Kind::Snippet)]),
    )],
    max_entries: MOST_QUERIES,
};

pub const PAPERS: Spec = Spec {
    id: "web.papers",
    label: "Papers",
    shapes: &[query(&[&["protein structure prediction"]])],
    outputs: LINKS,
    max_entries: MOST_QUERIES,
};

pub const YOUTUBE: Spec = Spec {
    id: "web.youtube",
    label: "YouTube",
    shapes: &[query(&[&["sourdough for beginners"]])],
    outputs: &[required(
        "rows",
        Kind::Rows(&[
            URL,
            optional("video_id", Kind::Snippet),
            TITLE,
            SNIPPET,
            DATE,
            DATE_TEXT,
            optional("channel", Kind::Snippet),
        ]),
    )],
    max_entries: MOST_QUERIES,
};

pub const MAPS: Spec = Spec {
    id: "web.maps",
    label: "Maps",
    shapes: &[query(&[&["libraries in Utrecht"]])],
    outputs: &[required(
        "rows",
        Kind::Rows(&[
            required("name", Kind::Snippet),
            optional("address", Kind::Snippet),
            optional("rating", Kind::Number),
            optional("place_id", Kind::Snippet),
            optional("maps_url", Kind::Link),
            optional("website", Kind::Website),
            optional("phone", Kind::Snippet),
        ]),
    )],
    max_entries: MOST_QUERIES,
};

pub const FETCH: Spec = Spec {
    id: "web.fetch",
    label: "Fetch",
    shapes: &[shape(About::Other, &[Field::Url], &[&["https://www.rust-lang.org/learn"]])],
    // The text goes last, since it may take all the room that an answer has.
    outputs: &[required(
        "rows",
        Kind::Rows(&[
            optional("url", Kind::Link),
            TITLE,
            optional("status", Kind::Number),
            required("text", Kind::Text),
        ]),
    )],
    max_entries: MOST_QUERIES,
};

pub const SITEMAP: Spec = Spec {
    id: "web.sitemap",
    label: "Sitemap",
    shapes: &[
        scored(&[Field::Url], &[&["https://www.sitemaps.org/"]]),
        scored(&[Field::Url, Field::Query], &[&["https://www.sitemaps.org/", "protocol"]]),
    ],
    // An address is kept as it came, so that one which is not valid can be counted.
    outputs: &[required("rows", Kind::Rows(&[required("url", Kind::Word), TITLE]))],
    max_entries: MOST_QUERIES,
};
