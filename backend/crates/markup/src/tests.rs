//! Whole texts, from Markdown to HTML.

use crate::{CodeBlock, Element, draw, parse, walk};

struct PlainHost;

impl draw::Host for PlainHost {
    /// Shows what was read from the block's fence.
    fn code(&mut self, block: &CodeBlock) -> String {
        let title = block.title.as_deref().unwrap_or_default();
        format!("[{}|{title}|{:?}|{}]", block.language, block.annotations, block.text)
    }

    fn lay_out(&mut self, diagram: &str) -> Option<String> {
        draw::diagram::lay_out(diagram).ok()
    }
}

/// The HTML on one line.
fn html(markdown: &str) -> String {
    let document = parse(markdown).unwrap();
    let page = draw::Draft::new(&document.nodes, "secret").finish("t", &mut PlainHost);

    page.replace('\n', "").replace(" rel=\"noopener noreferrer\"", "")
}

fn assert_cases(cases: &[(&str, &str)]) {
    for (markdown, expected) in cases {
        assert_eq!(html(markdown), *expected, "{markdown}");
    }
}

#[test]
fn call_outs_hold_what_is_indented_below_them() {
    assert_cases(&[
        (
            "!!! Warning\n    One.\n\n    Two.\n\nOut.",
            "<div class=\"admonition warning\"><p class=\"admonition-title\">Warning</p><p>One.</p><p>Two.</p></div><p>Out.</p>",
        ),
        (
            "???+ bug \"A `b`\"\n\tTabbed.",
            "<details class=\"admonition danger\" open=\"\"><summary>A <code>b</code></summary><p>Tabbed.</p></details>",
        ),
        ("!!!own-kind \"\"\n    Bare.", "<div class=\"admonition note\"><p>Bare.</p></div>"),
        (
            "+ a\n!!! tip \"\"\n    b\n+ c",
            "<ul><li>a</li></ul><div class=\"admonition tip\"><p>b</p></div><ul><li>c</li></ul>",
        ),
        (
            "1. a\n\n    !!! tip \"\"\n        ```sh\n        ls\n        ```",
            "<ol><li><p>a</p><div class=\"admonition tip\">[sh||[]|ls]</div></li></ol>",
        ),
        (
            "- !!! tip \"\"\n      b",
            "<ul><li><div class=\"admonition tip\"><p>b</p></div></li></ul>",
        ),
        (
            "/// note | T\nText\n///",
            "<div class=\"admonition note\"><p class=\"admonition-title\">T</p><p>Text</p></div>",
        ),
    ]);
}

#[test]
fn code_is_never_taken_for_markup() {
    let code = "!!! note\n=== \"a\"\n///\n:material-home: $x$\n$$\n$$\n<div markdown>\n";

    assert_eq!(html(&format!("```\n{code}```")), format!("[||[]|{}]", code.replace('\n', "")));
    assert_eq!(html("    !!! note"), "[||[]|!!! note]");
    assert_eq!(html("`$x$ :smile: ++a++`"), "<p><code>$x$ :smile: ++a++</code></p>");
}

#[test]
fn ordinary_prose_stays_as_it_is() {
    for text in [
        "Use $HOME/$USER, ${A}_${B} and $SCRATCH:$PATH.",
        "From $5 to $9.",
        "Price ($) and cost ($).",
        "Both C++ and g++ at 1:100:2, or user:b:host.",
        "The cell a[i][j] and ${#list} and {a,b}",
        "m[0][0] and [0][0] and [0][]",
        "!!!",
        "///",
    ] {
        assert_eq!(html(text), format!("<p>{text}</p>"));
    }

    assert_eq!(
        html("[a[i][j]](b) [1][c](d)"),
        "<p><a href=\"b\">a[i][j]</a> [1]<a href=\"d\">c</a></p>"
    );
    assert!(html("```\nx = y % (1)\n```\n1. a").contains("% (1)"));
    assert_eq!(html("$HOME is not `a/$B`"), "<p>$HOME is not <code>a/$B</code></p>");
}

#[test]
fn tabs_nest_and_each_group_has_a_switch_of_its_own() {
    let page = html("=== \"A\"\n    === \"In\"\n        x\n===+ \"B\"\n    y\n===! \"C\"\n    z");

    let switches: Vec<&str> = page.split("name=\"tabs-t-").skip(1).collect();
    let switches: Vec<&str> = switches.iter().filter_map(|part| part.split('<').next()).collect();
    assert_eq!(switches, ["1\">A", "2\" checked>In", "1\" checked>B", "3\" checked>C"]);
}

#[test]
fn attributes_give_anchors_sizes_and_buttons() {
    assert_cases(&[
        ("[](){ #ref-a }", "<span id=\"ref-a\"></span>"),
        ("[](){#main}", "<span></span>"),
        ("![a](b.png){ width=50% onload=x }", "<p><img src=\"b.png\" alt=\"a\" width=\"50%\"></p>"),
        ("[a](b){.md-button .masthead}", "<p><a href=\"b\" class=\"md-button\">a</a></p>"),
        ("Text\n{: .lead }", "<p>Text</p>"),
    ]);
    assert!(html("## GPUs {#cards}").starts_with("<h2>GPUs<a class=\"anchor\" id=\"cards\""));
}

#[test]
fn code_has_a_title_and_annotations() {
    assert_cases(&[
        ("``` { .Bash title=\"a b\" }\nls\n```", "[bash|a b|[]|ls]"),
        (
            "```sh\nls # (1)!\ncd # (2)!\n```\n\n1. Lists.",
            "[sh||[(0, 1)]|lscd # (2)!]<ol class=\"annotations\"><li>Lists.</li></ol>",
        ),
    ]);
}

#[test]
fn footnotes_definitions_captions_and_cards() {
    assert_cases(&[
        ("Term\n:   Meaning", "<dl><dt>Term</dt><dd>Meaning</dd></dl>"),
        ("Line\n:smile: ++ctrl+c++", "<p>Line😄 <kbd>Ctrl</kbd>+<kbd>C</kbd></p>"),
        (
            "Picture\n/// caption\nBelow\n///",
            "<figure><p>Picture</p><figcaption><p>Below</p></figcaption></figure>",
        ),
        (
            "<div class=\"grid cards\" markdown>\n- **a**\n</div>",
            "<div class=\"cards\"><ul><li><strong>a</strong></li></ul></div>",
        ),
    ]);

    let page = html("[^b]: Second\n\n[^a]: First\n\nx[^a] y[^b]");
    assert!(page.contains("<li id=\"fn:1\"><p>First</p>"), "{page}");
    assert!(page.contains("<sup id=\"fnref:2\"><a href=\"#fn:2\">"), "{page}");
}

#[test]
fn maths_diagrams_and_icons_need_no_scripts_or_styles() {
    for (markdown, part) in [
        ("So $a_1 * b_2 * c$.", "<msub><mi>a</mi><mn>1</mn></msub>"),
        ("$$\n\\frac{a}{b}\n+ c\n$$", "<math display=\"block\"><mfrac>"),
        ("$x = {a_{1} \\over b}$", "<mfrac>"),
        ("$$\\color{red}{\\text{<img src=x>}}$$", "<mtext>"),
        ("$\\def\\a{\\a}\\a$", "<code>\\def"),
        ("```mermaid\ngraph LR\nA[Login] --> B[Compute]\n```", "<marker id=\"dt-1-"),
        ("```mermaid\ngraph LR\nA[\"<b>One</b>\n two\"] --> B\n```", ">two</t"),
        (":octicons-arrow-right-24:{ .lg } on", "<svg class=\"icon\""),
    ] {
        let page = html(markdown);

        assert!(page.contains(part), "{page}");
        for banned in ["style", "<img", "{ .lg }", "<em>"] {
            assert!(!page.contains(banned), "{page}");
        }
    }

    for command in ["\\hat", "\\sqrt", "\\'"] {
        assert!(html(&format!("$${} x$$", command.repeat(1990 / command.len()))).contains('x'));
    }

    let arrows: String = (0..100).map(|number| format!("a{number} --> b\n")).collect();
    assert!(html(&format!("```mermaid\ngraph LR\n{arrows}```")).starts_with("[text|"));
}

#[test]
fn a_link_knows_its_place_in_the_source() {
    let source = "!!! note \"See [a](1)\"\n    $x$ and [b](2)\n\n<div markdown>\n[c][3]\n</div>";

    let mut links = Vec::new();
    walk(&parse(source).unwrap().nodes, &mut |node| {
        if matches!(node.element, Element::Link(_)) {
            links.push(&source[node.span.clone()]);
        }
    });

    assert_eq!(links, ["[a](1)", "[b](2)", "[c][3]"]);
}

#[test]
fn any_mixture_parses_and_keeps_its_words() {
    let pieces = [
        "!!! note",
        "??? tip \"é\"",
        "=== \"t\"",
        "///",
        "/// caption",
        "/// tab | é",
        "\n",
        "\n",
        "\n\n",
        "    ",
        "\t",
        "> ",
        "- ",
        "1. ",
        "```",
        "$",
        "$$",
        "`",
        ": ",
        ":x",
        "[](){#a}",
        "[a][b]",
        "é",
        "<div markdown>",
        "# (1)!",
        "++a++",
        "{ .a }",
        "\\frac{",
    ];
    let mut random = fastrand::Rng::with_seed(16);

    for _ in 0..2000 {
        let length = random.usize(..14);
        let noise: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let source = format!("First\n\n{noise}\n\nLast");

        walk(&parse(&source).unwrap().nodes, &mut |node| {
            assert!(source.get(node.span.clone()).is_some(), "{source:?}");
        });

        let page = html(&source);
        assert!(page.contains("First") && page.contains("Last"), "{source:?}\n{page}");
        assert!(!page.contains("+   #"), "{source:?}\n{page}");
    }
}
