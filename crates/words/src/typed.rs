//! Values as people type them with a Chinese keyboard, or paste them from a document.

/// Words that follow a number or a slash, each before any shorter one that begins it.
const UNITS: [(&str, &str); 34] = [
    ("毫秒", "ms"),
    ("微秒", "us"),
    ("纳秒", "ns"),
    ("秒钟", "s"),
    ("秒", "s"),
    ("分钟", "min"),
    ("分", "min"),
    ("个小时", "h"),
    ("小时", "h"),
    ("时", "h"),
    ("天", "d"),
    ("日", "d"),
    ("月", "month"),
    ("年", "year"),
    ("倍", "x"),
    ("千瓦时", "kWh"),
    ("度电", "kWh"),
    ("度", "kWh"),
    ("瓦时", "Wh"),
    ("千焦", "kJ"),
    ("焦耳", "J"),
    ("千瓦", "kW"),
    ("瓦", "W"),
    ("个请求/", "requests/"),
    ("请求/", "requests/"),
    ("次/", "requests/"),
    ("个词元", ""),
    ("词元", ""),
    ("个请求", ""),
    ("个", ""),
    ("次", ""),
    ("条", ""),
    ("路", ""),
    ("轮", ""),
];

/// The ASCII form of a full-width letter, digit or sign. Any other character stays as it is.
pub fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '\u{3000}' | '\u{a0}' => ' ',
        '。' => '.',
        '、' => ',',
        '−' => '-',
        '×' => 'x',
        _ => c,
    }
}

/// A value in the spelling that the parsers know: `ttft＝１秒，e2e=12秒` is `ttft=1s,e2e=12s`.
pub fn plain(text: &str) -> String {
    let text = text.chars().map(narrow).collect::<String>().replace("/每", "/").replace('每', "/");
    let (mut plain, mut rest) = (String::new(), &*text);
    while let Some(c) = rest.chars().next() {
        let before = plain.trim_end();
        let follows_number = before.ends_with(|c: char| c.is_ascii_digit());
        let unit = UNITS.into_iter().find(|(word, _)| rest.starts_with(word));
        if let Some((word, unit)) = unit
            && (follows_number || before.ends_with('/'))
        {
            plain = format!("{before}{unit}");
            rest = &rest[word.len()..];
            continue;
        }
        match c {
            '万' if follows_number => plain = in_ten_thousands(before),
            '~' | '…' | '到' | '至' if plain.ends_with("..") => {}
            '~' | '…' | '到' | '至' if !plain.is_empty() => plain.push_str(".."),
            _ => plain.push(c),
        }
        rest = &rest[c.len_utf8()..];
    }
    // The period may come first, as in 每小时18元.
    let amount = plain.trim_start_matches('/').trim_start_matches(|c: char| c.is_ascii_lowercase());
    match plain.strip_suffix(amount) {
        Some(period) if period.starts_with('/') && period.len() > 1 => format!("{amount}{period}"),
        _ => plain,
    }
}

/// The text, with the number at its end multiplied by 10,000.
fn in_ten_thousands(text: &str) -> String {
    let tail = text.rsplit("..").next().unwrap_or(text);
    let number = &tail[tail.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len()..];
    match format!("{number}e4").parse::<f64>() {
        Ok(value) => format!("{}{value}", &text[..text.len() - number.len()]),
        Err(_) => format!("{text}万"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn signs_digits_and_units_become_plain_and_names_stay() {
        for (typed, plain) in [
            ("ttft＝１。５秒，e2e=800 毫秒", "ttft=1.5s,e2e=800ms"),
            ("1分30秒", "1min30s"),
            ("18元/小时", "18元/h"),
            ("1.8万元每月", "18000元/month"),
            ("每小时18元", "18元/h"),
            ("10秒～70秒", "10s..70s"),
            ("1万……2万", "10000..20000"),
            ("40次/秒", "40requests/s"),
            ("９９％", "99%"),
            ("到达时间", "到达时间"),
        ] {
            assert_eq!(super::plain(typed), plain);
        }
    }
}
