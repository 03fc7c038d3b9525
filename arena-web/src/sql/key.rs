//! Fernet encryption of records.

use std::str::FromStr;

use arena_core::store::{self, StoreError};
use fernet::Fernet;
use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The key that a database's personal data is encrypted with.
pub struct Key(Fernet);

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

    pub(crate) fn open<T: DeserializeOwned>(&self, sealed: &str) -> store::Result<T> {
        let json =
            self.0.decrypt(sealed).map_err(|_| StoreError::Damaged("it does not decrypt with this key".into()))?;
        // Serde's message could quote the record.
        serde_json::from_slice(&json)
            .map_err(|_| StoreError::Damaged(format!("it is not a {}", std::any::type_name::<T>())))
    }
}

impl FromStr for Key {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        Fernet::new(text.trim()).map(Self).ok_or(KeyError)
    }
}
