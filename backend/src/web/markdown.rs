use pulldown_cmark::{Options, Parser};

/// HTML that is safe to put in a page, whoever wrote the Markdown.
pub fn render(markdown: &str) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, Options::ENABLE_TABLES));
    ammonia::clean(&html)
}
