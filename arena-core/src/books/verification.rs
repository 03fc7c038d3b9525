//! Shares one verification among all the hits that found a contact.

use super::{Books, Folio};
use crate::attempt::{Cell, Subject};
use crate::id::QuoteId;
use crate::plan::Slots;
use crate::trail::Want;

impl Books<'_> {
    /// Has a hit's contact verified on demand, and says what to ask for. It may have been verified already.
    pub fn verify(&mut self, quote: QuoteId, hit: Cell, contact: Subject) -> Vec<Want> {
        if let Some(at) = self.folio.job(quote) {
            self.folio.join(hit, contact, self.folio.run.jobs[at].open);
        }
        self.folio.wants(quote, [contact])
    }
}

impl Folio {
    pub(super) fn join(&mut self, hit: Cell, contact: Subject, verifiers: Slots) {
        self.change(contact, |trail, plan| trail.enlist(hit, verifiers, plan));
        self.tell(hit.subject, contact);
    }

    pub(super) fn tell_finders(&mut self, contact: Subject) {
        for finder in self.trails[&contact].finders().to_vec() {
            self.tell(finder.subject, contact);
        }
    }

    fn tell(&mut self, entry: Subject, contact: Subject) {
        let check = self.trails[&contact].check_for(contact, entry, &self.run.plan);
        self.change(entry, |trail, _| trail.note(check));
    }
}
