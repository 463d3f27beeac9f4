//! Expected answers in the layouts that are published. A right answer passes, and a wrong one does not.

use serde_json::{Value, json};

use super::lines;
use crate::mock::Mock;
use crate::{Place, assert_mentions, bridge, findings};

/// How many rows pass when the server replies as `reply` says.
fn passes(name: &str, contents: &str, reply: fn(&str) -> String) -> u64 {
    let mock = Mock::new(move |request, wire| {
        wire.open()?;
        wire.delta(json!({"content": reply(request.prompt())}))?;
        wire.finish(Some((1, 1)))
    });
    let place = Place::new();
    place.write(name, contents);
    let report = place.run(&mock.url, &format!("--quality {name}"));
    let doubts = ["unread_columns", "assumed_numbering", "unmatchable_answers"];
    assert!(
        !findings(&report).iter().any(|code| doubts.contains(code)),
        "{contents}: {}",
        report["findings"]
    );
    bridge(&report)[6]
}

/// The letter under which the prompt lists `kiln`.
fn pick_kiln(prompt: &str) -> String {
    prompt.lines().find_map(|line| line.strip_suffix(". kiln")).unwrap_or("none").into()
}

#[test]
fn options_are_shown_and_graded_in_every_layout() {
    const OPTIONS: [&str; 3] = ["kiln", "loom", "vat"];
    let layouts: [fn(usize) -> Value; 16] = [
        |right| json!({"choices": OPTIONS, "answer": right}),
        |right| json!({"options": OPTIONS, "answer": right + 1}),
        |right| json!({"endings": OPTIONS, "label": right.to_string()}),
        |right| json!({"choices": ["(A) kiln", "(B) loom", "(C) vat"], "answer": &"ABC"[right..=right]}),
        |right| json!({"choices": {"text": OPTIONS, "label": ["7", "8", "9"]}, "answerKey": (right + 7).to_string()}),
        |right| json!({"options": {"A": "kiln", "B": "loom", "C": "vat"}, "answer": OPTIONS[right]}),
        |right| json!({"option1": "kiln", "option2": "loom", "option3": "vat", "answer": (right + 1).to_string()}),
        |right| json!({"options": "A) kiln B) loom C) vat", "Answer": &"ABC"[right..=right]}),
        |right| json!({"answer0": "kiln", "answer1": "loom", "answer2": "vat", "label": right}),
        |right| json!({"1": "kiln", "2": "loom", "3": "vat", "correct_option": right + 1}),
        |right| json!({"mc_answer1": "kiln", "mc_answer2": "loom", "mc_answer3": "vat", "correct_answer_num": right + 1}),
        |right| json!({"opa": "kiln", "opb": "loom", "opc": "vat", "cop": right}),
        |right| json!({"choice_A": "kiln", "choice_B": "loom", "choice_C": "vat", "answer": &"abc"[right..=right]}),
        |right| json!({"Correct Answer": OPTIONS[right], "Incorrect Answer 1": "loom", "Incorrect Answer 2": OPTIONS[2 - right]}),
        |right| json!({"mc1_targets": {"choices": OPTIONS, "labels": ([0, 1, 2].map(|at| u8::from(at == right)))}}),
        |right| json!({"target_scores": {"kiln": u8::from(right == 0), "vat": u8::from(right == 2)}}),
    ];
    for layout in layouts {
        let rows = (0..).zip([0, 2, 0]).map(|(number, right)| {
            let mut row = layout(right);
            row["question"] = format!("Which bakes pot {number}?").into();
            row
        });
        let file = lines(rows);
        assert_eq!(passes("q.jsonl", &file, pick_kiln), 2, "{file}");
    }
    let table =
        "id,question,A,B,C,D,answer,explanation\n0,One?,vat,kiln,,loom,B,Hot.\n1,Two?,kiln,vat,oar,loom,D,\n";
    assert_eq!(passes("q.csv", table, pick_kiln), 1);
    assert_eq!(
        passes("q.csv", "One?,vat,kiln,text,loom,B\n\"Two, too?\",kiln,vat,oar,loom,D\n", pick_kiln),
        1
    );
    let table = "question,option1,option2,answer\nOne?,vat,kiln,２\nTwo?,kiln,vat,1.00E+00\n";
    assert_eq!(passes("q.csv", table, pick_kiln), 2);
}

#[test]
fn a_number_is_an_options_text_only_where_it_cannot_be_its_place() {
    let rows = |answers: [Value; 2]| {
        lines(answers.map(|it| json!({"question": it.to_string(), "choices": ["2", "9", "0"], "answer": it})))
    };
    assert_eq!(passes("q.jsonl", &rows([json!(2), json!(9)]), |_| "B".into()), 1);
    assert_eq!(
        passes("q.jsonl", &rows([json!(2), json!(0)]), |it| if it.starts_with('2') { "C" } else { "A" }
            .into()),
        2
    );
}

#[test]
fn the_form_of_an_expected_answer_chooses_its_grader() {
    type Reply = fn(&str) -> String;
    let cases: [(&str, [Value; 2], Reply); 10] = [
        ("answer", [json!(27.0), json!("3")], |_| "That makes 27.".into()),
        ("answer", [json!("$(1, 2)$"), json!("x^2")], |_| r"\boxed{x^{2}}".into()),
        (
            "answer",
            [json!("40*30=<<40*30=1200>>1,200 nails\n#### 1,200"), json!("1200/2=600\n#### 600")],
            |_| "40 by 30 makes 1200.".into(),
        ),
        ("solution", [json!(r"Halve 4 thirds: $\boxed{\frac{2}{3}}$."), json!(r"$\boxed{3}$")], |_| {
            r"\boxed{\dfrac{2}{3}}".into()
        }),
        ("answer", [json!(true), json!(false)], |_| "Yes, it is.".into()),
        (
            "answers",
            [json!({"text": ["in May", "May"], "answer_start": [0, 3]}), json!({"text": ["June"]})],
            |_| "It was May.".into(),
        ),
        ("answer", [json!({"value": "Elbe", "aliases": ["Labe"]}), json!({"value": "Oder"})], |_| {
            "The Labe.".into()
        }),
        ("answer", [json!("6*7=42\nAnswer: 42"), json!("6*8=48\nAnswer: 48")], |_| "That is 42.".into()),
        ("target", [json!("(B)"), json!("(A)")], |_| "The answer is B.".into()),
        (
            "answer",
            [json!("Each of the six shelves holds two jars.\nThe answer is: 12"), json!("13")],
            |_| "So 12 jars.".into(),
        ),
    ];
    for (column, answers, reply) in cases {
        let file = lines(answers.map(|answer| json!({"question": "Well? (A) x (B) y", column: answer})));
        assert_eq!(passes("q.jsonl", &file, reply), 1, "{file}");
    }
    assert_eq!(passes("q.csv", "question,answers\nWhere?,\"['Oslo', 'Norway']\"\n", |_| "Norway".into()), 1);
}

#[test]
fn an_expected_number_is_read_however_it_is_spelled() {
    let table =
        "question;answer;tolerance\na;1200,5;0,1\nb;1,200.5;0\nc;1.2005E+03;0\nd;１２００．５;0\ne;5;0\n";
    assert_eq!(passes("q.csv", table, |_| "It is 1200.5".into()), 4);
}

#[test]
fn a_file_that_no_right_answer_could_pass_is_refused_before_any_load() {
    let (place, mock) = (Place::new(), Mock::healthy());
    let prose = format!("prompt,expected\nWhy?,{}\n", "because of this ".repeat(6));
    for (table, flags, phrase) in [
        (&*prose, "", "word for word"),
        ("prompt,expected\nWhy?,The tide goes out twice in each day.\n", "", "word for word"),
        ("prompt,first,second,answer\nOne?,x,y,A\nTwo?,x,y,B\n", "", "no options"),
        ("prompt,answer\nOne?,A\n", "--grader choice", "no options"),
        ("text,label\nA dull film.,0\nA fine film.,1\n", "", "class"),
        ("prompt,expected\nWho?,Ada King Lovelace\n", "--output-tokens 2", "--output-tokens"),
        ("prompt,answer\nHalf of it?,#DIV/0!\n", "", "#DIV/0!"),
        ("prompt,A,B,C,answer\nOne?,x,y,z,E\n", "", "none of its 3 options"),
    ] {
        place.write("q.csv", table);
        let error = place.error(&Place::run_flags(&mock.url, &format!("--quality q.csv {flags}")), 2);
        assert_mentions(&error, &["q.csv, row 2", phrase]);
    }
    assert!(mock.seen().is_empty());
    place.write("q.csv", prose);
    assert_eq!(
        findings(&place.json("run --dry-run --quality q.csv --grader exact")),
        ["unmatchable_answers"]
    );
}

#[test]
fn a_worked_answer_is_given_room() {
    let place = Place::new();
    place.write("q.csv", "question,answer\nHow many?,2+2=4 #### 4\n");
    assert_eq!(place.json("run --dry-run --quality q.csv")["tokens"]["output"], 1024);
}

#[test]
fn one_number_or_verdict_among_plain_answers_changes_no_prompt_and_no_grader() {
    let rows =
        [("Oslo", json!("Oslo")), ("Bern", json!("Bern")), ("2.5", json!(2.5)), ("True", json!("True"))];
    let file = lines(rows.map(|(prompt, expected)| json!({"prompt": prompt, "expected": expected})));
    assert_eq!(passes("q.jsonl", &file, |prompt| prompt.into()), 4);
    assert_eq!(passes("q.jsonl", &file, |prompt| format!("The answer is {prompt}")), 0);
}

#[test]
fn operands_are_no_options() {
    let place = Place::new();
    place.write("q.csv", "question,a,b,c,answer\nSum?,4,5,6,15\n");
    let (_, seen) = super::sent(&place, "--quality q.csv");
    assert_eq!(seen[0].prompt(), "Sum?");
}

#[test]
fn nested_questions_are_each_sent_with_their_passage() {
    let asked = |word: &str| json!({"question": "Who?", "answers": [{"text": word, "answer_start": 0}], "is_impossible": false});
    let paragraph =
        |name: &str| json!({"context": format!("{name} rows."), "qas": [asked(name), asked("Nobody")]});
    let first_passage_word = |prompt: &str| prompt.rsplit('\n').next().unwrap().replace(" rows.", "");
    let articles = json!({"version": "2", "data": [{"title": "Boats", "paragraphs": [paragraph("Ana"), paragraph("Bo")]}]});
    assert_eq!(passes("q.json", &articles.to_string(), first_passage_word), 2);
    assert_eq!(passes("q.jsonl", &lines([paragraph("Ana")]), first_passage_word), 1);
}
