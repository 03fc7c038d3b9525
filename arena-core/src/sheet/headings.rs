//! What columns are usually called.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::entry::{Field, squeeze};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Role {
    /// A whole input field.
    Field(Field),
    /// The first half of [`Field::FullName`].
    FirstName,
    /// The second half of [`Field::FullName`].
    LastName,
}

/// How well a heading fits a role; better is smaller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It is the role's own name.
    Own,
    /// It is one of the usual names.
    Usual,
    /// It contains a telling word, so the column's values have to confirm it.
    Hinted,
}

struct Names {
    usual: &'static str,
    hints: &'static str,
}

impl Role {
    /// The input field that it gives, or gives half of.
    pub fn field(self) -> Field {
        if let Self::Field(field) = self { field } else { Field::FullName }
    }

    /// The name shown to people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Field(field) => field.label(),
            Self::FirstName => "First name",
            Self::LastName => "Last name",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Field(field) => field.name(),
            Self::FirstName => "first_name",
            Self::LastName => "last_name",
        }
    }

    fn names(self) -> Names {
        let (usual, hints) = match self {
            Self::FirstName => (
                "first givenname forename contactfirstname personfirstname fname vorname prenom nombre nome voornaam",
                "",
            ),
            Self::LastName => (
                "last surname familyname contactlastname personlastname lname nachname familienname nomdefamille apellido \
                 apellidos cognome sobrenome achternaam",
                "",
            ),
            Self::Field(Field::FullName) => (
                "name contact contactname contactfullname person personname leadname prospectname displayname nomcomplet \
                 nombrecompleto vollstandigername ansprechpartner",
                "",
            ),
            Self::Field(Field::Domain | Field::CompanyDomain) => (
                "domain companydomain companydomainname domainname website websiteurl companywebsite companyurl homepage webseite \
                 siteweb sitioweb",
                "domain domin web site url",
            ),
            Self::Field(Field::LinkedinUrl) => (
                "linkedin linkedinprofile linkedinprofileurl personlinkedinurl companylinkedinurl linkedincompanypage",
                "linkedin profile url link",
            ),
            Self::Field(Field::Email) => {
                ("emailaddress workemail businessemail emailadresse email1value mail courriel correo", "mail correo")
            }
            Self::Field(Field::Phone) => (
                "phonenumber phonenumbers phone1value telephone tel telefon telefonnummer telefono number numbers",
                "phone mobil cell tel handy",
            ),
            Self::Field(Field::CountryCode | Field::Country) => {
                ("country countrycode countryiso countryregion mailingcountry land pays pais", "")
            }
            Self::Field(Field::Name) => (
                "company companyname account accountname organization organisation organizationname firma unternehmen \
                 entreprise societe empresa",
                "",
            ),
            Self::Field(Field::Title) => ("jobtitle position role designation poste cargo", ""),
            Self::Field(Field::Query) => (
                "query queries search searches searchquery searchterm searchterms keyword keywords question questions phrase",
                "",
            ),
            Self::Field(Field::Prompt) => {
                ("prompts question questions instruction instructions input message query", "")
            }
            Self::Field(Field::Url) => (
                "urls address addresses link links page pages pageurl site sites website websiteurl domain webseite",
                "url site link",
            ),
            Self::Field(Field::Expected) => (
                "expectedurl expectedurls expectedlink expectedlinks expecteddomain expecteddomains expectedresult \
                 expectedresults knownurls",
                "",
            ),
        };
        Names { usual, hints }
    }

    pub(super) fn fit(self, heading: &str) -> Option<Fit> {
        // An address is a value, though it may contain a telling word.
        let is_address = heading.contains('@')
            || heading.contains("://")
            || Field::Domain.parse(heading).is_ok()
            || Field::LinkedinUrl.parse(heading).is_ok();
        let (heading, names) = (squeeze(heading), self.names());
        if heading == squeeze(self.name()) {
            // Beside a column called Company, one called Name is a person's.
            Some(if self == Self::Field(Field::Name) { Fit::Hinted } else { Fit::Own })
        } else if is_address {
            None
        } else if names.usual.split_whitespace().any(|name| name == heading) {
            Some(Fit::Usual)
        } else {
            names.hints.split_whitespace().any(|hint| heading.contains(hint)).then_some(Fit::Hinted)
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = UnknownRole;

    fn from_str(name: &str) -> Result<Self, UnknownRole> {
        let halves = [Self::FirstName, Self::LastName].into_iter().find(|half| half.name() == name);
        halves.or_else(|| name.parse().ok().map(Self::Field)).ok_or(UnknownRole)
    }
}

impl TryFrom<String> for Role {
    type Error = UnknownRole;

    fn try_from(name: String) -> Result<Self, UnknownRole> {
        name.parse()
    }
}

impl From<Role> for &str {
    fn from(role: Role) -> Self {
        role.name()
    }
}

/// No role has the given name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}, first_name, last_name", crate::entry::UnknownField)]
pub struct UnknownRole;
