//! Whole files of markup, and the pages that they become.

use super::read;

struct ConvertedPage {
    title: String,
    body: String,
    notes: Vec<String>,
}

fn convert(path: &str, text: &str) -> ConvertedPage {
    let converted = read(path, text).unwrap();
    let field = |key: &str| converted.record[key].as_str().unwrap().to_owned();

    ConvertedPage { title: field("title"), body: field("body"), notes: converted.notes }
}

const EXPECTED_BODY: &str = "\
## Set up

Use **bold**, *italic* and `a_b`, at <https://example.org/a_b>, as \\<user>. See [arrays](/docs/jobs/arrays#limits).

- one
    1. two

```bash
echo \"**a**\"
```

| Name | Size |
|---|---|
| [scratch](/docs/scratch) | 30 TB |

![The rack](/media/rack-1.png)
";

#[test]
fn both_dialects_give_the_same_page() {
    let mediawiki = "= Title =\n== Set up ==\nUse '''bold''', ''italic'' and <code>a_b</code>, at https://example.org/a_b, as <user>. See [[Jobs/Arrays#Limits|arrays]].\n\
                 * one\n*# two\n<syntaxhighlight lang=\"bash\">\necho \"**a**\"\n</syntaxhighlight>\n\
                 {| class=\"wikitable\"\n! Name !! Size\n|-\n| [[Scratch|scratch]]\n| align=\"right\" | 30 TB\n|}\n[[File:Rack 1.png|thumb|The rack]]\n";
    let dokuwiki = "====== Title ======\n===== Set up =====\nUse **bold**, //italic// and ''a_b'', at https://example.org/a_b, as <user>. See [[jobs:arrays#limits|arrays]].\n\
                \x20 * one\n    - two\n<code bash>\necho \"**a**\"\n</code>\n^ Name ^ Size ^\n| [[scratch|scratch]] | 30 TB |\n{{ :img:Rack 1.png?200 |The rack}}\n";

    for (text, line) in [(mediawiki, 15), (dokuwiki, 11)] {
        let page = convert("page.txt", text);

        let note =
            format!("Line {line}: The picture Rack 1.png is not copied. Upload it as rack-1.png.");
        assert_eq!(page.title, "Title");
        assert_eq!(page.body, EXPECTED_BODY);
        assert_eq!(page.notes, [note]);
    }
}

#[test]
fn what_does_not_convert_is_reported_with_its_line() {
    let page = convert("gpu-nodes.wiki", "Text\n\n{{Infobox|a=1}}\n[[Category:GPU]]");

    assert_eq!(page.title, "Gpu nodes");
    assert!(page.body.contains("{{Infobox|a=1}}"));
    assert_eq!(
        page.notes,
        ["Line 3: The template {{Infobox}} stays as text.", "Line 4: Category:GPU is not kept."]
    );

    let error = read("a.dokuwiki", "one\n\n<code>\nx").err().unwrap();
    assert_eq!(error.to_string(), "line 3: <code> is never closed");
}

#[test]
fn a_copied_page_gets_its_headings_and_code_back() {
    let page = convert(
        "a.txt",
        "Runbook\n\n1 Patch\n\nPatch\n\nRun:\n\n[root@a ~]# make \\\n  all\n\n--- a\n+++ b\n\n+x_y\nDone a_b.",
    );

    assert_eq!(page.title, "Runbook");
    assert_eq!(
        page.body,
        "## Patch\n\nRun:\n\n```sh\n[root@a ~]# make \\\n  all\n```\n\n```diff\n--- a\n+++ b\n\n+x_y\n```\n\nDone a\\_b.\n"
    );
}

#[test]
fn any_markup_converts_or_names_a_line_and_keeps_its_last_words() {
    let pieces = [
        "\n",
        "\n ",
        "\n  * ",
        "\n*",
        "\n|",
        "\n^",
        "\n{|",
        "\n|}",
        "|",
        "==",
        "''",
        "'''",
        "**",
        "//",
        "%%",
        "[[",
        "]]",
        "{{",
        "}}",
        "[http://a",
        "<code>",
        "</code>",
        "<pre>",
        "</pre>",
        "<format gnuplot>",
        "</format>",
        "<!--",
        "-->",
        "<",
        ">",
        "é",
        "a",
        " ",
        "plot '-' 1 2 e",
        "\"",
    ];
    let mut random = fastrand::Rng::with_seed(11);

    for round in 0..6000 {
        let path = ["a.mediawiki", "a.dokuwiki", "a.txt"][round % 3];
        let text: String =
            (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();

        match read(path, &format!("x.\n{text}\n\nlast words")) {
            Ok(page) => {
                let body = page.record["body"].as_str().unwrap();
                assert!(body.contains("last words"), "{text:?}");
            }
            Err(error) => assert!(error.to_string().starts_with("line "), "{text:?}"),
        }
    }
}
