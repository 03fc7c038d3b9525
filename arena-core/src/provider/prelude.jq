# Added to jq's own definitions in every catalog expression.

def is_empty: . == null or . == "" or . == [] or . == {};
def is_one_of(options): . as $value | any(options; . == $value);
def words: strings | split(" ") | map(select(. != ""));
def first_word: words | first;
def last_word: words | last;

# On an input.
def first_name: .full_name | first_word;
def last_name: .full_name | last_word;
def linkedin_handle: .linkedin_url | split("/") | last | @urid;
def url_host: .url | split("/")[2] | sub(":[0-9]+$"; "") | ltrimstr("www.");
# The words of a query, without what a search engine would take for an operator.
def terms: [.q | splits("[\\s\"():\\[\\]{}^~*?\\\\/+]+") | ltrimstr("-") | ascii_downcase | select(. != "" and . != "and" and . != "or")];
# Null for a mail provider's domain, which says nothing about the employer.
def email_domain:
  .email | split("@") | last
  | if test("^(gmail|googlemail|yahoo|ymail|hotmail|outlook|live|msn|aol|icloud|me|proton|protonmail|gmx|yandex|qq|163|mail)"
      + "\\.(co\\.|com\\.)?[a-z]{2,3}$") or . == "web.de"
    then null end;

# On a reply.
def is_ok: $status >= 200 and $status < 300;
def body_has($part): $text | ascii_downcase | contains($part | ascii_downcase);
def unless(markers): if type == "string" and (ascii_downcase | is_one_of(markers)) then null end;
def first_of(options): first(options | select(type != "boolean" and (is_empty | not)));
# One missing part would make the whole misleading, so a masked part masks it all.
def joined(parts): [parts] | select(all(type != "boolean")) | map(strings | unless("", "n/a") | values) | join(" ");
# A verifier's word in Arena's terms. A word that is not listed counts only if it is one of those terms.
def verdict($word; $terms): $word | strings | $terms[.] // (ascii_downcase | split(" ") | join("_") | split("-") | join("_"));
def verdict($word; $terms; $is_catch_all): verdict($word; $terms) | if . == "risky" and $is_catch_all then "catch_all" end;
