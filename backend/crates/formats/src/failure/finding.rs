//! Works out what one message says, taken alone.

use super::{
    Cause,
    messages::Message,
    table::{Rule, RuleWeight, TABLE},
};

/// How likely it is that a message tells why the job ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Another error has led to the message.
    FollowUp,
    /// The message has words that errors often have.
    Suspicious,
    /// The message is an error that a script may survive.
    Error,
    /// The message has the wording of a cause that programs seldom survive.
    Sign,
    /// The message has the form in which a program reports its own end.
    Fatal,
    /// Slurm or the launcher ended the job.
    Verdict,
}

/// How a message is put, where that bears on the messages around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The program ran, and then gave up of its own accord.
    Abort,
    /// The message leaves the reason to another nearby.
    Vague,
    /// The message is the error behind the one above, as Java's "Caused by" is.
    Underlying,
    /// The message reads the same whether the program dies of it or goes on.
    Catchable,
    /// A file tool complains, as a script prepares or tidies up.
    Chore,
    /// The message has a rule's wording, but does not call itself an error.
    Remark,
}

/// A message that may tell why the job ended.
#[derive(Clone, Copy)]
pub struct Finding<'a> {
    pub text: &'a str,
    pub weight: Weight,
    pub rule: Option<&'static Rule>,
    pub form: Form,
}

pub enum Meaning<'a> {
    Finding(Finding<'a>),
    /// A program has failed, for whatever reason.
    Ended,
    /// The error above was caught, and what was tried next failed.
    Handled,
    /// The error above was passed on as another.
    Wrapped,
    /// The next error ends nothing.
    Ignored,
    /// The program has got over the error above.
    Recovery,
    /// The job is getting on with its work.
    Progress,
    /// The output is of no known kind. It may be the job's work, or more words on an error.
    Other,
    /// The message counts neither as an error nor as work.
    Nothing,
}

impl Finding<'_> {
    pub fn cause(&self) -> Option<&'static Cause> {
        self.rule?.cause()
    }

    /// Whether the cause is one that programs seldom survive.
    pub fn is_grave(&self) -> bool {
        self.rule.is_some_and(|rule| rule.weight != RuleWeight::Hint)
    }

    /// Whether the error still counts after a little more work, as the script lacks something.
    pub fn lasts(&self) -> bool {
        self.rule.is_some_and(|rule| rule.lasts)
    }

    /// Whether the cause is often only the result of an earlier error.
    pub fn can_follow(&self) -> bool {
        self.cause().is_some_and(|cause| cause.can_follow)
    }

    /// Whether this error explains a later one.
    pub fn leads_to(&self, later: &Finding) -> bool {
        let Some(rule) = self.rule else { return false };

        let later_code = match later.cause() {
            Some(cause) => Some(&cause.code),
            None => later.rule.and_then(|later_rule| later_rule.like.as_ref()),
        };
        later_code.is_some_and(|code| rule.leads_to.contains(code))
    }
}

/// What a message means. The first form that matches counts, so the order of the tests matters.
pub fn meaning<'a>(message: &'a Message) -> Meaning<'a> {
    let forms = &TABLE.forms;
    let text: &str = &message.text;

    if let Some(meaning) = meaning_for_other_errors(text) {
        return meaning;
    }

    let rule = TABLE.rule_for(text);
    let rule_weight = rule.map(|rule| match rule.weight {
        RuleWeight::Hint => Weight::Error,
        RuleWeight::Sign => Weight::Sign,
        RuleWeight::Verdict => Weight::Verdict,
    });

    // A rule can add to the weight of a message's form, but never takes from it.
    let found = |weight: Weight, form: Form| {
        let weight = weight.max(rule_weight.unwrap_or(weight));
        Meaning::Finding(Finding { text, weight, rule, form })
    };

    if rule_weight == Some(Weight::Verdict) {
        found(Weight::Verdict, Form::Plain)
    } else if forms.abort.is_match(text) {
        found(Weight::FollowUp, Form::Abort)
    } else if forms.follow_up.is_match(text) {
        found(Weight::FollowUp, Form::Plain)
    } else if forms.announcement.is_match(text) {
        found(Weight::FollowUp, Form::Vague)
    } else if forms.vague.is_match(text) {
        found(Weight::Error, Form::Vague)
    } else if forms.underlying.is_match(text) {
        found(Weight::Fatal, Form::Underlying)
    } else if forms.catchable.is_match(text) {
        found(Weight::Fatal, Form::Catchable)
    } else if message.is_marked_fatal || forms.fatal.is_match(text) {
        found(Weight::Fatal, Form::Plain)
    } else if forms.recovery.is_match(text) {
        Meaning::Recovery
    } else if forms.harmless.is_match(text) {
        Meaning::Nothing
    } else if forms.chore.is_match(text) {
        found(Weight::Error, Form::Chore)
    } else if forms.error.is_match(text) {
        found(Weight::Error, Form::Plain)
    } else if rule.is_some() {
        found(Weight::Error, Form::Remark)
    } else if forms.progress.is_match(text) {
        Meaning::Progress
    } else if forms.suspicious.is_match(text) {
        found(Weight::Suspicious, Form::Plain)
    } else if text.starts_with("  ") || text.starts_with('\t') {
        // Indented lines are most often the details of a message.
        Meaning::Nothing
    } else {
        Meaning::Other
    }
}

/// The meaning of a message that only comments on the errors around it, and is never quoted.
fn meaning_for_other_errors(text: &str) -> Option<Meaning<'static>> {
    let forms = &TABLE.forms;

    if forms.ended.is_match(text) {
        Some(Meaning::Ended)
    } else if forms.aftermath.is_match(text) {
        Some(Meaning::Nothing)
    } else if forms.handled.is_match(text) {
        Some(Meaning::Handled)
    } else if forms.wrapped.is_match(text) {
        Some(Meaning::Wrapped)
    } else if forms.ignored.is_match(text) {
        Some(Meaning::Ignored)
    } else {
        None
    }
}
