//! The OpenAPI document, from the routes and the types that they read and write.

use axum::Json;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::routes::Route;

const REFUSALS: &str = "401 no valid token, 402 too little credit, 403 not allowed, 404 not found or someone else's, \
                        409 out of date, 413 too large, 422 invalid, 429 too many";

pub async fn document() -> Json<Value> {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut replies, mut paths) = (settings.for_serialize().into_generator(), json!({}));
    for route in super::routes().list.iter().filter(|route| route.summary.is_some()) {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route, &mut replies);
    }
    let mut schemas = replies.take_definitions(true);
    schemas.insert(
        "Refusal".into(),
        json!({"type": "object", "required": ["detail"], "properties": {"detail": {"type": "string"}}}),
    );
    Json(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Arena",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Amounts that end in `_micro` are millionths of a dollar. Only a start spends anything.",
        },
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}],
    }))
}

/// For what is read. It stands alone, since some types are read more leniently than they are written.
pub fn request_generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).for_deserialize().into_generator()
}

fn operation(route: &Route, replies: &mut SchemaGenerator) -> Value {
    let json = |schema: Value| json!({"application/json": {"schema": schema}});
    let content = match route.reply {
        Some(reply) => json(reply(replies).into()),
        None => route.media.iter().map(|media| (*media, json!({}))).collect(),
    };
    let refusal = |what| json!({"description": what, "content": json(json!({"$ref": "#/components/schemas/Refusal"}))});
    let words = route.path.split(['/', '{', '}', '-']).filter(|word| !word.is_empty());
    let mut operation = json!({
        "operationId": words.fold(route.method.as_str().to_lowercase(), |id, word| format!("{id}_{word}")),
        "summary": route.summary,
        "parameters": parameters(route),
        "responses": {
            "200": {"description": "Done", "content": content},
            "4XX": refusal(REFUSALS),
            "503": refusal("The database is away, or Arena is stopping"),
        },
    });
    let mut bodies = route.body.map_or(json!({}), |body| json(body(&mut request_generator()).into()));
    if !route.parts.is_empty() {
        let kind = |part| {
            if part == "file" { json!({"type": "string", "format": "binary"}) } else { json!({"type": "string"}) }
        };
        let properties: Map<_, _> = route.parts.iter().map(|part| (part.to_string(), kind(*part))).collect();
        bodies["multipart/form-data"] =
            json!({"schema": {"type": "object", "required": route.parts, "properties": properties}});
    }
    if bodies != json!({}) {
        operation["requestBody"] = json!({"content": bodies});
    }
    if route.is_public {
        operation["security"] = json!([{}, {"token": []}]);
    }
    operation
}

fn parameters(route: &Route) -> Vec<Value> {
    let mut generator = request_generator();
    let names = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let mut in_path = |name| {
        let schema = match name {
            "id" => generator.subschema_for::<arena_core::RunId>(),
            "cell" => generator.subschema_for::<arena_core::Cell>(),
            _ => generator.subschema_for::<String>(),
        };
        json!({"name": name, "in": "path", "required": true, "schema": schema})
    };
    let mut parameters: Vec<_> = names.map(&mut in_path).collect();
    let query: Value = route.query.map(|query| query(&mut generator).into()).unwrap_or_default();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let is_required = query["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        parameters.push(
            json!({"name": name, "in": "query", "required": is_required, "schema": without_null(schema.clone())}),
        );
    }
    parameters
}

/// A query string leaves a parameter out, and has no null.
fn without_null(mut schema: Value) -> Value {
    for member in ["type", "enum", "anyOf"] {
        if let Some(choices) = schema.get_mut(member).and_then(Value::as_array_mut) {
            choices.retain(|it| !(it.is_null() || it == "null" || it["type"] == "null"));
        }
    }
    if let Some(members) = schema.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    schema
}
