//! JSON Schemas of the types that are written as text.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::comparison::Criterion;
use crate::sheet::Role;
use crate::{Cell, Entry, Field, QuoteId, Rate, RunId, Task};

macro_rules! schemas {
    ($($name:ident => $schema:tt;)*) => {$(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    RunId => {"type": "string", "pattern": "^[0-9a-fA-F]{16}$"};
    QuoteId => {"type": "string", "pattern": "^[0-9a-fA-F]{16}$"};
    Cell => {"type": "string", "pattern": "^[0-9a-f]+-[0-9]+$", "description": "The id of a result, such as 0-2"};
    Task => {"type": "string", "enum": Task::ALL};
    Field => {"type": "string", "enum": Field::ALL};
    Role => {"type": "string", "enum": Vec::from_iter(Field::ALL.map(Role::Field).into_iter().chain([Role::FirstName, Role::LastName]))};
    Entry => {"type": "object", "additionalProperties": {"type": "string"}};
    Rate => {"type": "number", "minimum": 0};
    Criterion => {"type": "string", "pattern": "^(best|accurate|writing|coding|value|fastest|custom:[a-z0-9-]{1,40})$"};
}
