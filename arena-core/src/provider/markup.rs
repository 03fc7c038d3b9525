//! HTML and XML from strangers, read in bounded time and without recursion.

use std::time::{Duration, Instant};

use dom_query::Document;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::TreeBuilderOpts;
use html5ever::{ParseOpts, parse_document};
use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::Event;

/// Parsing takes time that grows with the square of a page's depth, so it is done in pieces against a clock.
const MOST_PARSING_TIME: Duration = Duration::from_secs(2);
const PIECE_BYTES: usize = 4 << 10;
const MOST_DEPTH: usize = 256;
const MOST_NODES: usize = 300_000;

/// `None` for a page that is deeper or larger than any made for people.
pub(super) fn html(mut text: &str) -> Option<Document> {
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    let mut parser = parse_document(Document::default(), ParseOpts { tree_builder, ..Default::default() });
    let began = Instant::now();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        parser.process(piece.into());
        text = Some(rest).filter(|_| began.elapsed() < MOST_PARSING_TIME)?;
    }
    let page = parser.finish();
    let (mut unseen, mut seen) = (vec![(page.root(), 0)], 0);
    while let Some((node, depth)) = unseen.pop() {
        seen += 1;
        if depth > MOST_DEPTH || seen > MOST_NODES {
            return None;
        }
        unseen.extend(node.children_it(false).map(|child| (child, depth + 1)));
    }
    Some(page)
}

/// The words of a snippet that may have tags and entities in it.
pub(super) fn plain(snippet: &str) -> String {
    let snippet = &snippet[..snippet.floor_char_boundary(8 << 10)];
    // A paragraph's end may be all that parts two words.
    let spaced = ["<p>", "<br", "<h4", "</h4", "<jats:p", "</jats:title"]
        .iter()
        .fold(snippet.to_owned(), |text, tag| text.replace(tag, &format!(" {tag}")));
    html(&spaced).map(|page| page.text().into()).unwrap_or_default()
}

/// An element without elements in it.
pub(super) struct Leaf<'a> {
    /// The names from the root down to it, as written, each after a `/`.
    pub path: &'a str,
    pub text: &'a str,
    pub href: Option<&'a str>,
}

/// Shows each leaf to `visit` until that says to stop, or the document ends or breaks. It expands no entity of the document's own.
pub(super) fn xml_leaves(xml: &[u8], mut visit: impl FnMut(Leaf<'_>) -> bool) {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().expand_empty_elements = true;
    // Sites do write a bare ampersand in an address.
    reader.config_mut().allow_dangling_amp = true;
    let (mut path, mut text, mut href, mut is_leaf) = (String::new(), String::new(), None, false);
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) if path.len() < 2_000 => {
                path.extend(["/", tag.name().as_ref()]);
                let link = tag.try_get_attribute("href").ok().flatten();
                href = link.and_then(|link| Some(quick_xml::escape::unescape(&link.value).ok()?.into_owned()));
                is_leaf = true;
                text.clear();
            }
            Ok(Event::End(_)) => {
                if std::mem::take(&mut is_leaf)
                    && !visit(Leaf { path: &path, text: text.trim(), href: href.as_deref() })
                {
                    return;
                }
                path.truncate(path.rfind('/').unwrap_or(0));
            }
            Ok(Event::Text(part)) if is_leaf => text.push_str(&part),
            Ok(Event::CData(part)) if is_leaf => text.push_str(&part),
            Ok(Event::GeneralRef(name)) if is_leaf => match (name.resolve_char_ref(), resolve_predefined_entity(&name))
            {
                (Ok(Some(c)), _) => text.push(c),
                (_, Some(entity)) => text.push_str(entity),
                _ => text.extend(["&", &name, ";"]),
            },
            Ok(Event::Eof | Event::Start(_)) | Err(_) => return,
            Ok(_) => {}
        }
    }
}
