//! Signing in elsewhere: the authorization code flow with PKCE, at GitHub or an OpenID provider.

use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;

use super::{Auth, Http, Secure, ask, at};
use crate::accounts::Email;
use crate::error::WebError;
use crate::sql::unguessable;

const GOOGLE: &str = "https://accounts.google.com";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    client_id: String,
    #[serde(deserialize_with = "super::secret")]
    client_secret: SecretString,
    /// For GitHub, the address of an Enterprise Server.
    issuer: Option<Secure>,
    label: Option<String>,
    /// Only addresses at these sign in. The provider is trusted for them unless it calls one unverified.
    #[serde(default)]
    domains: Vec<String>,
}

/// One way to sign in.
#[derive(Clone, Copy)]
pub struct Door<'a> {
    pub id: &'static str,
    pub label: &'a str,
    provider: &'a Provider,
}

/// What ties the browser that comes back to the one that left. It is kept in an encrypted cookie.
#[derive(Serialize, Deserialize)]
pub struct Flow {
    pub door: String,
    pub state: String,
    pub target: String,
    pub began: Timestamp,
    verifier: String,
    nonce: String,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: Secure,
    token_endpoint: Secure,
    userinfo_endpoint: Option<Secure>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    id_token: Option<String>,
}

#[derive(Deserialize)]
struct GitHubEmail {
    email: String,
    primary: bool,
    verified: bool,
}

impl Auth {
    pub fn doors(&self) -> impl Iterator<Item = Door<'_>> {
        let all =
            [("github", "GitHub", &self.github), ("google", "Google", &self.google), ("sso", "company SSO", &self.sso)];
        all.into_iter().filter_map(|(id, usual, provider)| {
            provider.as_ref().map(|provider| Door { id, label: provider.label.as_deref().unwrap_or(usual), provider })
        })
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.sso.as_ref().is_some_and(|sso| sso.issuer.is_none()) {
            Err("auth.sso: missing field `issuer`")
        } else {
            Ok(())
        }
    }
}

impl Door<'_> {
    /// Gives the address to send the browser to.
    pub async fn begin(self, http: &Http, callback: &str, target: String) -> Result<(Url, Flow), WebError> {
        let [state, nonce, verifier] = [unguessable(), unguessable(), unguessable() + &unguessable()];
        let (mut url, scope) = match self.id {
            "github" => (self.github("/login/oauth/authorize").parse().map_err(WebError::internal)?, "user:email"),
            _ => (self.discover(http).await?.authorization_endpoint.0, "openid email"),
        };
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.provider.client_id),
            ("redirect_uri", callback),
            ("scope", scope),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok((url, Flow { door: self.id.into(), state, target, began: Timestamp::now(), verifier, nonce }))
    }

    /// Trades the code for a verified address.
    pub async fn finish(self, http: &Http, callback: &str, flow: &Flow, code: &str) -> Result<Email, WebError> {
        let (address, is_verified) = match self.id {
            "github" => self.github_email(http, callback, flow, code).await?,
            _ => self.openid_email(http, callback, flow, code).await?,
        };
        let refuse = |why: &str| WebError::new(StatusCode::FORBIDDEN, format!("{} {why}", self.label));
        let email: Email = address.parse().map_err(|_| refuse("gave no email address"))?;
        let is_listed = self.provider.domains.iter().any(|domain| domain.eq_ignore_ascii_case(email.domain()));
        if !is_listed && !self.provider.domains.is_empty() {
            return Err(refuse("does not sign in addresses at that domain"));
        }
        is_verified.unwrap_or(is_listed).then_some(email).ok_or_else(|| refuse("has not verified your email address"))
    }

    async fn github_email(
        self,
        http: &Http,
        callback: &str,
        flow: &Flow,
        code: &str,
    ) -> Result<(String, Option<bool>), WebError> {
        let tokens = self
            .trade(http, &self.github("/login/oauth/access_token"), false, [callback, &flow.verifier, code])
            .await?;
        let api = if self.provider.issuer.is_some() { self.github("/api/v3") } else { "https://api.github.com".into() };
        let request = http.client()?.get(format!("{api}/user/emails?per_page=100")).bearer_auth(tokens.access_token);
        let primary = ask::<Vec<GitHubEmail>>(self.label, request).await?.into_iter().find(|it| it.primary);
        Ok(primary.map(|it| (it.email, Some(it.verified))).unwrap_or_default())
    }

    async fn openid_email(
        self,
        http: &Http,
        callback: &str,
        flow: &Flow,
        code: &str,
    ) -> Result<(String, Option<bool>), WebError> {
        let found = self.discover(http).await?;
        let takes_basic = found
            .token_endpoint_auth_methods_supported
            .is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let tokens =
            self.trade(http, found.token_endpoint.0.as_str(), takes_basic, [callback, &flow.verifier, code]).await?;
        let claims =
            tokens.id_token.and_then(|token| claims(&token, &found.issuer, &self.provider.client_id, &flow.nonce));
        let unsound = || {
            WebError::new(StatusCode::BAD_GATEWAY, format!("{} sent a token that is not for this sign-in", self.label))
        };
        let mut claims = claims.ok_or_else(unsound)?;
        if let (None, Some(userinfo)) = (claims.get("email"), found.userinfo_endpoint) {
            let more: Value = ask(self.label, http.client()?.get(userinfo.0).bearer_auth(tokens.access_token)).await?;
            claims = Some(more).filter(|more| more["sub"] == claims["sub"]).ok_or_else(unsound)?;
        }
        // Some providers send the flag as text.
        let is_verified = claims.get("email_verified").map(|flag| flag == true || flag == "true");
        Ok((claims["email"].as_str().unwrap_or_default().into(), is_verified))
    }

    async fn trade(
        self,
        http: &Http,
        url: &str,
        takes_basic: bool,
        [callback, verifier, code]: [&str; 3],
    ) -> Result<Tokens, WebError> {
        let (id, secret) = (self.provider.client_id.as_str(), self.provider.client_secret.expose_secret());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback),
            ("code_verifier", verifier),
        ];
        let mut request = http.client()?.post(url);
        if takes_basic {
            let [id, secret] =
                [id, secret].map(|it| url::form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>());
            request = request.basic_auth(id, Some(secret));
        } else {
            form.extend([("client_id", id), ("client_secret", secret)]);
        }
        ask(self.label, request.form(&form)).await
    }

    async fn discover(self, http: &Http) -> Result<Discovery, WebError> {
        let issuer = at(&self.provider.issuer, GOOGLE, "");
        let found: Discovery =
            ask(self.label, http.client()?.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        let other = || {
            WebError::new(StatusCode::BAD_GATEWAY, format!("{} names another issuer than the settings do", self.label))
        };
        Some(found).filter(|found| found.issuer.trim_end_matches('/') == issuer).ok_or_else(other)
    }

    fn github(self, path: &str) -> String {
        at(&self.provider.issuer, "https://github.com", path)
    }
}

/// The claims of an ID token that is for this client and this sign-in.
///
/// It came straight from the token endpoint over TLS, which OpenID Connect Core 3.1.3.7 accepts in place of its signature.
fn claims(token: &str, issuer: &str, client: &str, nonce: &str) -> Option<Value> {
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    let is_issuer = claims["iss"] == issuer || (issuer == GOOGLE && claims["iss"] == "accounts.google.com");
    let is_audience =
        claims["aud"] == client || claims["aud"].as_array().is_some_and(|all| all.iter().any(|it| it == client));
    let is_party = claims.get("azp").is_none_or(|party| party == client);
    let is_live = claims["exp"].as_f64()? > Timestamp::now().as_second() as f64;
    (is_issuer && is_audience && is_party && is_live && claims["nonce"] == nonce).then_some(claims)
}

#[cfg(test)]
#[test]
fn an_id_token_must_be_for_this_client_and_this_sign_in() {
    use serde_json::json;
    let is_taken = |member: &str, value: Value| {
        let mut good = json!({"iss": "https://id.example", "aud": "arena", "exp": 99_999_999_999_u64, "nonce": "n"});
        good[member] = value;
        claims(&format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(good.to_string())), "https://id.example", "arena", "n")
            .is_some()
    };
    assert!(is_taken("aud", json!(["arena"])) && is_taken("azp", json!("arena")));
    for member in ["iss", "aud", "azp", "nonce", "exp"] {
        assert!(!is_taken(member, json!("other")) && !is_taken(member, json!(1)), "{member}");
    }
}
