//! Small sites: seeded mixtures of each program's syntax, cases from real ones, and archives.

use std::{collections::BTreeMap, io::Write};

use flate2::{Compression, write::GzEncoder};
use hpc_portal_doc_sites::{DocSite, Folder, Generator, Options, archive, old_address};

const MARKDOWN: [&str; 40] = [
    "\n",
    "\n",
    "\n\n",
    "    ",
    "- ",
    "-    ",
    "1. ",
    "# ",
    "##",
    "é",
    " ",
    "```",
    "`",
    "!!! note",
    "[a]",
    "[]",
    "[b][]",
    "(other.md#x)",
    "(a b.png)",
    "![",
    "]",
    "[a]: other.md",
    "<div>",
    "</div>",
    "<div markdown>",
    "<div hidden>",
    "<img src='a b.png'>",
    "<iframe src=//x>",
    "{#x}",
    "[](){#a}",
    "$",
    "\\(",
    "\\)",
    "|",
    "|---|",
    "*[é]: x",
    "https://a.example/b",
    "--8<-- \"other.md\"",
    "{{ x }}",
    "{% if x %}",
];

const RST: [&str; 24] = [
    "\n",
    "\n",
    "\n\n",
    "   ",
    "* ",
    "é",
    "::",
    "\t",
    "=====",
    ".. note::",
    ".. admonition:: T",
    ".. tabs::",
    ".. tab:: A",
    ".. _label:",
    ".. code-block:: sh",
    ":lines: 2-1",
    ".. csv-table::",
    "a,\"b",
    ".. list-table::",
    "* - a",
    ".. toctree::",
    ":ref:`label`",
    ".. figure:: a.png",
    ".. include:: gone.rst",
];

fn convert(files: BTreeMap<String, Vec<u8>>) -> anyhow::Result<DocSite> {
    let folder = Folder::in_memory(files);
    let options = Options {
        section: String::new(),
        pandoc: "pandoc".into(),
        max_page_bytes: 1 << 20,
        may_fill_templates: true,
        fetch_picture: None,
    };
    Generator::configured_in(&folder)
        .ok_or_else(|| anyhow::anyhow!("no site"))?
        .convert(&folder, &options)
}

/// A site of `count` pages of noise between two words, beside the `given` files.
fn assert_words_are_kept(
    given: &[(&str, &str)],
    name_of: fn(usize) -> String,
    pieces: &[&str],
    count: usize,
) {
    let mut random = fastrand::Rng::with_seed(16);
    let mut files: BTreeMap<String, Vec<u8>> =
        given.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect();

    for number in 0..count {
        let length = random.usize(..16);
        let noise: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
        files.insert(name_of(number), format!("First\n\n{noise}\n\nLast\n").into_bytes());
    }

    let site = convert(files.clone()).expect("the site converts");
    let pages: Vec<_> = site.pages.iter().filter(|page| page.file.contains("page-")).collect();

    assert_eq!(pages.len(), count);
    for page in pages {
        let source = String::from_utf8_lossy(&files[&page.file]);
        assert!(
            page.body.contains("First") && page.body.contains("Last"),
            "{source:?}\n{}",
            page.body
        );
    }
}

#[test]
fn any_page_of_mkdocs_keeps_its_words() {
    let settings =
        "plugins: [macros]\nmarkdown_extensions: [abbr, pymdownx.arithmatex, pymdownx.magiclink]";
    let given = [("mkdocs.yml", settings), ("docs/other.md", "## X"), ("docs/a b.png", "")];

    assert_words_are_kept(&given, |number| format!("docs/page-{number}.md"), &MARKDOWN, 1500);
}

#[test]
fn any_page_of_sphinx_keeps_its_words() {
    assert_words_are_kept(
        &[("conf.py", ""), ("index.rst", "Top")],
        |number| format!("page-{number}.rst"),
        &RST,
        40,
    );
}

#[test]
fn what_python_markdown_forgives_is_mended() {
    let cases = [
        ("-    a\n\n    b", "-   a\n\n    b"),
        ("- a\n\n    b\n\n       - c", "-   a\n\n    b\n\n       - c"),
        ("- a\n  - b\n\n      c", "- a\n  - b\n\n      c"),
        ("a\n\n```\n\nb", "a\n\n\n\nb"),
        ("```md\n```sh\nls\n```\n```", "````md\n```sh\nls\n```\n````"),
        ("!!! note\n    ```\nout\n    ```", "!!! note\n    ```\n    out\n    ```"),
        ("- a\n\n    <center>\n        [b](https://c)\n    </center>", "- a\n\n    [b](https://c)"),
        ("<center>![a](https://b)</center>", "[Picture: a](https://b)"),
        ("<iframe srcdoc='x'></iframe>\n\nb", "b"),
        ("<p>a</p>## B", "<p>a</p>\n\n## B"),
        ("---\ntags: [gpu]\n---\n[TAGS]", "## gpu\n\n- [Home](/docs/index)"),
    ];

    for (written, expected) in cases {
        let files = [("mkdocs.yml", "site_name: A"), ("docs/index.md", written)];
        let site = convert(files.map(|(path, text)| (path.to_owned(), text.into())).into())
            .expect("it converts");

        assert_eq!(site.pages[0].body.trim_end(), expected);
    }
}

#[test]
fn what_the_old_site_hides_is_not_published() {
    let sphinx = [
        ("conf.py", ""),
        ("index.rst", ".. only:: html\n\n   Shown\n\n.. only:: internal\n\n   Secret"),
    ];
    let jekyll = [
        ("_config.yml", "exclude: ['*.own.md']"),
        ("a.md", "Shown"),
        ("_private/b.md", "Secret"),
        ("c.own.md", "Secret"),
    ];

    for files in [&sphinx[..], &jekyll] {
        let site = convert(
            files
                .iter()
                .map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec()))
                .collect(),
        );
        let text: String =
            site.expect("it converts").pages.into_iter().map(|page| page.body).collect();

        assert_eq!(text.trim(), "Shown");
    }
}

#[test]
fn a_small_site_cannot_multiply_itself() {
    let site = |name: &str, text: String| {
        let files = [
            ("mkdocs.yml", "site_name: A".to_owned()),
            ("docs/a.md", "\n".repeat(100_000) + "a"),
            (name, text),
        ];
        convert(files.map(|(path, text)| (path.to_owned(), text.into())).into())
    };

    assert!(site("docs/.pages", format!("nav: [{}]", "., ".repeat(20))).is_ok());
    assert!(site("docs/b.md", " ".repeat(100_000) + "--8<-- 'a.md'").is_err());
}

#[test]
fn sphinxs_prologue_cards_icons_and_stubs_are_understood() {
    let settings = "rst_prolog = open('names.txt').read()\nrst_prolog += '''\n.. |br| raw:: html\n\n   <br />\n'''";
    let files = [
        ("conf.py", settings),
        ("names.txt", ".. |Centre| replace:: The centre"),
        (
            "index.rst",
            ":fas:`rocket` Top\n=================\n\n|Centre| |br| |Lost|\n\n.. card:: Go\n   :link: old\n   :link-type: doc\n",
        ),
        (
            "old.rst",
            ".. raw:: html\n\n   <meta http-equiv=\"refresh\" content=\"0; URL=new.html\" />\n",
        ),
        ("new.rst", "Text"),
    ];

    let site = convert(files.map(|(path, text)| (path.to_owned(), text.into())).into())
        .expect("it converts");

    let [top, new] = site.pages.as_slice() else { panic!("the stub is no page") };
    assert_eq!(top.title, "Top");
    assert_eq!(top.body, "The centre <br /> \\|Lost\\|\n\n!!! note \"[Go](/docs/new)\"\n");
    assert_eq!(new.old_addresses, ["/new", "/old"]);
    assert_eq!(old_address::normalise("/en/latest/old.html"), "/old");
}

#[test]
fn a_folders_own_files_order_its_menu() {
    let files = [
        ("mkdocs.yml", "site_name: A"),
        ("docs/.pages", "nav:\n  - z.md\n  - ...\n  - Last: Deep_Dives"),
        ("docs/a.md", "# A"),
        ("docs/z.md", "# Z"),
        ("docs/Deep_Dives/index.md", "Text"),
        ("docs/Deep_Dives/mpi-io.md", "Text"),
        ("docs/old/.pages", "hide: true"),
        ("docs/old/b.md", "Text"),
    ];

    let site = convert(files.map(|(path, text)| (path.to_owned(), text.into())).into())
        .expect("the site converts");

    let menu = site.pages.iter().find_map(|page| page.menu.as_deref());
    let expected = "- [Z](/docs/z)\n- [A](/docs/a)\n- [Last](/docs/deep-dives)\n  - [Mpi io](/docs/deep-dives/mpi-io)";
    assert_eq!(menu, Some(expected));
}

#[test]
fn an_archive_is_whole_and_within_its_limit_or_is_refused() -> anyhow::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(5000);

    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, "top/docs/a.md", [b'a'; 5000].as_slice())?;
    let plain = builder.into_inner()?;

    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&plain)?;
    let packed = encoder.finish()?;

    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    writer.start_file("top/docs/a.md", zip::write::SimpleFileOptions::default())?;
    writer.write_all(&[b'a'; 5000])?;
    let zipped = writer.finish()?.into_inner();

    for bytes in [&plain, &packed, &zipped] {
        assert_eq!(Vec::from_iter(archive::unpack(bytes, 2000)?.into_keys()), ["docs/a.md"]);
        assert!(archive::unpack(bytes, 1000).is_err());
    }
    for cut in [
        &plain[..plain.len() - 1024],
        &plain[..3000],
        &packed[..packed.len() - 9],
        b"Not an archive",
    ] {
        assert!(archive::unpack(cut, 2000).is_err());
    }
    Ok(())
}
