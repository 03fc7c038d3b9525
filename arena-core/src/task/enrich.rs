//! Enrich Arena's tasks. Every example is made up.

use super::{MOST_ENTRIES, MOST_QUERIES, Shape, Spec, optional, required, shape};
use crate::entry::About::{Company, Person};
use crate::entry::Field;
use crate::output::Kind;

const NAME_AND_DOMAIN: Shape = shape(
    Person,
    &[Field::FullName, Field::Domain],
    &[&["Imke Tarrowby", "larkspur.example"], &["Rafael Okonedo", "quarrylane.example"]],
);

const PROFILE: Shape = shape(
    Person,
    &[Field::LinkedinUrl],
    &[&["https://www.linkedin.com/in/imke-tarrowby-example"], &["https://www.linkedin.com/in/rafael-okonedo-example"]],
);

const EMAIL: Shape =
    shape(Person, &[Field::Email], &[&["imke.tarrowby@larkspur.example"], &["rafael.okonedo@quarrylane.example"]]);

const PHONE: Shape = Shape {
    optional: &[Field::CountryCode],
    ..shape(Person, &[Field::Phone], &[&["+1 202 555 0143"], &["+44 20 7946 0958"]])
};

const DOMAINS: &[&[&str]] = &[&["larkspur.example"], &["quarrylane.example"]];

const DOMAIN: Shape = shape(Company, &[Field::Domain], DOMAINS);

pub const FIND_EMAIL: Spec = Spec {
    id: "people.email.find",
    label: "Find work email",
    shapes: &[NAME_AND_DOMAIN, PROFILE],
    outputs: &[
        required("email", Kind::Email),
        optional("confidence", Kind::Number),
        optional("first_name", Kind::Text),
        optional("last_name", Kind::Text),
        optional("verified", Kind::Flag),
    ],
    max_entries: MOST_ENTRIES,
};

pub const FIND_PHONE: Spec = Spec {
    id: "people.phone.find",
    label: "Find phone number",
    shapes: &[PROFILE, EMAIL, NAME_AND_DOMAIN],
    outputs: &[required("phone", Kind::Phone), optional("line_type", Kind::Text), optional("country_code", Kind::Text)],
    max_entries: MOST_ENTRIES,
};

pub const ENRICH_PERSON: Spec = Spec {
    id: "people.enrich",
    label: "Enrich person",
    shapes: &[PROFILE, EMAIL, NAME_AND_DOMAIN],
    outputs: &[
        required("full_name", Kind::Text),
        optional("first_name", Kind::Text),
        optional("last_name", Kind::Text),
        optional("title", Kind::Text),
        optional("company", Kind::Text),
        optional("company_domain", Kind::Domain),
        optional("linkedin_url", Kind::Linkedin(Person)),
        optional("location", Kind::Text),
    ],
    max_entries: MOST_ENTRIES,
};

pub const ENRICH_COMPANY: Spec = Spec {
    id: "companies.enrich",
    label: "Enrich company",
    shapes: &[
        DOMAIN,
        shape(Company, &[Field::Name], &[&["Larkspur Analytics"], &["Quarry Lane Studios"]]),
        shape(
            Company,
            &[Field::LinkedinUrl],
            &[
                &["https://www.linkedin.com/company/larkspur-example"],
                &["https://www.linkedin.com/company/quarrylane-example"],
            ],
        ),
    ],
    outputs: &[
        required("name", Kind::Text),
        optional("domain", Kind::Domain),
        optional("website", Kind::Website),
        optional("description", Kind::Text),
        optional("industry", Kind::Text),
        optional("employees", Kind::Figure),
        optional("founded", Kind::Figure),
        optional("location", Kind::Text),
        optional("linkedin_url", Kind::Linkedin(Company)),
    ],
    max_entries: MOST_ENTRIES,
};

pub const VERIFY_EMAIL: Spec = Spec {
    id: "people.email.verify",
    label: "Verify email",
    shapes: &[EMAIL],
    outputs: &[
        required("valid", Kind::Flag),
        optional("verdict", Kind::Verdict),
        optional("status", Kind::Word),
        optional("score", Kind::Number),
    ],
    max_entries: MOST_ENTRIES,
};

pub const VERIFY_PHONE: Spec = Spec {
    id: "people.phone.verify",
    label: "Verify phone number",
    shapes: &[PHONE],
    outputs: &[
        required("valid", Kind::Flag),
        optional("phone", Kind::Text),
        optional("country_code", Kind::Text),
        optional("line_type", Kind::Text),
        optional("carrier", Kind::Text),
    ],
    max_entries: MOST_ENTRIES,
};

pub const FIND_LINKEDIN: Spec = Spec {
    id: "people.identity.resolve",
    label: "Find LinkedIn profile",
    shapes: &[EMAIL],
    outputs: &[required("linkedin_url", Kind::Linkedin(Person)), optional("full_name", Kind::Text)],
    max_entries: MOST_ENTRIES,
};

pub const FIND_PEOPLE: Spec = Spec {
    id: "people.search",
    label: "Find people",
    shapes: &[
        shape(
            Company,
            &[Field::Title, Field::CompanyDomain],
            &[&["Head of Sales", "larkspur.example"], &["Data Engineer", "quarrylane.example"]],
        ),
        shape(Company, &[Field::CompanyDomain], DOMAINS),
        shape(
            Person,
            &[Field::Query],
            &[&["Founders of climate start-ups in Lisbon"], &["Rust engineers in payments"]],
        ),
        shape(Person, &[Field::Title, Field::Country], &[&["Head of Sales", "GB"], &["Data Engineer", "DE"]]),
    ],
    outputs: &[required(
        "rows",
        Kind::Rows(&[
            required("name", Kind::Text),
            optional("title", Kind::Text),
            optional("company", Kind::Text),
            optional("domain", Kind::Domain),
            optional("location", Kind::Text),
            required("email", Kind::Email),
            required("linkedin_url", Kind::Linkedin(Person)),
        ]),
    )],
    max_entries: MOST_QUERIES,
};

pub const SIMILAR_COMPANIES: Spec = Spec {
    id: "companies.similar",
    label: "Find similar companies",
    shapes: &[DOMAIN],
    outputs: &[required(
        "rows",
        Kind::Rows(&[
            required("name", Kind::Text),
            required("domain", Kind::Domain),
            optional("description", Kind::Text),
        ]),
    )],
    max_entries: MOST_QUERIES,
};
