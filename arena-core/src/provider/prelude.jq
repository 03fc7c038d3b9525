# Added to jq's own definitions in every catalog expression.

def words: strings | split(" ") | map(select(. != ""));
def first_word: words | first;
def last_word: words | last;

# On an input.
def first_name: .full_name | first_word;
def last_name: .full_name | last_word;

# On a reply.
def is_ok: $status >= 200 and $status < 300;
def is_empty: . == null or . == "" or . == [] or . == {};
def body_has($part): $text | ascii_downcase | contains($part | ascii_downcase);
def is_one_of(options): . as $value | any(options; . == $value);
