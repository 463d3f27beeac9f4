//! Finds text that is in no language. Each rule looks at one short window at a time, so that a garbled passage of a
//! long answer is not averaged away.

use std::sync::LazyLock;

/// In characters. Windows overlap by half.
const WINDOW: usize = 128;

type Rule = fn(&[char]) -> bool;

const RULES: [(&str, Rule); 8] = [
    ("invalid_characters", has_invalid_characters),
    ("mixed_scripts", mixes_scripts),
    ("rare_characters", has_rare_han),
    ("mojibake", is_mojibake),
    ("random_letters", has_random_letters),
    ("random_symbols", has_random_symbols),
    ("stutter", stutters),
    ("token_soup", is_token_soup),
];

/// For each letter, those that commonly follow it in English and in code. Half of all pairs are here.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfghijklmnprstuvwxyz", "abeijlorsuy", "acehiklorstuy", "adegilorsuvy", "abcdefghijklmnopqrstuvwxyz",
    "aefilorstuy", "aeghilmnorstuy", "aeilmnorstuy", "abcdefghjklmnopqrstuvwxyz", "aeiou", "aeilnosu",
    "abcdefiklmopstuvy", "abeilmnopsuy", "acdefghijklmnopstuvy", "abcdefghijklmnoprstuvwxyz", "adehiloprstuy", "u",
    "abcdefgiklmnoprstuvwy", "acefhiklmnopqstuwy", "abcefhilmnoprstuwy", "abcdefghijklmnprstvwxyz", "aeiou",
    "aehilnorsu", "aceioptu", "aeilmnopstu", "aeiou",
];

/// Whether each of the Basic Multilingual Plane's characters is in everyday use in China, Taiwan or Japan: the first
/// level of GB 2312, Big5 or JIS X 0208.
static IS_COMMON: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let levels = [
        (encoding_rs::GBK, 0xb0..=0xd7, 0xa1),
        (encoding_rs::BIG5, 0xa4..=0xc5, 0x40),
        (encoding_rs::EUC_JP, 0xb0..=0xcf, 0xa1),
    ];
    let mut is_common = vec![false; 1 << 16];
    for (encoding, leads, first_trail) in levels {
        for pair in leads.flat_map(|lead| (first_trail..=0xfe).map(move |trail| [lead, trail])) {
            let text = encoding.decode_without_bom_handling(&pair).0;
            text.encode_utf16().for_each(|unit| is_common[usize::from(unit)] = true);
        }
    }
    is_common
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Latin,
    Greek,
    /// With kana, which Japanese mixes with it.
    Han,
    Hangul,
    /// Any other alphabet, by the number of its block.
    Other(u32),
}

/// The first rule that some window of the text breaks.
pub fn broken_rule(text: &[char]) -> Option<&'static str> {
    let last = text.len().saturating_sub(WINDOW);
    let mut windows =
        (0..last).step_by(WINDOW / 2).chain([last]).map(|at| &text[at..text.len().min(at + WINDOW)]);
    windows.find_map(|window| RULES.iter().find(|(_, is_broken)| is_broken(window)).map(|&(name, _)| name))
}

/// Bytes that were no UTF-8, control characters, or private-use characters. One broken character makes up to three.
fn has_invalid_characters(window: &[char]) -> bool {
    let is_invalid = |&&c: &&char| {
        matches!(c, '\u{fffd}' | '\u{e000}'..='\u{f8ff}')
            || c.is_control() && !c.is_whitespace() && c != '\u{1b}'
    };
    window.iter().filter(is_invalid).count() >= 4
}

/// Three scripts or more that keep changing within a phrase. Punctuation ends a phrase, as in a list of translations.
fn mixes_scripts(window: &[char]) -> bool {
    let (mut scripts, mut previous, mut changes) = (Vec::new(), None, 0);
    for &c in window.iter().filter(|&&c| c != ' ') {
        let script = script(c);
        if let Some(script) = script.filter(|&it| Some(it) != previous) {
            // Formulas have Greek letters in any language.
            if script != Script::Greek && !scripts.contains(&script) {
                scripts.push(script);
            }
            // Latin, Greek and Han stand together in any Chinese text on physics, and so does Hangul in Korean.
            let is_usual = |it| matches!(it, Script::Latin | Script::Greek | Script::Han | Script::Hangul);
            changes += u32::from(previous.is_some_and(|previous| !is_usual(previous) || !is_usual(script)));
        }
        previous = script;
    }
    scripts.len() >= 3 && changes >= 4
}

/// `None` for what is in no script, or in any.
fn script(c: char) -> Option<Script> {
    Some(match c {
        'a'..='z' | 'A'..='Z' | 'À'..='\u{2af}' | '\u{1e00}'..='\u{1eff}' => Script::Latin,
        '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Script::Greek,
        '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' => Script::Han,
        '\u{1100}'..='\u{11ff}' | '\u{3130}'..='\u{318f}' | '\u{ac00}'..='\u{d7af}' => Script::Hangul,
        '\u{400}'..='\u{6ff}' => Script::Other(u32::from(c) >> 8),
        '\u{700}'..='\u{1cff}' => Script::Other(u32::from(c) >> 7),
        _ => return None,
    })
}

/// Two thirds of all Chinese characters are rare, and a text has hardly any of those.
fn has_rare_han(window: &[char]) -> bool {
    let han = || window.iter().filter(|c| ('\u{3400}'..='\u{9fff}').contains(*c));
    let rare = han().filter(|&&c| !IS_COMMON[c as usize]).count();
    rare >= 10 && rare * 5 >= han().count() * 2
}

/// More accented letters and signs than any language has, as when UTF-8 is read as Latin-1.
fn is_mojibake(window: &[char]) -> bool {
    let signs: Vec<_> = window.iter().filter(|c| ('¡'..='\u{24f}').contains(*c)).collect();
    signs.len() >= 48 && distinct(signs) >= 8
}

/// Letters in an order that no word has, of many kinds, which a hash or a gene does not have.
fn has_random_letters(window: &[char]) -> bool {
    let (mut pairs, mut odd, mut kinds) = (0, 0, Vec::new());
    for pair in window.windows(2).filter(|pair| pair.iter().all(char::is_ascii_alphabetic)) {
        let [first, second] = [pair[0], pair[1]].map(|c| c.to_ascii_lowercase());
        pairs += 1;
        if !FOLLOWERS[first as usize - 'a' as usize].contains(second) {
            odd += 1;
            kinds.push([first, second]);
        }
    }
    odd * 3 >= pairs && distinct(kinds) >= 20
}

/// ASCII punctuation in no order: most kinds of it, or little else. Regular expressions have fewer kinds, and
/// drawings and tables have few different pairs.
fn has_random_symbols(window: &[char]) -> bool {
    let symbols: Vec<_> = window.iter().copied().filter(char::is_ascii_punctuation).collect();
    let pairs = || symbols.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    let has_most_kinds = || distinct(symbols.clone()) >= 22 && distinct(pairs()) * 5 >= symbols.len() * 4;
    symbols.len() >= 40 && has_most_kinds() || symbols.len() >= 80 && distinct(pairs()) >= 45
}

/// One word all the time, among stray punctuation or uneven spaces. A model with ruined weights writes so.
fn stutters(window: &[char]) -> bool {
    let is_stray = |three: &&[char]| match three {
        [' ', '.' | ',', next] | ['a'..='z', '-', next] => {
            !next.is_alphanumeric() && !"./\\>".contains(*next)
        }
        ['-', '.' | ',', _] | ['.' | ',', '-', _] => true,
        _ => false,
    };
    let gaps = |gap: &[char]| {
        let is_between_words = |it: &&[char]| !it[0].is_whitespace() && it[gap.len() + 1].is_lowercase();
        window.windows(gap.len() + 2).filter(|it| it[1..].starts_with(gap)).filter(is_between_words).count()
    };
    let is_code = || window.iter().filter(|&&c| "=;_$[]{}".contains(c)).count() >= 2;
    let uneven = gaps(&[' ', ' ']).min(gaps(&[' ']));
    if window.windows(3).filter(is_stray).count() + uneven < 2 || is_code() {
        return false;
    }
    let mut words: Vec<_> = window.split(|c| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    let repeats = words.chunk_by(|a, b| a == b).filter(|same| same[0].len() > 1 && same[0][0].is_lowercase());
    repeats.map(<[_]>::len).max().is_some_and(|most| most >= 4 && most * 5 >= words.len())
}

/// Words and pieces of words that run into each other, with neither the short words of prose nor the punctuation of
/// code. Tokens that are drawn at random look so.
fn is_token_soup(window: &[char]) -> bool {
    let count = |is_it: fn(&char) -> bool| window.iter().filter(|c| is_it(c)).count();
    let words = || window.split(|&c| c == ' ');
    let is_glued =
        |word: &&[char]| word.windows(2).any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    count(char::is_ascii_alphabetic) >= 96
        && count(|c| matches!(c, ',' | '.' | '\n' | '(' | '<' | '_' | '`' | '=' | '#' | '|' | '"' | '/')) <= 3
        && words().filter(is_glued).count() >= 2
        && words().filter(|word| word.len() > 3).count() >= 8
        && words().filter(|word| (1..=3).contains(&word.len())).count() <= 1
}

fn distinct<T: Ord>(mut items: Vec<T>) -> usize {
    items.sort_unstable();
    items.dedup();
    items.len()
}
