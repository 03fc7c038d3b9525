//! Takes reasoning out of an answer that opens with `<think>`. A tag anywhere else is text.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct Think {
    place: Place,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Reasoning,
    AfterReasoning,
    Answer,
}

impl Think {
    pub fn feed(&mut self, content: &str, reasoning: &mut String, answer: &mut String) {
        if self.place == Place::Answer {
            return answer.push_str(content);
        }
        // Space before the first word is dropped, so that it is not taken for the first token.
        self.held.push_str(if self.held.is_empty() && self.place != Place::Reasoning {
            content.trim_start()
        } else {
            content
        });
        match self.place {
            Place::Start if self.held.starts_with(OPEN) => {
                self.place = Place::Reasoning;
                let rest = std::mem::take(&mut self.held);
                self.feed(&rest[OPEN.len()..], reasoning, answer);
            }
            Place::Start if OPEN.starts_with(&self.held) => {}
            Place::Reasoning => {
                let held = std::mem::take(&mut self.held);
                if let Some((thought, rest)) = held.split_once(CLOSE) {
                    reasoning.push_str(thought);
                    self.place = Place::AfterReasoning;
                    return self.feed(rest, reasoning, answer);
                }
                let doubt = held.rfind('<').filter(|at| CLOSE.starts_with(&held[*at..])).unwrap_or(held.len());
                reasoning.push_str(&held[..doubt]);
                self.held.push_str(&held[doubt..]);
            }
            _ if self.held.is_empty() => {}
            _ => {
                self.place = Place::Answer;
                self.finish(reasoning, answer);
            }
        }
    }

    pub fn finish(&mut self, reasoning: &mut String, answer: &mut String) {
        if self.place == Place::Reasoning { reasoning } else { answer }.push_str(&std::mem::take(&mut self.held));
    }
}
