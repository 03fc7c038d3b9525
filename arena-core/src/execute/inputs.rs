//! What a job puts to vendors about each subject.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::attempt::Subject;
use crate::chat::Attachment;
use crate::entry::Entry;

#[derive(Default)]
pub(crate) struct Inputs {
    /// The position in the list of the first of `entries`.
    first: u32,
    entries: Vec<Entry>,
    contacts: Mutex<HashMap<Subject, Entry>>,
    pub attachments: Vec<Attachment>,
}

impl Inputs {
    pub fn new(first: u32, entries: Vec<Entry>) -> Self {
        Self { first, entries, ..Self::default() }
    }

    pub fn add_contact(&self, subject: Subject, contact: Entry) {
        self.contacts.lock().unwrap_or_else(PoisonError::into_inner).entry(subject).or_insert(contact);
    }

    pub fn get(&self, subject: Subject) -> Option<Entry> {
        match subject.index() {
            Some(index) => self.entries.get(index.checked_sub(self.first)? as usize).cloned(),
            None => self.contacts.lock().unwrap_or_else(PoisonError::into_inner).get(&subject).cloned(),
        }
    }
}
