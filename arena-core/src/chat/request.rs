//! A prompt in each protocol's terms. New models refuse even default values, so nothing is sent that was not chosen.

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Request};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::attachment::{Attachment, Label, Media};
use super::estimated_tokens;
use super::host::{Host, Model, PdfForm, Protocol};
use super::setup::{Effort, Sampling};
use crate::provider::{Call, Fault};

/// The newer version refuses every sampling setting, even for the models that take them.
const ANTHROPIC_VERSION: &str = "2023-06-01";
const LEAST_THINKING_BUDGET: u32 = 1_024;

pub(crate) struct Prompt<'a> {
    pub system: &'a str,
    pub text: &'a str,
    pub attachments: &'a [Attachment],
    pub sampling: Sampling,
}

impl Model {
    /// The settings that it can be sent, and the names of those that it cannot.
    pub fn applicable(&self, chosen: Sampling) -> (Sampling, Vec<String>) {
        let is_anthropic = self.host.protocol == Protocol::Anthropic;
        let has_room_to_think = !is_anthropic || !self.takes_budget() || chosen.max_tokens > LEAST_THINKING_BUDGET;
        let takes_effort = self.facts.reasons != Some(false) && self.host.dialect.takes_effort && has_room_to_think;
        let reasoning_effort = chosen.reasoning_effort.filter(|_| takes_effort);
        // While Claude thinks it takes no sampling settings, and otherwise only one of the two, and a temperature up to 1.
        let samples = self.facts.samples != Some(false) && !(is_anthropic && reasoning_effort.is_some());
        let temperature = chosen.temperature.filter(|value| samples && (!is_anthropic || *value <= 1.0));
        let top_p = chosen.top_p.filter(|_| samples && !(is_anthropic && temperature.is_some()));
        let sent =
            Sampling { temperature, top_p, reasoning_effort, seed: chosen.seed.filter(|_| !is_anthropic), ..chosen };
        let left_out = [
            ("temperature", sent.temperature != chosen.temperature),
            ("top p", sent.top_p != chosen.top_p),
            ("reasoning effort", sent.reasoning_effort != chosen.reasoning_effort),
            ("seed", sent.seed != chosen.seed),
        ];
        (sent, left_out.into_iter().filter(|(_, is_left_out)| *is_left_out).map(|(name, _)| name.to_owned()).collect())
    }

    /// Why it cannot be given these files, where that is known.
    pub fn refusal(&self, files: &[Label]) -> Option<&'static str> {
        files.iter().find_map(|file| match file.media {
            Media::Text => None,
            Media::Pdf => {
                (self.facts.pdfs == Some(false) || self.host.dialect.pdf == PdfForm::None).then_some("it takes no PDF")
            }
            _ => (self.facts.images == Some(false)).then_some("it takes no image"),
        })
    }

    /// Older models are told how many tokens to think for, and newer ones how hard.
    fn takes_budget(&self) -> bool {
        ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025", "gemini-2"].iter().any(|old| self.id.contains(old))
    }

    pub(super) fn request(&self, call: &Call<'_>, prompt: &Prompt<'_>) -> Result<Request, Fault> {
        let (streaming, sampling) = (format!("{}:streamGenerateContent", self.id), self.applicable(prompt.sampling).0);
        let (path, mut body): (&[&str], _) = match self.host.protocol {
            Protocol::Openai => (&["chat", "completions"], self.openai(prompt, sampling)),
            Protocol::Anthropic => (&["messages"], self.anthropic(prompt, sampling)),
            Protocol::Gemini => (&["models", &streaming], self.gemini(prompt, sampling)),
        };
        self.host.dialect.extra.iter().for_each(|(name, value)| body[name] = value.clone());
        crate::provider::http::drop_nulls(&mut body);
        let mut request = self.host.request(call, Method::POST, path)?;
        if self.host.protocol == Protocol::Gemini {
            request.url_mut().query_pairs_mut().append_pair("alt", "sse");
        }
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *request.body_mut() = Some(body.to_string().into());
        Ok(request)
    }

    fn openai(&self, prompt: &Prompt<'_>, sampling: Sampling) -> Value {
        let dialect = &self.host.dialect;
        let part = |file: &Attachment| match (file.label.media, dialect.pdf) {
            (Media::Pdf, PdfForm::DocumentUrl) => json!({"type": "document_url", "document_url": file.data_url()}),
            (Media::Pdf, _) => {
                json!({"type": "file", "file": {"filename": file.label.name, "file_data": file.data_url()}})
            }
            _ => json!({"type": "image_url", "image_url": {"url": file.data_url()}}),
        };
        let system = prompt.system().map(|text| json!({"role": dialect.system_role, "content": text}));
        let messages: Value =
            system.into_iter().chain([json!({"role": "user", "content": prompt.content(part)})]).collect();
        json!({
            "model": self.id,
            "messages": messages,
            "stream": true,
            "stream_options": dialect.asks_for_usage.then(|| json!({"include_usage": true})),
            &dialect.cap: sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "reasoning_effort": sampling.reasoning_effort,
            &dialect.seed: sampling.seed,
        })
    }

    fn anthropic(&self, prompt: &Prompt<'_>, sampling: Sampling) -> Value {
        let part = |file: &Attachment| {
            let kind = if file.label.media == Media::Pdf { "document" } else { "image" };
            json!({"type": kind, "source": {"type": "base64", "media_type": file.label.media, "data": file.data}})
        };
        let (thinking, output_config) = match sampling.reasoning_effort {
            Some(effort) if self.takes_budget() => {
                (json!({"type": "enabled", "budget_tokens": budget(effort, sampling)}), Value::Null)
            }
            Some(effort) => (json!({"type": "adaptive", "display": "summarized"}), json!({"effort": effort})),
            None => Default::default(),
        };
        json!({
            "model": self.id,
            "system": prompt.system(),
            "messages": [{"role": "user", "content": prompt.content(part)}],
            "stream": true,
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "thinking": thinking,
            "output_config": output_config,
        })
    }

    fn gemini(&self, prompt: &Prompt<'_>, sampling: Sampling) -> Value {
        let files =
            prompt.binaries().map(|file| json!({"inlineData": {"mimeType": file.label.media, "data": file.data}}));
        let thinking = sampling.reasoning_effort.map(|effort| match self.takes_budget() {
            true => json!({"includeThoughts": true, "thinkingBudget": budget(effort, sampling)}),
            false => json!({"includeThoughts": true, "thinkingLevel": effort.to_string().to_uppercase()}),
        });
        json!({
            "systemInstruction": prompt.system().map(|text| json!({"parts": [{"text": text}]})),
            "contents": [{"role": "user", "parts": files.chain([json!({"text": prompt.whole_text()})]).collect::<Value>()}],
            "generationConfig": {
                "maxOutputTokens": sampling.max_tokens,
                "temperature": sampling.temperature,
                "topP": sampling.top_p,
                "seed": sampling.seed,
                "thinkingConfig": thinking,
            },
        })
    }
}

/// A quarter, a half or three quarters of the cap.
fn budget(effort: Effort, sampling: Sampling) -> u32 {
    (sampling.max_tokens / 4 * (effort as u32 + 1)).clamp(LEAST_THINKING_BUDGET, 24_576)
}

impl Prompt<'_> {
    pub fn estimated_tokens(&self) -> u32 {
        // A file's bound is about four times its usual count, as a text's length is.
        estimated_tokens(self.system)
            + estimated_tokens(self.text)
            + self.attachments.iter().map(|file| file.most_tokens / 4).sum::<u32>()
    }

    fn system(&self) -> Option<&str> {
        Some(self.system).filter(|text| !text.is_empty())
    }

    fn binaries(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(|file| file.label.media != Media::Text)
    }

    /// Text files go before the prompt, which every model can then read alike.
    fn whole_text(&self) -> String {
        let texts = self.attachments.iter().filter(|file| file.label.media == Media::Text);
        let quoted = |file: &Attachment| {
            format!("<file name={}>\n{}\n</file>\n\n", Value::from(file.label.name.as_str()), file.data)
        };
        texts.map(quoted).chain([self.text.to_owned()]).collect()
    }

    /// A plain string where it can be, since not every host takes a list of parts.
    fn content(&self, part: impl Fn(&Attachment) -> Value) -> Value {
        match self.binaries().next() {
            Some(_) => self.binaries().map(part).chain([json!({"type": "text", "text": self.whole_text()})]).collect(),
            None => self.whole_text().into(),
        }
    }
}

impl Host {
    pub(crate) fn request(&self, call: &Call<'_>, method: Method, path: &[&str]) -> Result<Request, Fault> {
        let mut url = call.base_url.unwrap_or(&self.base_url).clone();
        url.path_segments_mut()
            .map_err(|()| Fault::Refused("the host has no address".into()))?
            .pop_if_empty()
            .extend(path);
        let mut request = Request::new(method, url);
        let (name, prefix) = match self.protocol {
            Protocol::Openai => (AUTHORIZATION, "Bearer "),
            Protocol::Anthropic => (HeaderName::from_static("x-api-key"), ""),
            Protocol::Gemini => (HeaderName::from_static("x-goog-api-key"), ""),
        };
        if let Some(key) = call.key {
            let mut value =
                HeaderValue::try_from(format!("{prefix}{}", key.expose_secret())).map_err(|_| Fault::BadKey)?;
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
        if self.protocol == Protocol::Anthropic {
            request.headers_mut().insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        Ok(request)
    }
}
