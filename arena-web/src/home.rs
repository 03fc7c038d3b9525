//! The data folder: settings, extra catalog files, the encryption key and the default database.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use arena_core::catalog::{Catalog, Vendor};
use arena_core::chat::PriceList;
use arena_core::settings::Settings;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use crate::mistake;
use crate::services::{self, Services};
use crate::site::Site;
use crate::sql::{Database, Key, SqlStore};

const MODEL_PRICES: &str = "model-prices.json";
const KEY_VARIABLE: &str = "ARENA_SECRET_KEY";

/// Where an installation keeps its things.
#[derive(Clone, Default)]
pub struct Home {
    /// The data folder.
    pub dir: PathBuf,
    /// The settings file, if not `arena.toml` in the data folder.
    pub config: Option<PathBuf>,
    /// The database, if not SQLite in the data folder.
    pub database_url: Option<SecretString>,
    /// The environment's `ARENA_` variables.
    pub variables: HashMap<String, SecretString>,
}

impl Home {
    pub(crate) fn settings_path(&self) -> PathBuf {
        self.config.clone().unwrap_or_else(|| self.dir.join("arena.toml"))
    }

    /// The built-in vendors, and those in the `catalog` folder, with the newest prices of models.
    pub(crate) fn catalog(&self) -> Result<Catalog> {
        let (mut catalog, folder) = (Catalog::builtin(), self.dir.join("catalog"));
        let files = optional(
            fs::read_dir(&folder).and_then(|files| files.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()),
        );
        let mut files = files.with_context(|| folder.display().to_string())?.unwrap_or_default();
        files.sort();
        for path in files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
            let read = || anyhow::Ok(Vendor::from_toml(&fs::read_to_string(path)?)?);
            catalog.add(read().with_context(|| path.display().to_string())?);
        }
        let path = self.dir.join(MODEL_PRICES);
        let read = || anyhow::Ok(optional(fs::read(&path))?.map(|json| serde_json::from_slice(&json)).transpose()?);
        read()
            .with_context(|| path.display().to_string())?
            .into_iter()
            .for_each(|prices| catalog.model_prices.update(prices));
        Ok(catalog)
    }

    pub(crate) fn save_model_prices(&self, prices: &PriceList) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&serde_json::to_vec(prices)?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(self.dir.join(MODEL_PRICES)).map(drop)?)
    }

    /// The settings file, with keys from the environment on top.
    pub(crate) fn settings(&self, catalog: &Catalog) -> Result<(Settings, Site)> {
        let path = self.settings_path();
        let text = fs::read_to_string(&path);
        let text = if self.config.is_some() { text.map(Some) } else { optional(text) };
        let read = || self.parse_settings(&text?.unwrap_or_default());
        let (mut settings, site) = read().with_context(|| path.display().to_string())?;
        let ids: Vec<_> = catalog.vendors().map(|vendor| &vendor.id).chain(settings.vendors.keys()).cloned().collect();
        for id in ids {
            if let Some(key) = self.variable(&key_variable(&id, "KEY")) {
                settings.vendors.entry(id.clone()).or_default().api_key = Some(key.clone());
            }
            if let Some(secret) = self.variable(&key_variable(&id, "SECRET")) {
                settings.vendors.entry(id).or_default().api_secret = Some(secret.clone());
            }
        }
        Ok((settings, site))
    }

    fn parse_settings(&self, text: &str) -> Result<(Settings, Site)> {
        // TOML's own report shows the line, which may hold a key.
        let line =
            |error: &toml::de::Error| error.span().map_or(1, |span| 1 + text[..span.start].matches('\n').count());
        let mut document: toml::Table =
            toml::from_str(text).map_err(|error| anyhow!("line {}: {}", line(&error), error.message()))?;
        for (variable, path) in services::VARIABLES {
            let (Some(secret), Some((key, tables))) = (self.variable(variable), path.split_last()) else { continue };
            let table = tables.iter().try_fold(&mut document, |table, name| table.get_mut(*name)?.as_table_mut());
            table.map(|table| table.insert(key.to_string(), secret.expose_secret().into()));
        }
        let mut take = |names: &[&str]| names.iter().filter_map(|name| document.remove_entry(*name)).collect();
        let mut site: HashMap<String, Site> = from_table(take(&["site"]))?;
        let services: Services = from_table(take(&Services::TABLES))?;
        services.auth.check().map_err(anyhow::Error::msg)?;
        Ok((from_table(document)?, Site { services, ..site.remove("site").unwrap_or_default() }))
    }

    /// Opens the database and its key, creating either on first use.
    pub(crate) async fn store(&self) -> Result<(Database, SqlStore)> {
        let _turn =
            self.take_turn().with_context(|| format!("the data folder {} cannot be used", self.dir.display()))?;
        let database = match &self.database_url {
            Some(url) => Database::open(url.expose_secret()).await?,
            None => {
                let path = self.dir.join("arena.db");
                let encoded = utf8_percent_encode(
                    path.to_str().context("the data folder's name is not Unicode")?,
                    NON_ALPHANUMERIC,
                );
                Database::open(&format!("sqlite:{encoded}")).await.with_context(|| path.display().to_string())?
            }
        };
        let path = self.dir.join("secret.key");
        let (source, key) = match self.variable(KEY_VARIABLE) {
            Some(key) => (KEY_VARIABLE.to_owned(), key.clone()),
            None => (
                path.display().to_string(),
                key_file(&path, &database).await.with_context(|| path.display().to_string())?,
            ),
        };
        let unlock = async { anyhow::Ok(database.unlock(key.expose_secret().parse()?).await?) };
        let store = unlock.await.context(source)?;
        Ok((database, store))
    }

    /// Keeps processes that start together from each creating a key or a schema.
    fn take_turn(&self) -> io::Result<File> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.dir)?;
        let file = File::create(self.dir.join("start.lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn variable(&self, name: &str) -> Option<&SecretString> {
        self.variables.get(name).filter(|value| !value.expose_secret().is_empty())
    }
}

/// The variable that holds a vendor's `KEY` or `SECRET`.
pub(crate) fn key_variable(vendor: &str, part: &str) -> String {
    format!("ARENA_{}_API_{part}", vendor.to_uppercase().replace('-', "_"))
}

fn from_table<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    serde_path_to_error::deserialize(table)
        .map_err(|error| anyhow!(mistake::describe(error.path(), error.inner().message())))
}

async fn key_file(path: &Path, database: &Database) -> Result<SecretString> {
    if let Some(key) = optional(fs::read_to_string(path))? {
        return Ok(key.into());
    }
    if database.has_key().await? {
        bail!(
            "the encryption key is missing, and the database cannot be read without it; restore this file or set {KEY_VARIABLE}"
        );
    }
    let (key, folder) = (Key::generate(), path.parent().unwrap_or(path));
    // A temporary file is readable only by its owner, and appears under its name whole or not at all.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", key.expose_secret())?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(key)
}

fn optional<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
