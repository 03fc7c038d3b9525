//! Phone numbers. Whether one is valid is the task's question, so any number that parses passes.

use rlibphonenumber::{ParseError, PhoneNumber, Region};

use super::{About, Field, country};

const NOT_A_NUMBER: &str = "not a phone number";

pub(super) fn e164(text: &str, country: Option<&str>) -> Result<String, &'static str> {
    let text = out_of_spreadsheet(text)?;
    let number = match (text.matches(['+', '＋']).count(), country, text.strip_prefix("00")) {
        (1, ..) => PhoneNumber::parse(text, None),
        (2.., ..) => return Err("give one number, not several"),
        // Forms that ask for the calling code apart save it as +44 or 44.
        (_, Some(country), None) if country.trim_start_matches(['\'', '+']).parse::<u16>().is_ok() => {
            format!("+{} {text}", country.trim_start_matches(['\'', '+', '0'])).parse()
        }
        // Not every country dials abroad with 00, so its own rules come first.
        (_, Some(country), international) => {
            let national = PhoneNumber::parse(text, Some(region(country)?));
            match international {
                Some(digits) if !national.as_ref().is_ok_and(PhoneNumber::is_valid) => format!("+{digits}").parse(),
                _ => national,
            }
        }
        (_, None, Some(digits)) => format!("+{digits}").parse(),
        _ if text.contains(char::is_numeric) => {
            return Err("begin with + and the country calling code, or give a country_code");
        }
        _ => return Err(NOT_A_NUMBER),
    };
    let e164 = number.map_err(cause)?.to_string();
    // Parsing strips one trunk prefix, so a number that had two would change again when reread.
    match e164.parse::<PhoneNumber>() {
        Ok(reread) if reread.to_string() == e164 => Ok(e164),
        _ => Err("the digits after the country calling code are not a phone number"),
    }
}

/// Undoes what spreadsheets do to a number, where that can be undone.
fn out_of_spreadsheet(text: &str) -> Result<&str, &'static str> {
    // Exports guard a leading plus as '+1… or ="+1…".
    let text = text.trim_start_matches(['\'', '’', '=', '"']).trim_end_matches('"');
    if text.contains(['e', 'E']) && text.replace(',', ".").parse::<f64>().is_ok() {
        return Err("a spreadsheet turned this into scientific notation and lost digits; format the column as text");
    }
    Ok(text.strip_suffix(".0").filter(|digits| digits.parse::<u64>().is_ok()).unwrap_or(text))
}

fn cause(error: ParseError) -> &'static str {
    match error {
        ParseError::InvalidCountryCode => "no country has this calling code",
        ParseError::TooShortAfterIdd | ParseError::TooShortNsn => "too short for a phone number",
        ParseError::TooLongNsn => "too long for one phone number",
        ParseError::NotANumber(_) => NOT_A_NUMBER,
    }
}

fn region(text: &str) -> Result<Region, &'static str> {
    Region::from_code(country::code(text)?).map_err(|_| "this country has no numbering plan")
}

/// A vendor's number in E.164 form if that is certain, and otherwise as it was written.
pub(crate) fn tidied(text: &str, country: Option<&str>) -> Option<String> {
    let is_certain = |e164: &String| text.starts_with('+') || e164.parse().is_ok_and(|it: PhoneNumber| it.is_valid());
    let as_written = || Field::Phone.could_be(text, About::Person).then(|| text.to_owned());
    Field::Phone.parse_in(text, About::Person, country).ok().filter(is_certain).or_else(as_written)
}
