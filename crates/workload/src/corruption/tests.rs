use serde_json::json;

use super::*;
use crate::Prompts;

const ENGLISH: &str =
    "The harbour froze early that year, so the ferries stayed in port and the islanders walked.";
const CHINESE: &str = "那一年港口很早就结了冰，渡船全部停航，岛上的居民只好步行过海，去对岸的集市采买年货。";
const CODE: &str =
    "fn main() {\n    let rows = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]];\n}\n";

fn loops(text: &str) -> bool {
    loops::has_loop(&Vec::from_iter(text.chars()))
}

fn rule(text: &str) -> Option<&'static str> {
    gibberish::broken_rule(&Vec::from_iter(text.chars()))
}

#[test]
fn healthy_text_breaks_no_rule() {
    let table = format!("| Name | Port |\n|{0}|{0}|\n| web | 80 |\n{0}", "-".repeat(60));
    let filler = String::from_iter((0..500).map(|number| format!(" word{number}")));
    let padded = String::from_iter(
        (0..200).map(|at| [" red ", " green ", " blue ", " grey "][mix(0, at) as usize % 4]),
    );
    let chorus = "Row, row, row your boat, gently down the stream.\n".repeat(3);
    for text in [
        "",
        "4",
        ENGLISH,
        CHINESE,
        CODE,
        &table,
        &filler,
        &padded,
        &chorus,
        r#"[{"id": 1, "ok": true}, {"id": 2, "ok": true}, {"id": 3, "ok": true}, {"id": 4, "ok": true}]"#,
        "Hello is привет, مرحبا, สวัสดี, 你好, 안녕하세요, γειά, שלום or こんにちは.",
        "设 α 为 AB 与 CD 的夹角，则 sin α 等于 β 的余弦，ΔABC 的面积为 π。",
        "那一年港口很早就結了冰，渡船全部停航，島上的居民只好步行過海，去對岸的集市採買年貨。",
        r#"d::regex ulRegex("^-\\s*(.*)$", std::regex::multiline); s = std::regex_replace(s, ulRegex, "<li>$1</li>"); r("\\[(.+?)\\]");"#,
        "Вводим параметр μ так, что точка C равна K плюс μ на N, где ρ и r известны.",
        "The digest is 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08.",
        "It is 0.3333333333333333",
        "[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]",
        "LLM은 GPU에서 실행되며 韓國 기업의 AI 서비스에 쓰입니다.",
        "It was cut in the middle of a character \u{fffd}\u{fffd}",
        "#WomenInScience #LadyScientist #WomenInTech #GirlsInSTEM #FemaleScientists #Scientist #Science #LearnToCode #Physics #Chemistry",
    ] {
        assert_eq!((loops(text), rule(text)), (false, None), "{text}");
    }
}

#[test]
fn a_loop_is_found_in_any_language_wherever_it_begins() {
    let numbered = String::from_iter((1..20).map(|number| format!("{number}. Check the logs\n")));
    for (unit, copies) in [
        ("!", 20),
        (" the", 10),
        ("\n", 300),
        ("我不知道。", 8),
        (r#"{"id": 1}, "#, 10),
        ("    x = x + 1\n", 10),
        (ENGLISH, 4),
        (CHINESE, 4),
        (&numbered, 1),
    ] {
        for before in ["", ENGLISH, CHINESE, CODE] {
            assert!(loops(&format!("{before}\n{}", unit.repeat(copies))), "{unit} after {before}");
        }
    }
    // A model that recovers must have gone on for longer.
    assert!(!loops(&format!("{}{ENGLISH}", "very ".repeat(10))));
    assert!(loops(&format!("{}{ENGLISH}", "very ".repeat(30))));
    assert!(loops(&format!("{}{CODE}", ENGLISH.repeat(12))));
}

#[test]
fn each_kind_of_gibberish_is_found_inside_a_long_answer() {
    let healthy = [ENGLISH, CODE, CHINESE].concat();
    for (name, text) in [
        ("invalid_characters", "wh\u{fffd}t \u{fffd}\u{fffd} is \u{1} this".into()),
        ("mixed_scripts", "Schдer شer 東京 ção สวัส мир".into()),
        ("rare_characters", "龘靐齉爩麤纞虋讟钃鸜麷鞻韽韾顟顠饙饙騳騱饐鱻麣纞灪籱厵癵驫".repeat(2)),
        ("mojibake", String::from_iter(CHINESE.bytes().filter(|&byte| byte > 0xa0).map(char::from))),
        (
            "random_letters",
            "xkq zvbwj qpfz mxtk wjq vzd fkxp hqzn bvcx tjwq pzkf gqxm dwvj kzq nxb fvq ".repeat(2),
        ),
        (
            "random_symbols",
            String::from_iter((0..130).map(|at| b"#@$%^&*~}{"[mix(0, at) as usize % 10] as char)),
        ),
        (
            "stutter",
            " and  and and and.  and, and,  and I and I- and- and and\n- I and--  and  and to and-- and-. "
                .repeat(2),
        ),
        (
            "token_soup",
            " railwayExpand curious marbleThread pencils Oslo dynamicsWhile lantern fiscal ".repeat(3),
        ),
    ] {
        assert_eq!(rule(&format!("{healthy}{text}{healthy}")), Some(name), "{text}");
    }
    assert_eq!(rule(" R.  and and I and, and  to and  a and and and for and"), Some("stutter"));
}

fn sent(is_random: bool, prompts: &[&str]) -> SentPrompts {
    let mut sent = SentPrompts::default();
    for (number, &prompt) in (0..).zip(prompts) {
        sent.add(Owner { number, task: format!("t{number}").into(), is_random }, [prompt]);
    }
    sent
}

#[test]
fn real_text_is_a_leak_only_if_one_other_prompt_has_it_and_its_own_does_not() {
    for secret in [ENGLISH, CHINESE, "My order is ZX-48213-KQ."] {
        let answer = format!("Sure! {}", secret.to_uppercase().replace(' ', "\n"));
        let source = |prompts: &[&str]| sent(false, prompts).source_of(&answer, 0, || prompts[0].into());
        assert_eq!(source(&["Hi", "Bye", secret]).as_deref(), Some("t2"), "{secret}");
        assert_eq!(source(&[secret, "Bye"]), None);
        assert_eq!(source(&["Hi", secret, secret]), None);
        // Its own prompt is read whole, even where the tables have forgotten it.
        assert_eq!(sent(false, &["", secret]).source_of(&answer, 0, || secret.into()), None);
    }
    let common = "The harbour froze early that year, so the ferries were late.";
    assert_eq!(sent(false, &["Hi", ENGLISH]).source_of(common, 0, || "Hi".into()), None);
}

#[test]
fn an_ordinary_term_or_the_keys_of_a_tool_s_result_prove_no_leak() {
    let result = |title: &str| {
        let keys = "title year genre director rating runtime country language budget studio writer editor music cast plot awards";
        Value::from_iter(keys.split(' ').map(|key| (key, if key == "title" { title } else { "" })))
            .to_string()
    };
    let sent =
        sent(false, &["Was ISO-8859-1 common in the mid-1990s? See order a4f9-77c2.", &result("Heat")]);
    let is_leak = |answer: &str| sent.source_of(answer, 9, String::new).is_some();
    assert!(
        !is_leak("In the mid-1990s, ISO-8859-1 was.")
            && !is_leak(&result("Alien"))
            && is_leak("It is a4f9-77c2.")
    );
}

#[test]
fn six_words_of_a_synthetic_prompt_prove_a_leak() {
    let prompts = [0, 1].map(|index| Prompts::new("run", 0, None).make(0, index, 20_000).0);
    let sent = sent(true, &[&prompts[0], &prompts[1]]);
    let words: Vec<_> = prompts[1].split(' ').collect();
    let source =
        |range: std::ops::Range<usize>| sent.source_of(&words[range].join(" "), 0, || prompts[0].clone());
    assert_eq!([source(0..6).as_deref(), source(19_994..20_000).as_deref()], [Some("t1"); 2]);
    // Five are too few, and the middle of a long prompt is not kept.
    assert_eq!([source(0..5), source(10_000..10_050)], [None, None]);
}

#[test]
fn a_call_is_broken_if_it_cannot_be_run_and_the_limit_did_not_cut_it() {
    let parameters = json!({"type": "object", "required": ["city"]});
    let tools =
        Tools::new(&json!([{"type": "function", "function": {"name": "weather", "parameters": parameters}}]));
    let tools = tools.unwrap();
    let judge = |answer, call: Option<(&str, &str)>, reason, tools| {
        let call = call.map(|(name, arguments)| ToolCall {
            name: name.into(),
            arguments: arguments.into(),
            ..ToolCall::default()
        });
        broken_call(&Output { text: "", answer, calls: call.as_slice(), finish_reason: Some(reason) }, tools)
    };
    for (answer, call, reason, with_tools, without) in [
        ("", Some(("weather", r#"{"city": "Oslo"}"#)), "tool_calls", None, None),
        ("", Some(("weather", r#"{"city": "Os"#)), "tool_calls", Some("invalid_json"), Some("invalid_json")),
        ("", Some(("weather", r#"{"city": "Os"#)), "length", None, None),
        ("", Some(("weather", "{}")), "stop", Some("breaks_schema"), None),
        ("", Some(("wether", "{}")), "tool_calls", Some("unknown_tool"), None),
        ("Let me see.", None, "tool_calls", Some("missing_call"), Some("missing_call")),
        (r#"<tool_call>{"name": "weather""#, None, "stop", Some("unparsed_call"), None),
        (r#"<tool_call>{"name": "weather""#, None, "length", None, None),
    ] {
        let found = [Some(&tools), None].map(|tools| judge(answer, call, reason, tools));
        assert_eq!(found, [with_tools, without], "{answer} {call:?} {reason}");
    }
}
