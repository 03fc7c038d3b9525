//! A comparison as Markdown. Every text is quoted, so that none can add a heading or leave a code fence open.

use std::fmt;

use super::{Comparison, Response};

struct Document<'a>(&'a Comparison);

impl Comparison {
    /// Its prompt, settings, figures, votes, winner and answers.
    pub fn markdown(&self) -> impl fmt::Display {
        Document(self)
    }
}

impl fmt::Display for Document<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let it = self.0;
        let name = |cell: crate::Cell| plain(it.responses[cell.slot].name());
        writeln!(
            f,
            "# Model comparison\n\n{:.0}{}; {}.\n",
            it.created_at,
            if it.blind { ", blind" } else { "" },
            it.settings
        )?;
        if !it.system_prompt.is_empty() {
            writeln!(f, "## System prompt\n\n{}", quoted(&it.system_prompt))?;
        }
        writeln!(f, "## Prompt\n\n{}", quoted(&it.prompt))?;
        it.attachments
            .iter()
            .try_for_each(|file| writeln!(f, "Attached, and not included: {} ({})\n", plain(&file.name), file.media))?;
        writeln!(
            f,
            "## Figures\n\n| Model | Status | First token | Time | Tokens in | Tokens out | Tokens/s | Cost |\n|---|---|--:|--:|--:|--:|--:|--:|"
        )?;
        it.responses
            .iter()
            .try_for_each(|response| writeln!(f, "| {} | {} |", name(response.id), figures(response)))?;
        if let Some(winner) = &it.winner {
            writeln!(
                f,
                "\n## Winner\n\n{}{}",
                name(winner.response_id),
                if winner.tie_broken { ", on a tie-break" } else { "" }
            )?;
        }
        if !it.votes.is_empty() {
            writeln!(f, "\n## Votes\n")?;
        }
        for vote in &it.votes {
            writeln!(
                f,
                "- {}: {}{}",
                vote.criterion.label(),
                name(vote.response_id),
                if vote.blind { " (blind)" } else { "" }
            )?;
        }
        for response in &it.responses {
            writeln!(f, "\n## {}\n", name(response.id))?;
            response.error.iter().try_for_each(|error| writeln!(f, "Error: {}\n", plain(error)))?;
            if !response.not_applied.is_empty() {
                writeln!(f, "Not applied: {}\n", response.not_applied.join(", "))?;
            }
            if !response.reasoning.is_empty() {
                writeln!(f, "### Reasoning\n\n{}\n### Answer\n", quoted(&response.reasoning))?;
            }
            f.write_str(&quoted(&response.text))?;
        }
        Ok(())
    }
}

fn figures(Response { status, figures, latency_ms, cost, .. }: &Response) -> String {
    let about = if figures.estimated { "≈" } else { "" };
    let cells = [
        Some(status.to_string()),
        figures.ttft_ms.map(|millis| format!("{millis} ms")),
        latency_ms.map(|millis| format!("{millis} ms")),
        figures.input_tokens.map(|tokens| format!("{about}{tokens}")),
        figures.output_tokens.map(|tokens| format!("{about}{tokens}")),
        figures.tokens_per_second.map(|rate| format!("{about}{rate}")),
        cost.map(|cost| format!("{about}{cost}")),
    ];
    cells.map(|cell| cell.unwrap_or("–".into())).join(" | ")
}

fn quoted(text: &str) -> String {
    text.replace("\r\n", "\n").split(['\n', '\r']).map(|line| format!("> {line}\n")).collect()
}

/// On one line, and with no meaning to Markdown.
fn plain(text: &str) -> String {
    let escaped = |c: char| ["\\|`*_[]<>".contains(c).then_some('\\'), Some(if c.is_control() { ' ' } else { c })];
    text.chars().flat_map(escaped).flatten().collect()
}
