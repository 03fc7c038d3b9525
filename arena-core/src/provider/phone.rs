//! The built-in phone check: Google's numbering-plan data, with no key and no network.
//!
//! It says whether a number can exist, not whether the line is live.

use rlibphonenumber::{PhoneNumber, PhoneNumberType};
use serde_json::Value;

use super::{Call, Outcome, Provider, Reply, async_trait};
use crate::entry::Field;
use crate::output::Output;

pub(crate) struct NumberingPlan;

#[async_trait]
impl Provider for NumberingPlan {
    async fn call(&self, call: Call<'_>) -> Reply {
        let number = call.entry.get(Field::Phone).and_then(|phone| phone.parse().ok());
        number.map_or(Outcome::Miss, |number| Outcome::Answered(describe(&number))).into()
    }
}

fn describe(number: &PhoneNumber) -> Output {
    let fields: [(_, Value); 4] = [
        ("valid", number.is_valid().into()),
        ("phone", number.to_string().into()),
        (
            "country_code",
            number.get_region_code().map(|region| region.to_string()).filter(|code| code.len() == 2).into(),
        ),
        ("line_type", line_type(number.get_type()).into()),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn line_type(kind: PhoneNumberType) -> Option<&'static str> {
    Some(match kind {
        PhoneNumberType::FixedLine => "fixed_line",
        PhoneNumberType::Mobile => "mobile",
        PhoneNumberType::FixedLineOrMobile => "fixed_line_or_mobile",
        PhoneNumberType::TollFree => "toll_free",
        PhoneNumberType::PremiumRate => "premium_rate",
        PhoneNumberType::SharedCost => "shared_cost",
        PhoneNumberType::VoIP => "voip",
        PhoneNumberType::PersonalNumber => "personal_number",
        PhoneNumberType::Pager => "pager",
        PhoneNumberType::UAN => "uan",
        PhoneNumberType::VoiceMail => "voicemail",
        PhoneNumberType::Unknown => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(number: &str) -> Value {
        describe(&number.parse().unwrap()).into()
    }

    #[test]
    fn a_number_is_judged_by_its_numbering_plan() {
        let london = json!({"valid": true, "phone": "+442079460958", "country_code": "GB", "line_type": "fixed_line"});
        assert_eq!(verdict("+442079460958"), london);
        assert_eq!(verdict("+11235550143")["valid"], false);
        assert_eq!(verdict("+4420794609")["valid"], false);
    }

    #[test]
    fn a_worldwide_number_has_no_country() {
        let freephone = json!({"valid": true, "phone": "+80012345678", "country_code": null, "line_type": "toll_free"});
        assert_eq!(verdict("+80012345678"), freephone);
    }
}
