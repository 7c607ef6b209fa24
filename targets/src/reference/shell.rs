//! How a shell or a program reads a command. Nothing is run.

use bstr::{BString, ByteSlice};
use stdfuzz_case::protocol::Request;
use stdfuzz_case::{Observation, Value};

use super::answer::Outcome;

type Fields = Result<Vec<BString>, String>;

/// The `shell-words` crate's view. It always has comments, so without them `#` is disguised.
pub fn read(request: &Request, answer: &mut Observation) -> Outcome {
    let mut text = request.input.to_str_lossy().into_owned();
    let disguise =
        ('\u{e000}'..='\u{e0ff}').find(|it| !text.contains(*it)).unwrap_or('#').to_string();
    if !request.call.options.contains_key("comments") {
        text = text.replace('#', &disguise);
    }
    let words = shell_words::split(&text)?;
    answer.value = Value::list(words.iter().map(|it| Value::text(it.replace(&disguise, "#"))));
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    /// A backslash escapes within single quotes too.
    Fish,
    /// No quotes hide `!` or a line's end.
    Csh,
}

/// The signs that the shell acts on, and then the words.
pub fn script(dialect: Dialect, bytes: &[u8]) -> Fields {
    let text = bytes.to_str_lossy();
    let (mut signs, mut posix, mut quote) = (Vec::new(), String::new(), None);
    let mut rest = text.chars().peekable();
    while let Some(it) = rest.next() {
        let starts_a_word = posix.is_empty() || posix.ends_with([' ', '\t', '\n']);
        let is_live = match (quote, it) {
            (Some('\''), '\\') if dialect == Dialect::Fish => {
                let escaped = rest.next_if(|it| "'\\".contains(*it));
                posix += if escaped == Some('\'') { r"'\''" } else { r"\" };
                continue;
            }
            (None | Some('"'), '\\') => {
                posix.extend([it].into_iter().chain(rest.next()));
                continue;
            }
            (None, '\'' | '"') => quote.replace(it).is_some(),
            _ if quote == Some(it) => quote.take().is_none(),
            (Some(_), '\n') if dialect == Dialect::Csh => !posix.ends_with('\\'),
            (_, '!') if dialect == Dialect::Csh => {
                !posix.ends_with('\\') && rest.peek().is_some_and(|it| !" \t\n=('\"".contains(*it))
            }
            (Some('\''), _) => false,
            (Some(_), _) => "$`".contains(it),
            (None, '#' | '~') => starts_a_word,
            (None, _) => "$`;&|<>()*?[{!\n".contains(it),
        };
        signs.extend(is_live.then(|| format!("the sign {it}").into()));
        posix.push(it);
    }
    let words = shell_words::split(&posix).map_err(|error| error.to_string())?;
    Ok([signs, counted(words)].concat())
}

/// With their number, so that a word which is lost shows too.
fn counted(words: Vec<String>) -> Vec<BString> {
    let count = format!("{} words", words.len());
    words.into_iter().map(|it| format!("word {it}")).chain([count]).map(Into::into).collect()
}

/// A command line as Microsoft's "Parsing C command-line arguments" has it read.
pub fn windows(bytes: &[u8]) -> Vec<BString> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let text = bytes.to_str_lossy();
    let mut rest = text.chars().peekable();
    while let Some(it) = rest.next() {
        if !is_quoted && " \t".contains(it) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match it {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&'\\')).count();
                let ends_in_a_quote = rest.peek() == Some(&'"');
                *word += &"\\".repeat(if ends_in_a_quote { count / 2 } else { count });
                word.extend(rest.next_if(|_| ends_in_a_quote && count % 2 == 1));
            }
            '"' if is_quoted && rest.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            _ => word.push(it),
        }
    }
    words.extend(word);
    counted(words)
}

/// A program's options, and a field for each other argument. NULs part them.
pub fn arguments(bytes: &[u8]) -> Vec<BString> {
    let all = || bytes.split_str("\0").skip(1);
    let options = all().filter(|it| it.starts_with(b"-")).map(Into::into);
    options.chain(all().map(|_| "an argument".into())).collect()
}

/// The keys of `pyvenv.cfg`, which PEP 405 has on lines of the form `key = value`.
pub fn settings(bytes: &[u8]) -> Vec<BString> {
    let lines = bytes.split(|it| b"\r\n".contains(it));
    lines
        .filter_map(|it| Some([b"key ", it.split_once_str("=")?.0.trim_ascii()].concat().into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::Dialect::{Fish, Posix};
    use super::*;

    #[test]
    fn only_a_sign_that_no_quote_hides_is_a_field() {
        let signs = script(Posix, br#"'$a;' "$b;" \;c;"#).unwrap();
        assert_eq!(signs[..3], ["the sign $", "the sign ;", "word $a;"]);
        assert_eq!(script(Fish, br"'a\'b'").unwrap(), ["word a'b", "1 words"]);
        assert!(script(Posix, b"'a").is_err());
    }

    #[test]
    fn backslashes_count_on_windows_only_before_a_quote() {
        let words = [r"word a\\b", r#"word c\"d"#, r"word e\ f", "word ", "4 words"];
        assert_eq!(windows(br#"a\\b c\\\"d e\\" f" """#), words);
    }
}
