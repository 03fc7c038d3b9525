use calamine::{Data, Reader, Xlsx};
use rust_xlsxwriter::{ExcelDateTime, Workbook};

use super::*;
use crate::export::{Export, Form, Format};

/// `c0` is found and valid, `c1` found and invalid, and the rest are not found.
async fn run_file(bytes: &[u8]) -> (Arena, RunId) {
    let scene = Scene::new().scripted("a", 1, |at, _| (if at < 2 { found(at) } else { miss() }, 1));
    let arena = scene.verifier("check", 2, |at| says(["valid", "invalid"][at])).funded(100_000).await;
    let mut checked = sheet::import(bytes, Task::FindEmail, &sheet::Hints::default()).unwrap().checked;
    checked.skip_problems();
    let options = Options { max_cost: Some(Micros::MAX), ..verified(waterfall()) };
    let id = arena.buy(arena.quote(ME, &checked.into_list().unwrap(), &options).await).await.run.id;
    (arena, id)
}

async fn bytes(arena: &Arena, id: RunId, form: Form, format: Format) -> Vec<u8> {
    arena.export(ME, id, Export { form, format, ..Export::default() }, Vec::new()).await.unwrap()
}

async fn csv(arena: &Arena, id: RunId, form: Form) -> String {
    String::from_utf8(bytes(arena, id, form, Format::Csv).await).unwrap()
}

const FILE: &str = "Leads\n\nName,Website,Note\nImke Tarrowby,c0.example,=1+1\nImke Tarrowby,c1.example,+44 20\n\
    Imke,c3.example,\n,,\"no input, two\nlines\"\nIMKE TARROWBY,www.c0.example,\nImke Tarrowby,c2.example,-5\n";

#[tokio::test(start_paused = true)]
async fn the_users_file_comes_back_row_for_row() {
    let (arena, id) = run_file(FILE.as_bytes()).await;
    insta::assert_snapshot!(csv(&arena, id, Form::Rows).await);
}

#[tokio::test(start_paused = true)]
async fn every_attempt_is_listed_with_its_check() {
    let (arena, id) = run_file(FILE.as_bytes()).await;
    insta::assert_snapshot!(csv(&arena, id, Form::Attempts).await);
}

#[tokio::test(start_paused = true)]
async fn json_has_an_object_for_each_row_of_the_table() {
    let (arena, id) = run_file(FILE.as_bytes()).await;
    let rows: Vec<Output> = serde_json::from_slice(&bytes(&arena, id, Form::Rows, Format::Json).await).unwrap();
    assert_eq!((rows.len(), &rows[0]["Note"], &rows[0]["arena_cost_usd"]), (6, &json!("=1+1"), &json!(0.03)));
}

#[tokio::test(start_paused = true)]
async fn a_file_from_a_european_excel_opens_there_again() {
    let (arena, id) = run_file(b"Name;Webseite\nJ\xf6rg S\xfc\xdfmilch;c0.example\n").await;
    let text = csv(&arena, id, Form::Rows).await;
    assert!(
        text.starts_with("\u{feff}Name;Webseite;arena_email;") && text.contains("\nJörg Süßmilch;c0.example;imke@"),
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn rows_without_a_header_get_one_and_an_export_can_be_run_again() {
    let (arena, id) = run_file(b"Imke Tarrowby\tc0.example").await;
    let once = csv(&arena, id, Form::Rows).await;
    assert!(once.starts_with("full_name,domain,arena_email,"), "{once}");
    let (arena, id) = run_file(once.as_bytes()).await;
    assert!(csv(&arena, id, Form::Rows).await.contains(",arena_note,arena_email_2,"));
}

#[tokio::test(start_paused = true)]
async fn a_workbook_keeps_its_numbers_and_dates_and_gains_no_formula() {
    let (mut book, day) = (Workbook::new(), ExcelDateTime::from_ymd(2026, 3, 9).unwrap());
    let sheet = book.add_worksheet().write_row(0, 0, ["Name", "Website", "Note", "Phone", "Deals", "Since"]).unwrap();
    sheet.write_row(1, 0, ["Imke Tarrowby", "c0.example", "=1+1", "+442079460958"]).unwrap().write(1, 4, 2.5).unwrap();
    sheet.write_with_format(1, 5, day, &rust_xlsxwriter::Format::new().set_num_format("d/m/yy")).unwrap();
    let (arena, id) = run_file(&book.save_to_buffer().unwrap()).await;

    let mut exported = Xlsx::new(std::io::Cursor::new(bytes(&arena, id, Form::Rows, Format::Xlsx).await)).unwrap();
    assert!(exported.worksheet_formula("Sheet1").unwrap().is_empty());
    let cells = exported.worksheet_range("Sheet1").unwrap().rows().nth(1).unwrap().to_vec();
    assert_eq!(cells[2..5], [Data::from("=1+1"), "+442079460958".into(), 2.5.into()]);
    assert!(matches!(&cells[5], Data::DateTime(time) if time.to_ymd_hms_milli() == (2026, 3, 9, 0, 0, 0, 0)));
    assert_eq!(cells[6], "imke@c0.example");
}

#[tokio::test(start_paused = true)]
async fn a_repeat_far_below_its_first_row_has_the_same_answer() {
    let rows: String = (0..2_100).chain([0]).map(|at| format!("Imke Tarrowby,c{at}.example\n")).collect();
    let (arena, id) = run_file(rows.as_bytes()).await;
    let text = csv(&arena, id, Form::Rows).await;
    assert!(text.lines().skip(1).zip(rows.lines()).all(|(out, given)| out.starts_with(given)));
    assert_eq!(
        text.lines().nth(2_101).unwrap(),
        "Imke Tarrowby,c0.example,imke@c0.example,,,,,valid,found,a,0.00,same as row 1"
    );
}

#[tokio::test(start_paused = true)]
async fn a_search_is_one_row_or_a_row_for_each_match() {
    let matches = json!({"rows": [{"name": "@Alderwick"}, {"domain": "elmstraw.example"}]});
    let arena =
        Scene::new().serving(Task::SimilarCompanies, "a", 1, move |_, _| (answer(matches.clone()), 1)).funded(1).await;
    let list = List::parse(Task::SimilarCompanies, [[("domain", "c0.example")]]).unwrap();
    let id = arena.buy(arena.quote(ME, &list, &battle()).await).await.run.id;
    assert!(
        csv(&arena, id, Form::Rows).await.ends_with("\nc0.example,'@Alderwick; elmstraw.example,2,found,a,0.01,\n")
    );
    assert!(
        csv(&arena, id, Form::Attempts)
            .await
            .ends_with(",hit,'@Alderwick,,,,0.01,0.01,1,,,,\n1,c0.example,run,a,a,hit,,elmstraw.example,,,,,1,,,,\n")
    );
}
