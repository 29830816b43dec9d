//! What becomes of each program's site.

use std::{fs, os::unix::fs::symlink};

use axum::{Router, http::header, routing::get};
use tokio::net::TcpListener;

use super::{portal_with, upload_on, write};
use crate::support::{assert_has, http::Answer};

fn has_all(mut page: Answer, parts: &[&str]) -> Answer {
    for part in parts {
        page = page.has(part);
    }
    page
}

fn assert_lines(report: &str, lines: &[&str]) {
    for line in lines {
        assert_has(report, line);
    }
}

#[tokio::test]
async fn a_site_of_mkdocs_moves_in_whole() {
    let portal = portal_with("mkdocs").await;
    let visitor = portal.visitor();

    let report = portal.run(&["import", "site", "--publish"]).unwrap();

    let expected = [
        "docs/limits.md, line 6: “ref-nowhere” names no link or anchor",
        "docs/limits.md, line 8: “gone.md” leads to nothing",
        "docs/limits.md, line 8: The picture “https://pictures.example.org/far.png” is on another host",
        "docs/limits.md, line 10: The snippet “../outside.txt” is left out",
        "docs/limits.md, line 12: The macro “table_of_limits” is not run",
        "mkdocs.yml, line 23: The hook “hooks.py” is not run.",
        "docs/empty.md: It is empty, and was skipped.",
        "docs/plans.private.md: The site's settings leave it out",
        "Read 5 items: 5 published, 0 saved as drafts, 0 unchanged. Stored 2 uploads.",
    ];
    assert_lines(&report, &expected);
    assert_eq!(report.lines().count(), expected.len(), "{report}");

    has_all(
        visitor.get("/docs").await,
        &[
            "<h1>Welcome to Castor",
            "How to use the centre.",
            "<div class=\"cards\">",
            "<svg class=\"icon\"",
            "href=\"/docs/limits#ref-time\"",
            "href=\"mailto:help@example.org\"",
            "<summary>Reference</summary>",
            "href=\"https://slurm.example.org/\"",
            "href=\"https://git.example.org/centre/docs/edit/main/docs/index.md\"",
        ],
    )
    .lacks("class=\"code\"");

    let first_job = has_all(
        visitor.get("/docs/jobs/first-job").await,
        &[
            "<h1>First job",
            "<p class=\"code-title\">job.sh</p>",
            "<ol class=\"annotations\">",
            "Open in the composer",
            "download=\"job.sh\"",
            "id=\"sending-it\"",
            "href=\"/docs/limits#time_per-job\"",
            "rel=\"prev\" href=\"/docs/jobs\"",
            "rel=\"next\" href=\"/docs/jobs/constructs\"",
            "Last changed on",
        ],
    );
    visitor.get(&upload_on(&first_job.text, "job.")).await.expect(200).has("nvidia-smi");

    let constructs = has_all(
        visitor.get("/docs/jobs/constructs").await,
        &[
            "Mind the <code>/scratch</code> purge",
            "<details class=\"admonition example\">",
            "<div class=\"tabbed\">",
            "<kbd>Ctrl</kbd>",
            "width=\"120\"",
            "<figcaption>\n<p>A rack, from the front",
            "<strong>bold</strong>",
            "<figure class=\"diagram\">",
            "<mfrac>",
            "<mi>n</mi>",
            "<dt>Core</dt>",
            "<mark>every</mark>",
            "<abbr title=\"High-performance computing\">HPC</abbr>",
            "href=\"https://example.org/cores\"",
            "<code>a|b</code>",
            "Few programs do.",
        ],
    )
    .lacks("Not for readers")
    .lacks("[TOC]")
    .lacks(" style=");
    assert_eq!(constructs.text.matches(&upload_on(&constructs.text, "rack-one.")).count(), 2);

    visitor.get("/docs/limits").await.has("id=\"time_per-job\"").lacks("A secret outside");
    visitor.get("/docs/plans-private").await.expect(404);

    for old in ["/guide/jobs/First_Job/", "/guide/jobs/First_Job/index.html", "/guide/old/start/"] {
        assert_eq!(visitor.get(old).await.expect(301).header("location"), "/docs/jobs/first-job");
    }
    visitor.get("/sitemap.xml").await.has("/docs/jobs/first-job</loc><lastmod>");

    let hits = visitor.get("/api/v1/search?q=PowerShell").await.json();
    assert_eq!(hits["items"][0]["section"]["url"], "/docs/jobs/constructs#call-outs-and-tabs");
}

#[tokio::test]
async fn search_finds_the_page_that_is_about_a_word() {
    let portal = portal_with("mkdocs").await;
    let filler = "Jobs wait in a queue until there is room. ".repeat(200);

    write(
        &portal,
        "docs/slurm.md",
        &format!("# Slurm\n\n{filler}\n\n## GPUs\n\nUse `--gpus-per-task`."),
    );
    write(&portal, "docs/pytorch.md", &format!("# PyTorch\n\n{filler}"));
    write(&portal, "docs/lammps.md", "# LAMMPS\n\nIt can use torch, and runs on the GH200.");
    write(
        &portal,
        "docs/nodes.md",
        &format!("# Nodes\n\n{filler}\n\n## The GH200 nodes\n\nThey are new."),
    );
    portal.run(&["import", "site", "--publish"]).unwrap();

    for (query, expected) in [
        ("--gpus-per-task", "/docs/slurm#gpus"),
        ("torch", "/docs/pytorch"),
        ("GH200", "/docs/nodes#the-gh200-nodes"),
    ] {
        let page = portal.visitor().get(&format!("/search?q={query}")).await;
        assert_eq!(page.between("<h2><a href=\"", "\""), expected);
    }
}

#[tokio::test]
async fn files_as_windows_saves_them_give_the_same_site() {
    let portal = portal_with("mkdocs").await;
    portal.run(&["import", "site", "--publish"]).unwrap();

    for name in [
        "mkdocs.yml",
        "docs/index.md",
        "docs/jobs/constructs.md",
        "snippets/job.sh",
        "partials/help.md",
    ] {
        let text = fs::read_to_string(portal.path("site").join(name)).unwrap();
        write(&portal, name, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }

    assert_has(&portal.run(&["import", "site", "--publish"]).unwrap(), "5 unchanged");
}

#[tokio::test]
async fn a_bad_file_changes_nothing_and_no_link_leads_out_of_the_folder() {
    let portal = portal_with("mkdocs").await;

    write(&portal, "docs/bad.md", "---\ntitle: Fine\ntags: [a\nb: c\n---\nText");
    assert_has(&portal.run(&["import", "site", "--publish"]).unwrap_err(), "docs/bad.md: line 4");
    assert_eq!(portal.count("content").await + portal.count("media").await, 0);

    symlink(portal.path("outside.txt"), portal.path("site/docs/linked.txt")).unwrap();
    write(&portal, ".env", "A secret that is hidden");
    write(
        &portal,
        "docs/bad.md",
        "--8<-- \"linked.txt\"\n--8<-- \".env\"\n{% include '../../outside.txt' ignore missing %}\n[a](linked.txt)",
    );
    portal.run(&["import", "site", "--publish"]).unwrap();

    portal.visitor().get("/docs/bad").await.expect(200).lacks("A secret").lacks("/media/");

    write(
        &portal,
        "docs/bad.md",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}\n--8<-- \"docs/bad.md\"",
    );
    let report = portal.run(&["import", "site", "--publish"]).unwrap();
    assert_lines(&report, &["Jinja is not filled in", "snippets nest 10 deep at most"]);
}

#[tokio::test]
async fn pictures_on_other_hosts_are_fetched_only_when_asked() {
    let picture = async || ([(header::CONTENT_TYPE, "image/png")], "pixels");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, Router::new().route("/far", get(picture))).into_future());

    let portal = portal_with("mkdocs").await;
    write(
        &portal,
        "docs/limits.md",
        &format!("![Far](http://{host}/far)\n\n![Gone](http://{host}/gone)"),
    );

    portal.run(&["import", "site", "--publish"]).unwrap();
    portal.visitor().get("/docs/limits").await.has("Picture: Far");

    let command = tokio::process::Command::from(portal.command(&[
        "import",
        "site",
        "--publish",
        "--fetch-pictures",
    ]))
    .output()
    .await;
    assert_has(&String::from_utf8_lossy(&command.unwrap().stdout), "its host answers 404");

    let page = portal.visitor().get("/docs/limits").await.has("Picture: Gone");
    portal.visitor().get(&upload_on(&page.text, "far.")).await.expect(200).has("pixels");
}

#[tokio::test]
async fn a_site_of_sphinx_moves_in_through_pandoc() {
    let portal = portal_with("sphinx").await;
    let visitor = portal.visitor();
    let import = ["import", "site", "--publish", "--section", "manual"];

    let without_pandoc = portal.command(&import).env("PATH", "/nowhere").output().unwrap();
    assert_has(&String::from_utf8_lossy(&without_pandoc.stderr), "needs pandoc");

    assert_lines(
        &portal.run(&import).unwrap(),
        &[
            "guide/jobs.rst, line 59: “nowhere” names no page or label",
            "guide/jobs.rst, line 59: “missing_” is not defined",
            "guide/jobs.rst, line 59: The role “odd” is not known",
            "guide/jobs.rst, line 61: The directive “carousel” is not known",
            "guide/jobs.rst, line 63: “/../outside.txt” is left out",
            "The role “h5_group” is not known",
            "3 published",
        ],
    );
    assert!(!portal.path("conf-was-run").exists() && !portal.path("site/conf-was-run").exists());

    has_all(visitor.get("/docs/manual").await, &[
        "<h1>The Example Manual",
        "href=\"/docs/manual/guide/jobs#time-limits\" rel=\"noopener noreferrer\">2. Time limits",
        "<summary>Guides</summary>",
        "href=\"/docs/manual/guide/storage\"",
    ]).lacks("orphan");

    has_all(
        visitor.get("/docs/manual/guide/jobs").await,
        &[
            "<h1>Jobs on Castor",
            "Old files go. Keep a copy.",
            "<summary>1. A title with <code>code</code></summary>",
            "<div class=\"tabbed\">",
            "In a list.",
            "<strong>write to us</strong>",
            "<p class=\"code-title\">job.sh</p>",
            "download=\"job.sh\"",
            "href=\"https://help.example.org/7\"",
            "$HOME and <em>stars</em>, 2 * 3 and a &lt;b&gt;.",
            "<figcaption>\n<p>A rack, from the front.",
            "<td>debug, short</td>",
            "<li>Wait</li>",
            "<math",
            "At best.",
            "missing_",
            "Kept words",
            "Call <code>submit</code> (results).",
            "/centre/manual/edit/main/guide/jobs.rst",
        ],
    )
    .lacks("left out")
    .lacks("portal-")
    .lacks("!!!")
    .lacks("A secret");

    for old_path in ["/guide/jobs.html", "/fragment.html"] {
        assert_eq!(visitor.get(old_path).await.header("location"), "/docs/manual/guide/jobs");
    }
}

#[tokio::test]
async fn jekylls_dated_posts_become_news() {
    let portal = portal_with("jekyll").await;
    let visitor = portal.visitor();

    assert_lines(
        &portal.run(&["import", "site", "--publish"]).unwrap(),
        &[
            "2024-05-17-new-gpus.md, line 10: “{% include form.html %}.” is not understood",
            "2024-06-01-soon.md: Its header marks it as a draft",
        ],
    );

    let post = "/news/2024-05-17-new-gpus";
    has_all(
        visitor.get(post).await,
        &["New GPUs: at last", "17 May 2024", "href=\"/docs/about\"", "class=\"code\""],
    );
    visitor.get("/docs/about").await.has(post);
    assert_eq!(visitor.get("/hardware/2024/05/17/new-gpus.html").await.header("location"), post);
}

#[tokio::test]
async fn a_diagram_that_takes_all_memory_is_shown_as_code() {
    let portal = portal_with("jekyll").await;
    let text = "# Blocks\n\n```mermaid\nblock-beta\ncolumns 99999999999\na:99999999 b\n```\n";
    portal.api("admin").await.write("blocks", text).await;

    portal.visitor().get("/docs/blocks").await.has("A diagram that cannot be drawn");
}

#[tokio::test]
async fn a_quiz_becomes_a_question_with_a_folded_answer() {
    let portal = portal_with("jekyll").await;
    fs::remove_dir_all(portal.path("site")).unwrap();
    write(&portal, "mkdocs.yml", "site_name: Course\nplugins: [mkdocs_quiz]\n");
    write(
        &portal,
        "docs/index.md",
        "<quiz>\nWhich submits?\n- [x] sbatch\n- [] squeue\n> It only lists.\n</quiz>\n\n\
         <quiz>\nCancel with [[scancel]].\n</quiz>\n\n```\n<quiz>\nAn example\n</quiz>\n```\n",
    );
    portal.run(&["import", "site", "--publish"]).unwrap();

    let page = portal.visitor().get("/docs/index").await.has("&#60;quiz&#62;\nAn example");
    let page = page.lacks("class=\"tiles");
    let (question, rest) = page.text.split_once("<summary>Answer").unwrap();

    assert_has(question, "<li>sbatch</li>\n<li>squeue</li>");
    assert!(!question.contains("It only lists"));
    assert_lines(
        rest,
        &[
            "<strong>Right:</strong> sbatch",
            "<strong>Wrong:</strong> squeue",
            "It only lists.",
            "Cancel with ….",
            "<code>scancel</code>",
        ],
    );
}
