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

const DATABASE: &str = "arena.db";
const MODEL_PRICES: &str = "model-prices.json";
pub(crate) const KEY_VARIABLE: &str = "ARENA_SECRET_KEY";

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

    /// The demo has a database and a key of its own.
    pub(crate) fn of_demo(&self) -> Self {
        Self { dir: self.dir.join("demo"), ..Self::default() }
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
        write_privately(&self.dir.join(MODEL_PRICES), &serde_json::to_string(prices)?)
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
        document.entry("site").or_insert(toml::Table::new().into());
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
        // Processes that start together must not each create a key or a schema.
        let turn = self.lock_file("start.lock")?;
        turn.lock()?;
        let database = Database::open(self.database_url()?.expose_secret()).await;
        let database = match self.database_url {
            Some(_) => database?,
            None => database.with_context(|| self.dir.join(DATABASE).display().to_string())?,
        };
        let unlock = async {
            let key = match self.key()? {
                Some(key) => key,
                None if database.has_key().await? => bail!(
                    "the encryption key is missing, and the database cannot be read without it; restore this file or set {KEY_VARIABLE}"
                ),
                None => {
                    let key = Key::generate();
                    write_privately(&self.key_path(), key.expose_secret()).map(|()| key)?
                }
            };
            Ok(database.unlock(key.expose_secret().parse()?).await?)
        };
        let source = if self.has_key_variable() { KEY_VARIABLE.into() } else { self.key_path().display().to_string() };
        let store = unlock.await.context(source)?;
        Ok((database, store))
    }

    pub(crate) fn database_url(&self) -> Result<SecretString> {
        let path = self.dir.join(DATABASE);
        let own = || Some(format!("sqlite:{}", utf8_percent_encode(path.to_str()?, NON_ALPHANUMERIC)).into());
        self.database_url.clone().or_else(own).context("the data folder's name is not Unicode")
    }

    pub(crate) fn key_path(&self) -> PathBuf {
        self.dir.join("secret.key")
    }

    pub(crate) fn has_key_variable(&self) -> bool {
        self.variable(KEY_VARIABLE).is_some()
    }

    pub(crate) fn key(&self) -> Result<Option<SecretString>> {
        match self.variable(KEY_VARIABLE) {
            Some(key) => Ok(Some(key.clone())),
            None => Ok(optional(fs::read_to_string(self.key_path()))?.map(Into::into)),
        }
    }

    /// Until the file is dropped, nothing can be [alone](Self::alone) with the folder.
    pub(crate) fn in_use(&self) -> Result<File> {
        let file = self.lock_file("use.lock")?;
        file.try_lock_shared().ok().context("the key is being changed, or a backup restored; try again afterwards")?;
        Ok(file)
    }

    pub(crate) fn alone(&self) -> Result<File> {
        let file = self.lock_file("use.lock")?;
        file.try_lock().ok().context("Arena is running on this data folder; stop it first")?;
        Ok(file)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let file = builder.recursive(true).create(&self.dir).and_then(|()| File::create(self.dir.join(name)));
        file.with_context(|| format!("the data folder {} cannot be used", self.dir.display()))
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

/// The file is readable only by its owner, and appears under its name whole or not at all.
pub(crate) fn write_privately(path: &Path, line: &str) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}

fn optional<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
