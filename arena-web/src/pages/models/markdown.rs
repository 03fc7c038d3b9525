//! A model's Markdown as HTML. It is safe by construction: its own HTML stays text, and it loads nothing.

use std::sync::LazyLock;

use askama::filters::{Html, escape};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};
use syntect::html::{ClassStyle, ClassedHTMLGenerator};
use syntect::parsing::SyntaxSet;
use syntect::util::LinesWithEndings;
use url::Url;

/// Highlighting is slow, so past these code is left plain.
const MOST_HIGHLIGHTED_BYTES: usize = 40_000;
const LONGEST_HIGHLIGHTED_LINE: usize = 400;
/// The most of a growing answer that is rendered again for each frame.
const MOST_UNSETTLED_BYTES: usize = 4_000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// A whole answer, with its code highlighted.
pub fn render(text: &str) -> String {
    write(text, MOST_HIGHLIGHTED_BYTES)
}

/// An answer that grows. Each part of it is settled once, so all its frames together cost time linear in its length.
#[derive(Default)]
pub struct Growing {
    settled: usize,
    /// The fence of a block of code that was too long to wait for.
    reopening: String,
}

impl Growing {
    /// The HTML that is newly settled, and that of the rest, which the next frame replaces.
    pub fn advance(&mut self, text: &str) -> (String, String) {
        let rest = format!("{}{}", self.reopening, text.get(self.settled..).unwrap_or_default());
        // A line that is not whole may yet turn out to go on with the block before it.
        let lines = &rest[..rest.rfind('\n').map_or(0, |at| at + 1)];
        let (mut cut, is_fenced) = last_block(lines);
        let mut reopening = if cut == 0 { self.reopening.clone() } else { String::new() };
        if rest.len() - cut > MOST_UNSETTLED_BYTES {
            let fence = lines[cut..].trim_start().chars().take_while(|c| "`~".contains(*c)).take(20);
            reopening = if is_fenced { fence.chain(['\n']).collect() } else { String::new() };
            cut = if rest.len() - lines.len() > MOST_UNSETTLED_BYTES / 2 { rest.len() } else { lines.len() };
        }
        if cut == 0 {
            return (String::new(), write(&rest, 0));
        }
        (self.settled, self.reopening) = (self.settled + cut - self.reopening.len(), reopening);
        (write(&rest[..cut], 0), write(&format!("{}{}", self.reopening, &rest[cut..]), 0))
    }
}

/// Where the line begins that opens the last block, and whether that is fenced code.
fn last_block(text: &str) -> (usize, bool) {
    let (mut depth, mut last) = (0, (0, false));
    for (event, span) in parse(text).into_offset_iter() {
        if depth == 0 {
            last = (span.start, matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))));
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    (text[..last.0].rfind('\n').map_or(0, |at| at + 1), last.1)
}

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

fn write(text: &str, mut highlightable: usize) -> String {
    let (mut events, mut out, mut closings) = (parse(text), String::new(), Vec::new());
    // The page's own headings are the first two levels.
    let demoted = |level: HeadingLevel| if level <= HeadingLevel::H2 { HeadingLevel::H3 } else { HeadingLevel::H4 };
    let safe = std::iter::from_fn(|| {
        Some(match events.next()? {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
            Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>".into()),
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link { dest_url, .. }) => Event::Html(link(&dest_url, "", &mut closings).into()),
            Event::Start(Tag::Image { dest_url, .. }) => Event::Html(link(&dest_url, "Image: ", &mut closings).into()),
            Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(closings.pop().unwrap_or_default().into()),
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: demoted(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(demoted(level))),
            // An alignment would be an inline style, which the page's policy refuses.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            Event::Start(Tag::CodeBlock(kind)) => {
                let code: String = events
                    .by_ref()
                    .map_while(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
                    .collect();
                let coloured = match kind {
                    CodeBlockKind::Fenced(info) if code.len() <= highlightable => highlight(&code, &info),
                    _ => None,
                };
                highlightable -= coloured.as_ref().map_or(0, |_| code.len());
                Event::Html(format!("<pre><code>{}</code></pre>", coloured.unwrap_or_else(|| escaped(&code))).into())
            }
            other => other,
        })
    });
    html::push_html(&mut out, safe);
    out
}

/// Only an address on the web becomes a link.
fn link(address: &str, prefix: &str, closings: &mut Vec<&'static str>) -> String {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    closings.push(if url.is_some() { "</a>" } else { "" });
    let opening =
        url.map(|url| format!(r#"<a href="{}" target="_blank" rel="noreferrer nofollow">"#, escaped(url.as_str())));
    opening.unwrap_or_default() + prefix
}

fn highlight(code: &str, info: &str) -> Option<String> {
    let language = match info.split([' ', ',']).next().filter(|_| !code.is_empty())? {
        "ts" | "tsx" | "jsx" | "typescript" => "js",
        "shell" | "console" => "sh",
        "csharp" => "cs",
        other => other,
    };
    let style = ClassStyle::SpacedPrefixed { prefix: "s-" };
    let mut html =
        ClassedHTMLGenerator::new_with_class_style(SYNTAXES.find_syntax_by_token(language)?, &SYNTAXES, style);
    for line in LinesWithEndings::from(code) {
        html.parse_html_for_line_which_includes_newline(Some(line).filter(|it| it.len() <= LONGEST_HIGHLIGHTED_LINE)?)
            .ok()?;
    }
    Some(html.finalize())
}

pub fn escaped(text: &str) -> String {
    let Ok(safe) = escape(text, Html);
    safe.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settled HTML, the rest, and how many bytes all frames had together.
    fn grow(text: &str, step: usize) -> (String, String, usize) {
        let (mut growing, mut all) = (Growing::default(), (String::new(), String::new(), 0));
        for end in (0..text.len() + step).step_by(step).map(|end| text.floor_char_boundary(end)) {
            let (settled, rest) = growing.advance(&text[..end]);
            all = (all.0 + &settled, rest.clone(), all.2 + settled.len() + rest.len());
        }
        all
    }

    #[test]
    fn an_answer_can_run_nothing_and_load_nothing() {
        let cases = [
            ("a <img src=x onerror=y>", "<p>a &lt;img src=x onerror=y&gt;</p>\n"),
            ("<script>x</script>", "<pre>&lt;script&gt;x&lt;/script&gt;</pre>"),
            ("[a](javascript:x) [b](/logout) <data:x>", "<p>a b data:x</p>\n"),
            (
                "![a](https://x.test/?q=\")",
                "<p><a href=\"https://x.test/?q=%22\" target=\"_blank\" rel=\"noreferrer nofollow\">Image: a</a></p>\n",
            ),
            ("```\"><b>\n</code><b>\n```", "<pre><code>&#60;/code&#62;&#60;b&#62;\n</code></pre>"),
            ("# a", "<h3>a</h3>\n"),
        ];
        for (markdown, html) in cases {
            assert_eq!(render(markdown), html);
        }
        assert!(!render("| a |\n|--:|\n| 1 |").contains("style"));
        let code = render("```rust\nlet a = \"<b>\";\n```");
        assert!(code.contains("s-string") && !code.contains("<b>"), "{code}");
    }

    #[test]
    fn an_answer_in_pieces_looks_like_the_whole() {
        let text = "# é\n\nOne\n#tag\n\n- a\n\n- b\n\n```\nx\n\ny\n```\n\n    z\n\n| a |\n|---|\n| 1 |\n\nEnd\n---\n";
        for step in 1..20 {
            let (settled, rest, _) = grow(text, step);
            assert_eq!((settled + &rest).replace('\n', ""), write(text, 0).replace('\n', ""), "{step}");
        }
    }

    #[test]
    fn frames_grow_no_faster_than_the_answer_whatever_its_shape() {
        for (opening, unit) in
            [("", "Ø word.\n\n"), ("", "wörd "), ("", "- Øne\n"), ("```\n", "# Ø = 1\n"), ("```\n", "Ø")]
        {
            let [short, long] = [4_000, 12_000].map(|units| grow(&format!("{opening}{}", unit.repeat(units)), 300));
            assert!(long.2 < short.2 * 4, "{unit:?}: {} and {}", short.2, long.2);
            let html = long.0 + &long.1;
            assert_eq!(html.matches(['Ø', 'ö']).count(), 12_000);
            assert!(!html.contains("<h3>") && !html.contains('`'));
        }
    }
}
