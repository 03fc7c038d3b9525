//! Backups, a change of key, and a check-up.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;

use super::{BadInput, Exit, say};
use crate::home::{KEY_VARIABLE, write_privately};
use crate::sql::{Backup, Database, Key};
use crate::{App, Home};

pub async fn back_up(home: &Home, path: &Path, has_key: bool) -> Result<()> {
    ensure!(!path.exists(), BadInput(format!("{} exists already", path.display())));
    let _in_use = home.in_use()?;
    let (database, _) = home.store().await?;
    let key = home.key()?.filter(|_| has_key).map(|key| key.expose_secret().trim().to_owned());
    let path = std::path::absolute(path)?;
    let file =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path)).with_context(|| path.display().to_string())?;
    let count = database.back_up(key, file.as_file()).await?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    let secrecy = if has_key {
        "It has the encryption key, so guard it as you would the data"
    } else {
        "It cannot be read without the key"
    };
    say!("Wrote {count} records to {}. {secrecy}.", path.display());
    Ok(())
}

pub async fn restore(home: &Home, path: &Path) -> Result<()> {
    let open = || Backup::open(File::open(path)?);
    let backup = open().map_err(|error| BadInput(format!("{}: {error}", path.display())))?;
    let (_alone, own_key) = (home.alone()?, home.key()?);
    match (&backup.header.key, &own_key) {
        (Some(key), None) => write_privately(&home.key_path(), key)?,
        (Some(key), Some(own)) => ensure!(
            Key::parts(key).all(|part| Key::parts(own.expose_secret()).any(|it| it == part)),
            "this installation has another key than the backup; restore into a new data folder, without {KEY_VARIABLE}"
        ),
        (None, own) => {
            ensure!(own.is_some(), "this backup has no key; put secret.key in the data folder, or set {KEY_VARIABLE}")
        }
    }
    let count = Database::restore(home.database_url()?.expose_secret(), backup).await?;
    home.store().await?.0.close().await;
    say!("Restored {count} records.");
    Ok(())
}

/// It makes the new key only where it can be sure that no other process has the old one: in a data folder with its own key and database.
pub async fn rotate_key(home: &Home) -> Result<()> {
    let keys = || home.key()?.context("there is no key yet");
    let alone = if home.has_key_variable() || home.database_url.is_some() { None } else { Some(home.alone()?) };
    home.store().await?.0.close().await;
    // Two keys in the file are a rotation that was cut short.
    if Key::parts(keys()?.expose_secret()).count() == 1 {
        ensure!(
            alone.is_some(),
            BadInput(format!("first give every process {KEY_VARIABLE}=NEW,OLD; `arena new-key` prints a key"))
        );
        write_privately(
            &home.key_path(),
            &format!("{}\n{}", Key::generate().expose_secret(), keys()?.expose_secret().trim()),
        )?;
    }
    let (database, store) = home.store().await?;
    let mut seals = store.seals(true).await?;
    let renewed = seals.older;
    // A row that moved while it was being read is found by the next pass.
    for _ in 0..5 {
        seals = if seals.older > 0 { store.seals(true).await? } else { break };
    }
    ensure!(
        seals.older == 0,
        "some process still writes with the old key; give it the new one first, and run this again"
    );
    ensure!(seals.unreadable == 0, "{} records open with none of the keys, so no key was dropped", seals.unreadable);
    if alone.is_some() {
        store.scrub().await?;
        write_privately(&home.key_path(), Key::parts(keys()?.expose_secret()).next().unwrap_or_default())?;
    }
    database.close().await;
    let next = if alone.is_some() { "Back up the new secret.key" } else { "The old key can now be dropped" };
    say!("Encrypted {renewed} records with the new key. {next}.");
    Ok(())
}

/// That the app has opened shows the settings, the key and the database to be usable.
pub async fn doctor(app: &App) -> Result<Exit> {
    let (audit, seals) = (app.store.audit().await?, app.store.seals(false).await?);
    let mut out = io::stdout();
    writeln!(out, "ok       the settings, the key and the database open")?;
    let faults: Vec<_> =
        audit.counts.into_iter().chain([("records that no key opens", seals.unreadable as i64)]).collect();
    for (what, count) in &faults {
        writeln!(out, "{:8} {count} {what}", if *count == 0 { "ok" } else { "PROBLEM" })?;
    }
    writeln!(out, "note     {} records under the newest key, and {} under an older one", seals.current, seals.older)?;
    writeln!(out, "note     {} calls in flight, in {} processes", audit.calls_in_flight, audit.processes)?;
    Ok(if faults.iter().all(|(_, count)| *count == 0) { Exit::Done } else { Exit::Failed })
}
