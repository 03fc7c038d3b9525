//! Made-up replies in a vendor's wire format, for tests and demonstrations.

use serde::Deserialize;
use serde_json::Value;

use super::expressions::Expression;
use super::file::Jq;
use crate::output::Output;
use crate::provider::jq::{Program, Variables};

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
    /// Its body: JSON, or as a string the text of any other format.
    pub body: Value,
}

impl Sample {
    /// Its body as it would be sent.
    pub fn text(&self) -> String {
        self.body.as_str().map_or_else(|| self.body.to_string(), String::from)
    }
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
