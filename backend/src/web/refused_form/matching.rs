//! Finds the form on a page that a submission came from.

use std::collections::HashSet;

use dom_query::{Document, NodeRef};
use url::Url;

use super::{
    dom::{VISIBLE_FIELDS, attribute, resolve, select},
    submission::Submission,
};

/// Of the forms that lead where this one was sent, the one with most of its fields and hidden values.
pub fn find_form<'a>(
    document: &'a Document,
    page_url: &Url,
    submission: &Submission,
) -> Option<NodeRef<'a>> {
    let matcher = Matcher {
        page_url,
        is_post: submission.is_post,
        action: resolve(page_url, &submission.action.to_string())?,
        names: submission.fields.iter().map(|(name, _)| name.as_str()).collect(),
        pairs: submission.fields.iter().collect(),
    };

    // `max_by_key` takes the last of equals, so in reverse the first on the page wins.
    let forms = document.select("main form");
    let candidates = forms.nodes().iter().rev().filter(|form| matcher.could_have_sent(form));
    candidates.max_by_key(|form| matcher.likeness(form)).copied()
}

/// A submission, in the shape in which it is compared with forms.
struct Matcher<'a> {
    page_url: &'a Url,
    is_post: bool,
    action: Url,
    names: HashSet<&'a str>,
    pairs: HashSet<&'a (String, String)>,
}

impl Matcher<'_> {
    fn could_have_sent(&self, form: &NodeRef) -> bool {
        if form.is("[method=post]") != self.is_post {
            return false;
        }

        let targets = self.targets(form);
        if self.is_post {
            return targets.contains(&self.action);
        }

        self.count_sent_fields(form) > 0
            && targets.iter().any(|target| target.path() == self.action.path())
    }

    /// The addresses that the form and its buttons lead to.
    fn targets(&self, form: &NodeRef) -> Vec<Url> {
        let mut references = vec![attribute(form, "action")];
        for button in select(form, "[formaction]") {
            references.push(attribute(&button, "formaction"));
        }

        references.iter().filter_map(|reference| resolve(self.page_url, reference)).collect()
    }

    fn likeness(&self, form: &NodeRef) -> usize {
        self.count_sent_values(form) + self.count_sent_fields(form)
    }

    /// How many of the form's hidden fields and buttons were sent with the value that they have.
    fn count_sent_values(&self, form: &NodeRef) -> usize {
        select(form, "input[type=hidden], button[name]")
            .iter()
            .map(|field| (attribute(field, "name"), attribute(field, "value")))
            .filter(|pair| self.pairs.contains(pair))
            .count()
    }

    /// How many of the form's visible fields were sent, with any value.
    fn count_sent_fields(&self, form: &NodeRef) -> usize {
        select(form, VISIBLE_FIELDS)
            .iter()
            .filter(|field| self.names.contains(attribute(field, "name").as_str()))
            .count()
    }
}
