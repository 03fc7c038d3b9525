//! Tells a bot check, consent wall or error page from a page, an article about such things included.
//!
//! A wall announces itself, and has next to nothing else to say. An article may carry the same
//! headline and quote the same lines, but goes on in words of its own. Menus count for neither.

const BOT_CHECK: &str = "a bot check";
const CONSENT_WALL: &str = "a consent wall";
const ERROR_PAGE: &str = "an error page";

/// Under a wall's headline, this many words of its own make a page an article.
const ARTICLE_WORDS: usize = 70;
/// And this many, if only a wall's line is in it.
const NOTE_WORDS: usize = 20;
/// A shorter line without a full stop is a label or a button.
const SENTENCE_WORDS: usize = 7;
/// No wall has so much to say, even about itself.
const LONGEST_WALL_WORDS: usize = 600;
const MOST_READ_BYTES: usize = 32 << 10;

struct Wall {
    kind: &'static str,
    /// Whole titles or headings, with `|` between them.
    headlines: &'static str,
    /// Said to the visitor.
    lines: &'static str,
    /// Any sentence with one of these is part of the wall's own patter.
    patter: &'static str,
}

const WALLS: [Wall; 3] = [
    Wall {
        kind: BOT_CHECK,
        headlines: "just a moment|one moment please|attention required|one more step|are you a robot|are you human|\
            robot or human|robot check|human verification|security check|security checkpoint|vercel security checkpoint|\
            verification required|pardon our interruption|checking your browser|ddos guard|captcha|bot verification|\
            making sure you re not a bot|sorry you have been blocked|access to this page has been denied|client challenge",
        lines: "verify you are human|verifying you are human|verify that you are human|verify you are a human|\
            confirm you are human|confirm you are a human|confirm that you re human|checking your browser|\
            checking if the site connection is secure|needs to review the security of your connection|\
            enable javascript and cookies to continue|enable js and disable any ad blocker|you re not a robot|\
            you are not a robot|our systems have detected unusual traffic|detected unusual traffic|detected unusual activity|complete the security check|\
            complete the captcha|enter the characters you see|incapsula incident id|you have been blocked|\
            you ve been blocked|think you were a bot|need to enable javascript to run this app|\
            please enable javascript|performing security verification",
        patter: "your browser|your computer|your network|your connection|your request|your ip|ip address|ray id|cookies|\
            javascript|security|a few seconds|site owner|a bot|bots|robot|human|captcha|the block|these requests|\
            this page appears|this traffic|you can run|you are at|you re a power user|browser plug",
    },
    Wall {
        kind: CONSENT_WALL,
        headlines: "before you continue|before you continue to google|before you continue to youtube|\
            we value your privacy|we care about your privacy|your privacy choices|your privacy matters|cookie consent|\
            consent required|bevor sie zu google weitergehen|bevor du zu youtube weitergehst|avant d accéder à google|\
            yahoo is part of the yahoo family of brands",
        lines: "accept all cookies|accept cookies to continue|we use cookies|uses cookies|we and our partners|\
            consent to the use of cookies|must accept cookies|wir verwenden cookies|nous utilisons des cookies|\
            utilizamos cookies",
        patter: "cookie|consent|privacy|personali|accept|reject|our partners|advertis| ads|your choices|your data|\
            personal data|your device|our services|our sites|google services|new services|audience|outages|\
            age appropriate|more options|datenschutz|akzeptieren|ablehnen",
    },
    Wall {
        kind: ERROR_PAGE,
        headlines: "not found|page not found|file not found|document not found|this page could not be found|forbidden|\
            access denied|unauthorized|bad request|bad gateway|gateway timeout|gateway time out|service unavailable|\
            service temporarily unavailable|internal server error|server error|too many requests|application error|\
            something went wrong|error|error response|web server is down|connection timed out|\
            the request could not be satisfied|this site can t be reached|seite nicht gefunden|page introuvable",
        lines: "page you are looking for|page you re looking for|page you were looking for|page you requested|\
            requested url was not found|don t have permission to access|page could not be found|page cannot be found|\
            page doesn t exist|page does not exist|can t find that page|couldn t find that page|\
            server encountered an internal error|server is temporarily unable",
        patter: "try again|home page|homepage|been moved|been removed|the url|your request|sorry",
    },
];

/// What kind of wall a text is, in words.
pub(super) fn kind(title: &str, text: &str) -> Option<&'static str> {
    let visible = without_links(&text[..text.floor_char_boundary(MOST_READ_BYTES)]);
    let first_heading = visible.lines().find(|line| line.starts_with('#'));
    let openings = [Some(title), visible.lines().find(|line| line.contains(char::is_alphanumeric)), first_heading];
    let parts =
        openings.into_iter().flatten().flat_map(|line| line.split(['|', '–', '—', '·']).flat_map(|it| it.split(" - ")));
    let headlines: Vec<_> = parts.map(headline).collect();
    let mut sentences = Vec::new();
    let mut length = 0;
    for sentence in visible.split_inclusive(['.', '!', '?', '\n', '。']) {
        // Chinese and Japanese have no spaces, and about two characters to a word.
        let words = sentence.split_whitespace().count().max(sentence.chars().filter(|c| *c >= '\u{3000}').count() / 2);
        let is_prose = words >= SENTENCE_WORDS || (words > 2 && !sentence.ends_with('\n'));
        length += if is_prose { words } else { 0 };
        if length > LONGEST_WALL_WORDS {
            return None;
        }
        sentences.push((plain(&without_quotations(sentence)), if is_prose { words } else { 0 }));
    }
    let is_wall = |wall: &&Wall| {
        let has = |phrases: &str, sentence: &str| phrases.split('|').any(|phrase| sentence.contains(phrase));
        let is_own = |sentence: &str| !has(wall.lines, sentence) && !has(wall.patter, sentence);
        let own: usize = sentences.iter().filter(|(sentence, _)| is_own(sentence)).map(|(_, words)| words).sum();
        let is_headlined = headlines.iter().any(|headline| wall.headlines.split('|').any(|known| known == headline));
        let has_line = sentences.iter().any(|(sentence, _)| has(wall.lines, sentence));
        let opens_with_line =
            |sentence: &str| wall.lines.split('|').any(|line| sentence.trim_start_matches("please ").starts_with(line));
        let addresses_visitor = sentences.iter().any(|(sentence, _)| opens_with_line(sentence));
        // A headline alone proves little, so the patter is set aside only if a line bears it out.
        match (is_headlined, has_line) {
            (true, true) => own < ARTICLE_WORDS,
            (true, false) => length < ARTICLE_WORDS,
            (false, true) if length == 0 => visible.len() < 300,
            (false, true) => own < NOTE_WORDS && own * 3 <= length && (length < ARTICLE_WORDS || addresses_visitor),
            (false, false) => false,
        }
    };
    WALLS.iter().find(is_wall).map(|wall| wall.kind)
}

/// Without a status code, so that `Error 404: Not Found` is `not found` and `404` is `error`.
fn headline(line: &str) -> String {
    let line = plain(line);
    let is_code = |word: &str| matches!(word.parse(), Ok(400..=431 | 500..=530 | 1000..=1020));
    if !line.split(' ').any(is_code) {
        return line;
    }
    let rest: Vec<_> =
        line.split(' ').filter(|word| !is_code(word) && !["error", "http", "code", "oops"].contains(word)).collect();
    if rest.is_empty() { "error".into() } else { rest.join(" ") }
}

/// Lower-case words with single spaces.
fn plain(text: &str) -> String {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

fn without_quotations(sentence: &str) -> String {
    sentence.split(['"', '“', '”', '`']).step_by(2).collect()
}

/// Without Markdown's `[label](address)`.
fn without_links(text: &str) -> String {
    let mut pieces = text.split("](");
    let mut visible = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // Looking only a little way back keeps a text that has no opening bracket from taking quadratic time.
        let near = visible.floor_char_boundary(visible.len().saturating_sub(300));
        visible.truncate(visible[near..].rfind('[').map_or(visible.len(), |at| near + at));
        visible.push_str(piece.split_once(')').map_or(piece, |(_, rest)| rest));
    }
    visible
}
