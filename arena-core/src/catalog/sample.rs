//! Made-up replies in a vendor's wire format, for tests and demonstrations.

use serde::Deserialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::expressions::Expression;
use super::file::Jq;
use crate::entry::{Entry, Field};
use crate::output::Output;
use crate::provider::jq::{Program, Variables};
use crate::task::Task;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SampleFile {
    hit: Expression,
    miss: Expression,
    miss_status: Option<u16>,
}

/// An endpoint's sample replies.
pub struct Samples {
    hit: Program,
    miss: Program,
    miss_status: u16,
}

/// One reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    /// Its HTTP status.
    pub status: u16,
    /// Its JSON body.
    pub body: Value,
}

/// A made-up answer to an entry, for [`Samples::hit`]. It depends on the entry alone.
pub fn made_up(task: Task, entry: &Entry) -> Output {
    let slug = entry.get(Field::LinkedinUrl).and_then(|url| url.rsplit('/').next());
    let name =
        entry.get(Field::FullName).map(str::to_owned).or(slug.map(|slug| slug.replace('-', " "))).unwrap_or_default();
    let (first, last) = (name.split(' ').next().unwrap_or_default(), name.split(' ').nth(1).unwrap_or_default());
    let mailbox = |word: &str| word.nfkd().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    let mailbox =
        [mailbox(first), mailbox(last)].into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(".");
    let email = format!(
        "{}@{}",
        if mailbox.is_empty() { "contact" } else { &mailbox },
        entry.get(Field::Domain).unwrap_or("larkspur.example")
    );
    let answer = match task {
        Task::FindEmail => {
            json!({"email": email, "confidence": 0.92, "first_name": first, "last_name": last, "verified": true})
        }
        Task::VerifyPhone => {
            json!({"valid": true, "phone": entry.get(Field::Phone), "line_type": "mobile", "carrier": "Example Mobile"})
        }
    };
    serde_json::from_value(answer).unwrap_or_default()
}

impl SampleFile {
    pub fn build(&self, jq: Jq) -> Result<Samples, String> {
        let hit = Program::new(self.hit.checked("samples.hit", jq)?);
        let miss = Program::new(self.miss.checked("samples.miss", jq)?);
        Ok(Samples { hit, miss, miss_status: self.miss_status.unwrap_or(200) })
    }
}

impl Samples {
    /// The reply in which the vendor gives this output.
    pub fn hit(&self, output: &Output) -> Sample {
        let output = Deserialize::deserialize(output).unwrap_or_default();
        Sample { status: 200, body: self.hit.run(output, Variables::default()).unwrap_or_default() }
    }

    /// The reply in which the vendor has no answer.
    pub fn miss(&self) -> Sample {
        Sample {
            status: self.miss_status,
            body: self.miss.run(Default::default(), Variables::default()).unwrap_or_default(),
        }
    }
}
