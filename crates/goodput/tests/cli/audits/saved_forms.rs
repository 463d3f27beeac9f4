//! The worked example, saved as people save it, gives the clean file's result.

use std::io::Write;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rust_xlsxwriter::{Format, Workbook};
use serde_json::{Value, json};

use super::{EXAMPLE, PROMISE, with_example};
use crate::{Place, findings};

const CHINESE: &str = "任务ID,提交时间,首字时间,完成时间,状态,输入词元数,输出词元数,质量";
/// 2026-12-25T23:55:00Z, so that the log crosses midnight.
const EPOCH_MS: i64 = 1_798_242_900_000;

fn rows() -> impl Iterator<Item = Vec<&'static str>> {
    EXAMPLE.lines().skip(1).map(|line| line.split(',').collect())
}

fn millis(seconds: &str) -> i64 {
    seconds.replace('.', "").parse().unwrap()
}

/// `time` gets a time in milliseconds, and its row's submit.
fn with_times(header: &str, time: impl Fn(i64, i64) -> String) -> String {
    let lines = rows().map(|cells| {
        let times: Vec<_> = cells[1..4].iter().map(|cell| time(millis(cell), millis(cells[1]))).collect();
        format!("{},{},{}\n", cells[0], times.join(","), cells[4..].join(","))
    });
    lines.fold(format!("{header},status,input_tokens,output_tokens,quality\n"), |all, line| all + &line)
}

fn with_dates(format: &str) -> String {
    with_times("task_id,submitted,first_token,completed", |ms, _| {
        jiff::Timestamp::from_millisecond(EPOCH_MS + ms).unwrap().strftime(format).to_string()
    })
}

fn with_header(header: &str) -> String {
    format!("{header}\n{}", EXAMPLE.split_once('\n').unwrap().1)
}

fn in_chinese() -> String {
    with_header(CHINESE).replace("completed", "成功").replace("pass", "通过").replace("fail", "失败")
}

fn objects() -> Vec<Value> {
    let number = |cell: &str| cell.parse::<Value>().unwrap();
    let object = |it: Vec<&str>| {
        json!({"id": it[0], "submitted_s": number(it[1]), "first_token_s": number(it[2]), "completed_s": number(it[3]), "success": true,
               "usage": {"prompt_tokens": number(it[5]), "completion_tokens": number(it[6])}, "quality": it[7] == "pass"})
    };
    rows().map(object).collect()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The table is on the second sheet, below a title and away from the corner.
fn workbook(has_dates: bool) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Notes").unwrap();
    let sheet = book.add_worksheet();
    let header = if has_dates { CHINESE } else { EXAMPLE.lines().next().unwrap() };
    sheet.write(1, 1, "Load test, 8 users").unwrap().write_row(3, 1, header.split(',')).unwrap();
    let date = Format::new().set_num_format("yyyy-mm-dd hh:mm:ss.000");
    for (row, cells) in (4..).zip(rows()) {
        for (column, cell) in (1..).zip(cells) {
            match cell.parse::<f64>() {
                Ok(seconds) if has_dates && column <= 4 => {
                    sheet.write_with_format(row, column, 46_381.999 + seconds / 86_400.0, &date)
                }
                Ok(number) => sheet.write(row, column, number),
                Err(_) => sheet.write(row, column, cell),
            }
            .unwrap();
        }
    }
    book.save_to_buffer().unwrap()
}

/// `time` is the type of the three times.
fn parquet(time: &str, per_milli: i64) -> Vec<u8> {
    let times = ["submitted_s", "first_token_s", "completed_s"]
        .map(|name| format!("required {};", time.replace('_', name)))
        .concat();
    let schema = format!(
        "message log {{ required binary task_id (UTF8); {times} required binary status (UTF8); \
         required int64 input_tokens; required double output_tokens; required binary quality (UTF8); }}"
    );
    let properties = WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY).build();
    let schema = Arc::new(parse_message_type(&schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    for index in 0..8 {
        let (mut column, cells) = (group.next_column().unwrap().unwrap(), rows().map(|row| row[index]));
        match index {
            0 | 4 | 7 => column.typed::<ByteArrayType>().write_batch(
                &cells.map(ByteArray::from).collect::<Vec<_>>(),
                None,
                None,
            ),
            5 => column.typed::<Int64Type>().write_batch(&cells.map(millis).collect::<Vec<_>>(), None, None),
            1..4 if per_milli > 0 => {
                let stamps: Vec<_> = cells.map(|cell| (EPOCH_MS + millis(cell)) * per_milli).collect();
                column.typed::<Int64Type>().write_batch(&stamps, None, None)
            }
            _ => column.typed::<DoubleType>().write_batch(
                &cells.map(|cell| cell.parse().unwrap()).collect::<Vec<_>>(),
                None,
                None,
            ),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn the_worked_example_gives_its_known_figures() {
    let report = with_example().json(&format!("report log.csv {PROMISE} --replicas 8 --derate 0.7"));
    let measured = |value: f64| json!({"value": value, "evidence": "measured"});
    assert_eq!(report["run"]["state"], "imported");
    assert_eq!(crate::bridge(&report), [1000, 1000, 0, 0, 0, 0, 930]);
    assert_eq!(
        ["latency", "quality", "incomplete", "any"].map(|key| &report["misses"][key]),
        [50, 30, 0, 70]
    );
    assert_eq!(["generated", "good"].map(|key| &report["tokens"][key]), [200_000, 186_000]);
    assert_eq!(
        [
            "attainment",
            "good_output_share",
            "goodput_tokens_per_s",
            "output_tokens_per_s",
            "good_tasks_per_s"
        ]
        .map(|key| report["figures"][key].clone()),
        [0.93, 0.93, 372.0, 400.0, 1.86].map(measured)
    );
    assert_eq!(report["scenario"]["goodput_tokens_per_s"], json!({"value": 2083.2, "evidence": "assumed"}));
    assert_eq!(findings(&report), ["percentiles_pass"]);
}

#[track_caller]
fn assert_all_clean(forms: Vec<(&str, Vec<u8>, &str)>) {
    let place = Place::new();
    let result = |report: &Value| {
        ["tasks", "misses", "tokens", "figures", "latency_ms", "lengths"].map(|key| report[key].clone())
    };
    let clean = result(&place.report(EXAMPLE, PROMISE));
    for (name, contents, flags) in forms {
        println!("{name}");
        assert_eq!(result(&place.report(contents, &format!("{PROMISE} {flags}"))), clean, "{name}");
    }
}

#[test]
fn every_encoding_and_layout_of_text() {
    let lines = |change: fn(&str) -> String| EXAMPLE.lines().map(change).collect::<String>();
    let reversed: Vec<_> = EXAMPLE
        .lines()
        .take(1)
        .chain(EXAMPLE.lines().skip(1).collect::<Vec<_>>().into_iter().rev())
        .collect();
    let markdown =
        lines(|line| format!("| {} |\n", line.replace(',', " | "))).replacen('\n', "\n|---|:--|\n", 1);
    assert_all_clean(vec![
        ("a byte-order mark", format!("\u{feff}{EXAMPLE}").into(), ""),
        ("CRLF", EXAMPLE.replace('\n', "\r\n").into(), ""),
        ("CR, with none at the end", EXAMPLE.trim_end().replace('\n', "\r").into(), ""),
        (
            "Excel's Unicode text",
            utf16(&format!("\u{feff}{}", in_chinese().replace(',', "\t")), u16::to_le_bytes),
            "",
        ),
        ("UTF-16 big-endian with no mark", utf16(EXAMPLE, u16::to_be_bytes), ""),
        ("GBK", encoding_rs::GBK.encode(&in_chinese()).0.into(), ""),
        (
            "GBK in the last row alone",
            encoding_rs::GBK
                .encode(&format!("{}通过", EXAMPLE.trim_end().strip_suffix("pass").unwrap()))
                .0
                .into(),
            "",
        ),
        (
            "semicolons and decimal commas",
            format!("sep=;\n{}", EXAMPLE.replace(',', ";").replace('.', ",")).into(),
            "",
        ),
        ("semicolons and decimal points", EXAMPLE.replace(',', ";").into(), ""),
        (
            "quoted decimal commas",
            lines(|line| format!("\"{}\"\n", line.replace(',', "\",\"").replace('.', ","))).into(),
            "",
        ),
        (
            "a title, empty rows and a total",
            format!("Status of task 7, by Q3\n\n,,,\n{}Total,,,,,,200000,\n", EXAMPLE.replace('\n', "\n\n"))
                .into(),
            "",
        ),
        ("spaces and trailing commas", lines(|line| format!(" {} ,\n", line.replace(',', " , "))).into(), ""),
        ("upper case", EXAMPLE.to_uppercase().into(), ""),
        ("rows out of order", reversed.join("\n").into(), ""),
        ("Markdown", markdown.into(), ""),
        ("gzip", gzip(EXAMPLE.as_bytes()), ""),
    ]);
}

#[test]
fn every_name_and_unit() {
    let bare = "id,start,first token,end";
    let epoch = |zeros: &'static str| move |ms, _| format!("{}{zeros}", EPOCH_MS + ms);
    let durations =
        |ms: i64, sent: i64| if ms == sent { (EPOCH_MS + ms).to_string() } else { (ms - sent).to_string() };
    assert_all_clean(vec![
        ("Chinese", in_chinese().into(), ""),
        ("Chinese with units", with_times("任务编号,提交时间（毫秒）,首词元时间(ms),完成时间毫秒", |ms, _| ms.to_string()).into(), ""),
        ("synonyms", with_header("Request ID,Start Time (s),firstTokenAt [sec],End-Time (seconds),Outcome,Prompt Tokens,completionTokens,Verdict").into(), ""),
        ("HTTP codes and booleans", EXAMPLE.replace("completed,", "200,").replace("pass", "TRUE").replace("fail", "FALSE").into(), ""),
        ("bare milliseconds", with_times(bare, |ms, _| ms.to_string()).into(), ""),
        ("epoch seconds from floats", with_times(bare, |ms, _| format!("{:.7}", (EPOCH_MS + ms) as f64 / 1e3)).into(), ""),
        ("epoch milliseconds", with_times(bare, epoch("")).into(), ""),
        ("epoch microseconds", with_times(bare, epoch("000")).into(), ""),
        ("epoch nanoseconds under a header that says seconds", with_times("id,submitted_s,first_token_s,completed_s", epoch("000000")).into(), ""),
        ("units in the cells", with_times(bare, |ms, _| format!("{ms} ms")).into(), ""),
        ("thousands", with_times("id,start_ms,first_token_ms,end_ms", |ms, _| format!("\"{},{:03}.0\"", 1 + ms / 1000, ms % 1000)).into(), ""),
        ("durations", with_times("id,timestamp,ttft_ms,latency_ms", durations).into(), ""),
        ("ISO date-times", with_dates("%Y-%m-%dT%H:%M:%S%.3fZ").into(), ""),
        ("Chinese date-times", with_dates("%Y年%m月%d日 %H:%M:%S%.3f").into(), ""),
        ("American date-times", with_dates("%m/%d/%Y %-I:%M:%S%.3f %p").into(), ""),
        ("mapped", with_header("a,b,c,d,e,f,g,h").replace("completed", "E0").into(), "--map task_id=a,submitted_s=b,first_token_s=c,d=completed_s,status=e,input_tokens=f,output_tokens=g,quality=h,status.E0=completed"),
    ]);
}

#[test]
fn every_format() {
    let lines: String = objects().iter().map(|object| format!("{object}\r\n\r\n")).collect();
    assert_all_clean(vec![
        ("JSON Lines", lines.clone().into(), ""),
        ("JSON Lines in UTF-16, gzipped", gzip(&utf16(&format!("\u{feff}{lines}"), u16::to_le_bytes)), ""),
        ("a JSON array", serde_json::to_vec_pretty(&objects()).unwrap(), ""),
        ("an array in an object", json!({"name": "x", "requests": objects()}).to_string().into(), ""),
        ("xlsx", workbook(false), ""),
        ("xlsx with dates and Chinese", workbook(true), ""),
        ("xlsx, gzipped", gzip(&workbook(false)), ""),
        ("Parquet", parquet("double _", 0), ""),
        ("Parquet in microseconds", parquet("int64 _ (TIMESTAMP(MICROS,true))", 1000), ""),
        (
            "Parquet in nanoseconds, gzipped",
            gzip(&parquet("int64 _ (TIMESTAMP(NANOS,false))", 1_000_000)),
            "",
        ),
    ]);
}

#[test]
fn each_guess_is_disclosed() {
    let report = Place::new()
        .report(encoding_rs::GBK.encode(&format!("{}合计,,,,,,200000,\n", in_chinese())).0, PROMISE);
    assert_eq!(findings(&report), ["inferred_units", "guessed_encoding", "skipped_rows", "percentiles_pass"]);
}

#[test]
fn a_parquet_file_with_any_byte_damaged_is_read_or_refused() {
    let schema =
        parse_message_type("message log { required int64 ttft_ms; required int64 latency_ms; }").unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for millis in [200, 900] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(&[millis], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let (whole, place) = (file.into_inner().unwrap(), Place::new());
    let refusals = (0..whole.len()).filter_map(|at| {
        place.write("log", [&whole[..at], &[1], &whole[at + 1..]].concat());
        import::Reader::default().log(&place.path("log")).err()
    });
    assert!(refusals.filter(|error| error.to_string().contains("it is damaged")).count() > 0);
}
