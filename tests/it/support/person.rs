//! Someone with a session, who uses the pages' forms without a browser.

use reqwest::{Method, RequestBuilder, Response};

use super::{Install, Server};

pub struct Person<'a> {
    pub server: &'a Server,
    pub cookie: String,
}

/// The `name=value` of the first cookie that a reply sets.
pub fn cookie(response: &Response) -> String {
    response.headers().get("set-cookie").map_or("", |it| it.to_str().unwrap()).split(';').next().unwrap().into()
}

/// The text between the first `before` and the next `after`.
#[track_caller]
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before)
        .and_then(|(_, rest)| rest.split_once(after))
        .unwrap_or_else(|| panic!("no {before} in {text}"))
        .0
}

impl<'a> Person<'a> {
    /// With the link that `arena login` prints under these flags.
    pub async fn sign_in(install: &Install, server: &'a Server, flags: &str) -> Self {
        let link = install.run(&format!("login {flags}")).await.ok().out;
        Self { server, cookie: cookie(&server.client.get(link.trim()).send().await.unwrap()) }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.server.anonymous(method, path).header("cookie", &self.cookie)
    }

    pub async fn page(&self, path: &str) -> String {
        self.request(Method::GET, path).send().await.unwrap().text().await.unwrap()
    }

    pub async fn post(&self, path: &str, form: &str) -> (u16, String) {
        let response = self.request(Method::POST, path).body(form.to_owned()).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub async fn change(&self, form: &str) -> String {
        let (status, page) = self.post("/team", form).await;
        assert_eq!(status, 200, "{form}: {page}");
        page
    }

    pub async fn token(&self, name: &str) -> String {
        between(&self.change(&format!("do=token&name={name}")).await, r#"id="secret">"#, "<").into()
    }

    pub async fn team(&self) -> String {
        between(&self.page("/team").await, r#""arena-team": ""#, "\"").into()
    }

    /// The id in a hidden field of the team's page, on the line that has this text.
    pub async fn id(&self, line: &str, field: &str) -> String {
        between(
            between(&self.page("/team").await, &format!("<span>{line}"), "</li>"),
            &format!(r#"name="{field}" value=""#),
            "\"",
        )
        .into()
    }
}
