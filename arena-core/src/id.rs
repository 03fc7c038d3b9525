//! Identifiers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Text that is not an identifier.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an id is 16 hexadecimal digits")]
pub struct IdError;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl $name {
            /// A new positive id.
            pub fn random() -> Self {
                Self(rand::random_range(1..=i64::MAX))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                let bits = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
                bits.map(|bits| Self(bits.cast_signed())).ok_or(IdError)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

ids! {
    /// A person. The embedding service chooses the numbers.
    UserId;
    /// The holder of credit and vendor keys. The embedding service chooses the numbers.
    TeamId;
    /// A run. It has the same number as the quote that starts it.
    RunId;
    /// A quote.
    QuoteId;
    /// One open [`Arena`](crate::Arena), which holds a lease while it executes runs.
    ProcessId;
    /// Something that lets a user spend and can be [revoked](crate::Arena::revoke), such as an API token or a membership.
    PassId;
}

impl From<RunId> for QuoteId {
    /// The quote that starts this run.
    fn from(run: RunId) -> Self {
        Self(run.0)
    }
}

/// Who is asking. A run can be read only by the user who made it, in the team that pays for it.
///
/// The same user in the same team is the same caller, whatever their pass.
#[derive(Debug, Clone, Copy, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The person.
    pub user: UserId,
    /// The team they are acting in.
    pub team: TeamId,
    /// What they are acting with.
    #[serde(skip)]
    pub pass: Option<PassId>,
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        (self.user, self.team) == (other.user, other.team)
    }
}

impl Caller {
    /// The one user and team of a service that has no accounts.
    pub const OWNER: Self = Self::new(UserId(1), TeamId(1));

    /// Without a pass.
    pub const fn new(user: UserId, team: TeamId) -> Self {
        Self { user, team, pass: None }
    }
}
