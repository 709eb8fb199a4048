//! Text in Graphviz's language.

/// Graphviz refuses a quoted string of 16 KiB, but joins shorter ones.
const MAX_DOT_STRING_BYTES: usize = 8192;

/// A quoted string that Graphviz draws as this text.
pub fn dot_label(text: &str) -> String {
    let mut label = String::from('"');
    let mut piece_start = 0;
    for character in text.replace("\r\n", "\n").chars() {
        if label.len() - piece_start >= MAX_DOT_STRING_BYTES {
            label.push_str(r#"" + ""#);
            piece_start = label.len();
        }
        match character {
            '"' | '\\' => label.extend(['\\', character]),
            '&' => label.push_str("&amp;"),
            '\n' | '\r' => label.push_str(r"\n"),
            '\t' => label.push('\t'),
            // These have no glyph, and most would make the SVG invalid, so they are spelled out as in Rust.
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                label.push('\\');
                label.extend(character.escape_unicode());
            }
            _ => label.push(character),
        }
    }
    label + "\""
}
