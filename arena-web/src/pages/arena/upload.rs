//! The preview of a file or a long paste: its columns, and its problem rows.

use arena_core::sheet::{self, Column, Hints, Role, SheetError};
use arena_core::{Field, List, Problem};

use super::draft::Draft;

const PROBLEMS_SHOWN: usize = 8;

#[derive(Default)]
pub struct Upload {
    pub entry_count: usize,
    pub repeats: usize,
    pub problem_count: usize,
    /// The first few.
    pub problems: Vec<Problem>,
    pub pickers: Vec<Picker>,
    /// The worksheets to choose from, if the user has to.
    pub sheets: Vec<String>,
    /// No heading was recognised, so the user has to say whether there are any.
    pub asks_for_header: bool,
}

/// The choice of a column for one field.
pub struct Picker {
    pub role: Role,
    /// What Arena found by itself.
    pub found: Option<String>,
    /// Each column's letter and label, and whether the user chose it.
    pub choices: Vec<(String, String, bool)>,
}

/// Also gives the list, or why there is none.
pub fn read(draft: &Draft, bytes: &[u8]) -> (Upload, Result<List, String>) {
    let hints = Hints { shape: (!draft.is_web()).then(|| draft.shape.required.to_vec()), ..draft.hints.clone() };
    let (mut checked, columns) = match sheet::import(bytes, draft.task, &hints) {
        Ok(imported) => (imported.checked, imported.columns),
        Err(error) => return (refused(draft, bytes, &error), Err(error.to_string())),
    };
    let upload = Upload {
        entry_count: checked.entries().len(),
        repeats: checked.repeats(),
        problem_count: checked.problems().len(),
        problems: checked.problems().iter().take(PROBLEMS_SHOWN).cloned().collect(),
        asks_for_header: hints.has_header || columns.iter().all(|column| column.heading.is_none()),
        pickers: pickers(draft, &columns),
        sheets: hints.sheet.into_iter().collect(),
    };
    if upload.problem_count > 0 && !draft.skips_problems {
        return (upload, Err("mend the rows with problems in your file, or skip them".into()));
    }
    checked.skip_problems();
    (upload, checked.into_list().map_err(|error| error.to_string()))
}

fn refused(draft: &Draft, bytes: &[u8], error: &SheetError) -> Upload {
    let sheets = draft.hints.sheet.iter().cloned().collect();
    match error {
        SheetError::SeveralColumns { all, .. } => Upload { pickers: pickers(draft, all), sheets, ..Upload::default() },
        SheetError::NoColumns { all, .. } => {
            Upload { pickers: pickers(draft, all), sheets, asks_for_header: true, ..Upload::default() }
        }
        SheetError::SeveralSheets(names) | SheetError::NoSuchSheet(names) => {
            Upload { sheets: names.clone(), ..Upload::default() }
        }
        // One column has been chosen and another is still to be, so the pickers have to stay.
        SheetError::NoSuchColumn(_) => {
            let mut unaided = draft.clone();
            unaided.hints.columns.clear();
            let mut upload = read(&unaided, bytes).0;
            upload.pickers.iter_mut().for_each(|picker| picker.choose(draft));
            Upload { pickers: upload.pickers, sheets, asks_for_header: upload.asks_for_header, ..Upload::default() }
        }
        _ => Upload::default(),
    }
}

fn pickers(draft: &Draft, columns: &[Column]) -> Vec<Picker> {
    let halves =
        [Role::FirstName, Role::LastName].into_iter().filter(|_| draft.shape.required.contains(&Field::FullName));
    let label = |column: &Column| {
        column.heading.as_ref().map_or(column.letter.clone(), |it| format!("{} · {it}", column.letter))
    };
    let picker = |role| {
        let mut holders = columns.iter().filter(|column| column.role == Some(role));
        let found = holders.next().filter(|_| holders.next().is_none()).map(label);
        let choices = columns.iter().map(|column| (column.letter.clone(), label(column), false)).collect();
        let mut picker = Picker { role, found, choices };
        picker.choose(draft);
        picker
    };
    halves.chain(draft.shape.fields().map(Role::Field)).map(picker).collect()
}

impl Picker {
    fn choose(&mut self, draft: &Draft) {
        if let Some((_, chosen)) = draft.hints.columns.iter().find(|(role, _)| *role == self.role) {
            self.choices.iter_mut().for_each(|(letter, _, is_chosen)| *is_chosen = letter == chosen);
            self.found = None;
        }
    }
}
