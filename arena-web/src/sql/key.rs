//! Fernet encryption of records.

use std::str::FromStr;

use arena_core::store::{self, StoreError};
use fernet::Fernet;
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The key that a database's personal data is encrypted with.
///
/// Its text may go on with older keys, after commas or spaces. Those only decrypt.
pub struct Key(Fernet, Vec<Fernet>);

/// Which key opens a record.
pub(super) enum Seal {
    Current,
    /// With the record under the current key.
    Older(String),
    Unreadable,
}

/// Text that is not a key.
#[derive(Debug, thiserror::Error)]
#[error("not a Fernet key, which is 32 bytes in URL-safe base64")]
pub struct KeyError;

impl Key {
    /// The text of a new random key.
    pub fn generate() -> SecretString {
        Fernet::generate_key().into()
    }

    pub(crate) fn seal(&self, record: &(impl Serialize + ?Sized)) -> store::Result<String> {
        // Fernet refuses tokens from the future, so a real time stamp would lock data away from a slower clock.
        Ok(self.0.encrypt_at_time(&serde_json::to_vec(record).map_err(super::damaged)?, 0))
    }

    pub(crate) fn parts(text: &str) -> impl Iterator<Item = &str> {
        text.split([',', ' ', '\r', '\n']).filter(|part| !part.is_empty())
    }

    pub(super) fn examine(&self, sealed: &str) -> Seal {
        if self.0.decrypt(sealed).is_ok() {
            return Seal::Current;
        }
        let plain = self.1.iter().find_map(|key| key.decrypt(sealed).ok());
        plain.map_or(Seal::Unreadable, |plain| Seal::Older(self.0.encrypt_at_time(&plain, 0)))
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, sealed: &str) -> store::Result<T> {
        let json = [&self.0].into_iter().chain(&self.1).find_map(|key| key.decrypt(sealed).ok());
        let json = json.ok_or_else(|| StoreError::Damaged("it does not decrypt with this key".into()))?;
        // Serde's message could quote the record.
        serde_json::from_slice(&json)
            .map_err(|_| StoreError::Damaged(format!("it is not a {}", std::any::type_name::<T>())))
    }
}

impl FromStr for Key {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let mut keys = Self::parts(text).map(|part| Fernet::new(part).ok_or(KeyError));
        Ok(Self(keys.next().ok_or(KeyError)??, keys.collect::<Result<_, _>>()?))
    }
}
