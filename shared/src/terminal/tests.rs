use super::{
    html,
    markup::{MAX_CHANGES, MAX_LINKS},
    plain_text,
};
use crate::random_text;

#[test]
fn bars_and_colours_become_plain_lines() {
    assert_eq!(plain_text("a\r\n 10%\r 50%\r100%\r\nb\r"), "a\n100%\nb");
    assert_eq!(
        plain_text("\u{1b}[1;31merror\u{1b}(B\u{1b}[m:\t\u{1b}]0;title\u{7}<b>\0"),
        "error:\t<b>"
    );
}

#[test]
fn lines_are_kept_and_controls_are_not() {
    let pieces = ["\u{1b}", "[", "]", "m", "\r", "\n", "é", "\0", "1"];

    for raw in random_text::from_pieces(&pieces) {
        let text = plain_text(&raw);
        assert_eq!(text.matches('\n').count(), raw.matches('\n').count(), "{raw:?}");
        assert!(!text.contains(['\u{1b}', '\r', '\0']), "{raw:?}");
    }
}

#[test]
fn codes_become_classes() {
    for (codes, classes) in [
        ("01;31", "ansi-red ansi-bold"),
        ("92;104", "ansi-green ansi-on-blue"),
        ("1;2;22;3;4", "ansi-italic ansi-underline"),
        ("31;;36", "ansi-cyan"),
        ("38;5;226;1", "ansi-yellow ansi-bold"),
        ("38;5;240", "ansi-black"),
        ("48;2;200;10;220", "ansi-on-magenta"),
        ("38:2::0:90:255;4", "ansi-blue ansi-underline"),
        ("58;5;1;999;32", "ansi-green"),
    ] {
        let raw = format!("a\u{1b}[{codes}mb\u{1b}[mc");
        assert_eq!(html(&raw), format!("a<span class=\"{classes}\">b</span>c"), "{codes}");
    }
}

#[test]
fn a_progress_bar_keeps_only_its_last_colours() {
    let raw = "\u{1b}[31m10\u{1b}[33m%\r\u{1b}[32m99\u{1b}[0m%";
    assert_eq!(html(raw), "<span class=\"ansi-green\">99</span>%");
}

#[test]
fn only_web_addresses_become_links() {
    for (text, expected) in [
        ("See https://a.example/x?y=1&z=2.", Some("https://a.example/x?y=1&amp;z=2")),
        ("(at http://node1:8888/f(x)), then", Some("http://node1:8888/f(x)")),
        ("https://a.example/\"onclick=\"x", Some("https://a.example/")),
        ("https://\u{1b}[1ma.example\u{1b}[m/run", Some("https://a.example/run")),
        ("javascript:alert(1) file:///etc http:// https://.", None),
        ("\u{1b}]8;;https://hidden.example\u{7}a label\u{1b}]8;;\u{7}", None),
    ] {
        let html = html(text);
        let address = html.split_once("href=\"").and_then(|(_, rest)| rest.split('"').next());
        assert_eq!(address, expected, "{text}");
    }
}

#[test]
fn html_is_the_plain_text_within_tags_of_our_own() {
    let pieces =
        ["\u{1b}[31m", "\u{1b}[m", "\u{1b}", "\r", "\n", "é", "<b>", "\"", "&lt;", "http://a", ")"];

    for raw in random_text::from_pieces(&pieces) {
        let html = html(&raw);
        let mut parts = html.split('<');
        let mut text = parts.next().unwrap().to_owned();

        for part in parts {
            let (tag, after) = part.split_once('>').unwrap();
            let address = tag.strip_prefix("a rel=\"noreferrer\" href=\"http://");
            let is_link = address.is_some_and(|rest| rest.find('"') == Some(rest.len() - 1));

            assert!(
                is_link || ["span class=\"ansi-red\"", "/span", "/a"].contains(&tag),
                "{raw:?}"
            );
            text += after;
        }

        let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        assert_eq!(text, plain_text(&raw), "{raw:?}");
    }
}

#[test]
fn a_gaudy_log_keeps_the_colours_and_links_of_its_end() {
    let html = html(&"\u{1b}[31ma \u{1b}[mhttp://b ".repeat(MAX_CHANGES));

    assert_eq!(html.matches("<span").count(), MAX_CHANGES / 2);
    assert_eq!(html.matches("<a").count(), MAX_LINKS);
    assert!(html.starts_with("a http://b ") && html.ends_with("</a> "));
}
