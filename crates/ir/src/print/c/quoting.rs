//! Users' text inside C, where it stays text.

/// The lines of a block comment, each after `indent`.
pub(super) fn comment(text: &str, indent: &str) -> String {
    let mut quoted = String::new();
    for line in text.lines() {
        let mut previous = ' ';
        quoted.extend([" *", indent]);
        for character in line.trim_end().chars() {
            if matches!((previous, character), ('*', '/') | ('/', '*') | ('?', '?')) {
                quoted.push(' ');
            }
            match character {
                ' '..='~' | '\t' => quoted.push(character),
                _ => quoted.extend(character.escape_debug()),
            }
            previous = character;
        }
        quoted.truncate(quoted.trim_end().len());
        quoted.push('\n');
    }
    quoted
}

/// A string literal.
pub(super) fn string(bytes: &[u8]) -> String {
    let mut quoted = String::from('"');
    for &byte in bytes {
        match byte {
            b'?' if quoted.ends_with('?') => quoted.push_str("\\?"),
            b'"' | b'\\' | b'\n' | b'\t' => quoted.extend(byte.escape_ascii().map(char::from)),
            b' '..=b'~' => quoted.push(byte.into()),
            _ => quoted.push_str(&format!("\\{byte:03o}")),
        }
    }
    quoted + "\""
}
