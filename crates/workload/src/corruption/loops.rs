//! Finds an answer that says the same thing again and again.

/// A repeat is noticed when this many characters have been seen before.
const ANCHOR: usize = 8;
/// How many anchors' places are remembered. A unit much longer than this is found late.
const PLACES: usize = 1 << 12;

/// A stretch of text in which each character equals the one `period` places before it.
#[derive(Clone, Copy)]
struct Stretch {
    end: usize,
    period: usize,
    /// In characters, with the first copy of its unit.
    length: usize,
}

/// Whether some stretch of the text is one unit, repeated more often than healthy text repeats any.
pub fn has_loop(text: &[char]) -> bool {
    let text = without_list_numbers(text);
    let (mut places, mut stretch) = ([0; PLACES], Stretch { end: 0, period: 1, length: 1 });
    for at in 1..text.len() {
        let anchor = at.checked_sub(ANCHOR).map(|before| &text[before + 1..=at]);
        let earlier = anchor.map_or(0, |anchor| std::mem::replace(&mut places[hash(anchor) % PLACES], at));
        if text[at] == text[at - stretch.period] {
            stretch = Stretch { end: at + 1, length: stretch.length + 1, ..stretch };
            // A long unit may be a short one many times over.
            if earlier == 0 || at - earlier >= stretch.period || stretch.length > stretch.period + 2 * ANCHOR
            {
                continue;
            }
        } else if stretch.is_loop(&text) {
            return true;
        }
        stretch = match anchor {
            Some(anchor) if earlier > 0 && *anchor == text[earlier + 1 - ANCHOR..=earlier] => {
                Stretch { end: at + 1, period: at - earlier, length: at - earlier + ANCHOR }
            }
            _ if stretch.end > at => stretch,
            _ => Stretch { end: at + 1, period: 1, length: 1 },
        };
    }
    stretch.is_loop(&text)
}

impl Stretch {
    fn is_loop(self, text: &[char]) -> bool {
        let copies = self.length / self.period;
        if copies < 4 {
            return false;
        }
        let unit = &text[self.end - self.period..self.end];
        let length = weight(unit) * self.length / self.period;
        let is_last = text.len() - self.end <= 4;
        let is_drawing = unit.iter().all(|&c| c.is_whitespace() || "-=_*#|+:~/─═━".contains(c));
        match (unit.iter().any(|c| c.is_alphabetic()), is_last) {
            (true, true) => length >= 100 || copies >= 8 && length >= 24,
            (true, false) => length >= 1000 || copies >= 12 && length >= 120,
            (false, true) if is_drawing && self.length < text.len() => length >= 200,
            // A number may have many equal digits, and an array many zeros.
            (false, true) if unit.iter().any(char::is_ascii_digit) => copies >= 32,
            (false, true) => copies >= 16,
            (false, false) => length >= 1000,
        }
    }
}

/// Its length in Latin letters. A Chinese character says about as much as three.
fn weight(text: &[char]) -> usize {
    text.iter().map(|&c| if c >= '\u{2e80}' { 3 } else { 1 }).sum()
}

/// A list whose items differ only in their numbers is a loop too.
fn without_list_numbers(text: &[char]) -> Vec<char> {
    let lines = text.split_inclusive(|&c| c == '\n').map(|line| {
        let digits = line.iter().take_while(|c| c.is_ascii_digit()).count();
        match line[digits..] {
            ['.' | ')', ' ', next, ..] | ['、', next, ..] if !next.is_whitespace() => &line[digits..],
            _ => line,
        }
    });
    lines.flatten().copied().collect()
}

fn hash(anchor: &[char]) -> usize {
    let mixed = anchor.iter().fold(0u32, |hash, &c| (hash ^ u32::from(c)).wrapping_mul(0x9e37_79b1));
    (mixed >> 16) as usize
}
