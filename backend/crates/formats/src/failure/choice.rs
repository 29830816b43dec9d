//! Chooses the message that tells why the job ended, in one pass from the top.
//!
//! Errors set off more errors, so the first leads until a weightier one comes or the job goes on.

use super::{
    finding::{Finding, Form, Meaning, Weight, meaning},
    messages::Message,
};

/// How many messages of progress, and of no known kind, have come since an error.
#[derive(Clone, Copy, Default)]
struct Work {
    progress: usize,
    other: usize,
}

impl Work {
    fn is_none(self) -> bool {
        self.progress == 0 && self.other == 0
    }

    /// Whether there is more output than a script prints as it winds up.
    fn went_on(self) -> bool {
        self.progress >= 1 || self.other >= 5
    }

    /// Whether there is more output than a script prints while it fails for want of a module or a
    /// command.
    fn did_without(self) -> bool {
        self.progress >= 1 || self.other >= 12
    }

    /// Whether there is more output than a long explanation and the last lines of other ranks.
    fn went_far(self) -> bool {
        self.progress >= 3 || self.other >= 40
    }
}

/// The best message so far.
struct Lead<'a> {
    finding: Finding<'a>,
    since: Work,
    /// Whether the program has passed the error on as another.
    is_wrapped: bool,
    /// Whether a program is known to have failed since the message.
    has_ended: bool,
    /// Whether another message might as well be the reason. If so, no cause is named.
    is_doubtful: bool,
}

/// The message that best tells why the job ended. It keeps its rule only if the cause is sure.
pub fn choose<'a>(messages: &'a [Message]) -> Option<Finding<'a>> {
    let mut lead: Option<Lead> = None;
    let mut ignores_next = false;
    let mut has_any_ended = false;
    let mut last_progress = "";

    for message in messages {
        match (meaning(message), &mut lead) {
            (Meaning::Ignored, _) => ignores_next = true,
            (Meaning::Finding(mut finding), _) => {
                if finding.weight == Weight::Fatal && ignores_next {
                    ignores_next = false;
                    finding = Finding { weight: Weight::FollowUp, rule: None, ..finding };
                }

                // What a failed program did not write is missed by the rest of the script.
                if has_any_ended && finding.can_follow() && finding.weight == Weight::Error {
                    finding.form = Form::Chore;
                    finding.rule = None;
                }

                lead = match lead {
                    Some(earlier) => Some(earlier.meet(finding)),
                    None => Some(Lead::new(finding)),
                };
            }
            (Meaning::Ended, lead) => {
                has_any_ended = true;
                if let Some(lead) = lead {
                    lead.end();
                }
            }
            (Meaning::Handled, Some(lead)) if !lead.finding.is_grave() => lead.discount(),
            (Meaning::Recovery, Some(lead)) if lead.since.other <= 1 => lead.discount(),
            (Meaning::Wrapped, Some(lead)) => lead.is_wrapped = true,
            // A progress bar that is drawn again, unchanged, shows no work.
            (Meaning::Progress, Some(lead)) if message.text != last_progress => {
                last_progress = &message.text;
                lead.since.progress += 1;
            }
            (Meaning::Other | Meaning::Recovery, Some(lead)) => lead.since.other += 1,
            _ => {}
        }
    }

    lead.map(Lead::conclude)
}

impl<'a> Lead<'a> {
    fn new(finding: Finding<'a>) -> Self {
        Self {
            finding,
            since: Work::default(),
            is_wrapped: false,
            has_ended: false,
            is_doubtful: false,
        }
    }

    /// Notes that a program has been reported to have failed.
    fn end(&mut self) {
        // A file tool is not the program whose end is reported.
        if self.finding.form == Form::Chore && self.finding.can_follow() {
            self.is_doubtful = true;
        }

        self.has_ended = true;
    }

    /// The program caught this error, so it is quoted only for want of another.
    fn discount(&mut self) {
        if self.finding.weight != Weight::Verdict {
            self.finding.weight = self.finding.weight.min(Weight::Suspicious);
            self.finding.rule = None;
        }
    }

    /// Weighs a later finding against this lead, and gives whichever leads from then on.
    fn meet(mut self, later: Finding<'a>) -> Self {
        let is_result = self.finding.leads_to(&later) && later.weight < Weight::Verdict;
        if is_result && !self.since.went_far() {
            self.since = Work::default();
            return self;
        }

        let differs = self.finding.cause() != later.cause();
        if self.yields_to(&later) {
            // A missing file or a lost peer may be all that is left of the earlier error.
            let may_be_result = differs && later.can_follow() && self.may_have_led_to(&later);
            return Self { is_doubtful: may_be_result, ..Self::new(later) };
        }

        let is_wrapper = self.is_wrapped && later.weight == Weight::Fatal;
        if is_wrapper {
            self.is_wrapped = false;
        } else if differs && self.is_put_in_doubt_by(&later) {
            self.is_doubtful = true;
        }
        self
    }

    /// Whether `later`, which has another cause or none, may be what ended the job instead.
    fn is_put_in_doubt_by(&self, later: &Finding) -> bool {
        let lead = &self.finding;
        let since = self.since;

        if lead.weight == Weight::Verdict {
            return false;
        }

        if lead.is_grave() {
            let is_outweighed = later.weight > lead.weight && !later.can_follow();
            return match later.weight {
                Weight::Sign | Weight::Fatal => is_outweighed || since.went_on(),
                _ => lead.weight == Weight::Sign && since.progress > 0,
            };
        }

        // Loose wording bears only what certainly comes of it.
        let is_fatal = lead.weight == Weight::Fatal;
        match (later.weight, later.form) {
            (_, Form::Chore) => false,
            (Weight::FollowUp, _) if is_fatal => since.progress > 0,
            (Weight::FollowUp, Form::Abort) if lead.lasts() => true,
            (Weight::FollowUp, _) => lead.form == Form::Remark || !since.is_none(),
            (Weight::Suspicious, _) => !is_fatal || since.went_on(),
            (Weight::Error, _) => !later.can_follow(),
            _ => true,
        }
    }

    /// Whether `later` takes the lead.
    fn yields_to(&self, later: &Finding) -> bool {
        let lead = &self.finding;
        let since = self.since;

        if let Some(yields) = self.yields_by_form(later) {
            return yields;
        }

        match (lead.weight, later.weight) {
            (Weight::Verdict, _) => later.weight >= Weight::Sign && since.went_far(),
            (_, Weight::Verdict) => true,

            (Weight::Fatal | Weight::Sign, Weight::FollowUp | Weight::Suspicious) => false,
            (Weight::Fatal | Weight::Sign, Weight::Error) => since.went_far(),
            (Weight::Fatal | Weight::Sign, Weight::Fatal | Weight::Sign) => {
                self.yields_among_weighty(later)
            }

            (Weight::Error, Weight::Sign | Weight::Fatal) => true,
            // A tool's complaint is often harmless, so a different error after it is better.
            (Weight::Error, Weight::Error) if lead.cause().is_some() && !later.can_follow() => {
                lead.cause() != later.cause() || since.went_on()
            }
            (Weight::Error, _) => since.went_on(),

            (Weight::Suspicious, Weight::FollowUp) => since.went_on(),
            (Weight::Suspicious, Weight::Suspicious) => !since.is_none(),
            (Weight::FollowUp, Weight::FollowUp) => since.went_far(),
            // Launchers follow their notice with prose that is full of such words.
            (Weight::FollowUp, Weight::Suspicious) => since.progress > 0,
            (Weight::Suspicious | Weight::FollowUp, _) => true,
        }
    }

    /// Whether `later` takes the lead, when both it and the lead are a sign or fatal.
    fn yields_among_weighty(&self, later: &Finding) -> bool {
        if self.since.went_far() || self.is_explained_by(later) {
            return true;
        }
        if later.can_follow() {
            return false;
        }

        if self.finding.weight == Weight::Sign && later.weight == Weight::Fatal {
            return later.cause().is_some() || !self.since.is_none();
        }
        self.since.progress > 0
    }

    /// Whether `later` takes the lead, in the cases that the two messages' forms settle.
    fn yields_by_form(&self, later: &Finding) -> Option<bool> {
        let lead = &self.finding;
        let is_next = self.since.is_none();

        if lead.is_grave() || (later.is_grave() && lead.form != Form::Catchable) {
            return None;
        }

        match (lead.form, later.form) {
            (Form::Chore, Form::Chore) => None,
            (Form::Chore, Form::Abort) if lead.weight == Weight::Error => Some(true),
            (Form::Chore, _) if later.weight > Weight::FollowUp && !later.can_follow() => {
                Some(true)
            }
            (_, Form::Chore) if lead.weight == Weight::Suspicious => Some(!is_next),
            (_, Form::Chore) if lead.weight < Weight::Sign => Some(self.since.went_on()),

            (Form::Vague, Form::Vague) => None,
            (Form::Vague, _) if later.weight >= lead.weight.max(Weight::Suspicious) => Some(true),
            (_, Form::Vague) if is_next && lead.weight >= Weight::Error => Some(false),

            (Form::Catchable, _) if later.weight >= Weight::Sign && !self.has_ended => {
                let is_own_error = later.form == Form::Catchable || !later.can_follow();
                let stands_apart = later.cause().is_some() || !is_next;
                if is_own_error && stands_apart { Some(true) } else { None }
            }
            _ => None,
        }
    }

    /// Whether `later` is the same failure, told better.
    fn is_explained_by(&self, later: &Finding) -> bool {
        let names_a_cause = self.is_wrapped && later.cause().is_some();

        !self.finding.is_grave() && (later.form == Form::Underlying || names_a_cause)
    }

    /// Whether `later` may be no more than a result of the lead.
    fn may_have_led_to(&self, later: &Finding) -> bool {
        if self.finding.form == Form::Abort {
            return true;
        }

        match self.finding.weight {
            Weight::Fatal | Weight::Sign => !self.is_explained_by(later),
            Weight::Error => !later.is_grave() && !self.since.went_on(),
            _ => later.form == Form::Chore,
        }
    }

    /// Whether so much output followed the lead that the job must have survived it.
    fn was_survived(&self) -> bool {
        let lead = &self.finding;
        let may_have_been_caught = lead.form == Form::Catchable && !self.has_ended;

        if lead.weight == Weight::Verdict {
            false
        } else if lead.is_grave() {
            self.since.went_far()
        } else if lead.lasts() {
            self.since.did_without()
        } else if lead.weight == Weight::Fatal && !may_have_been_caught {
            self.since.went_far()
        } else if matches!(lead.form, Form::Chore | Form::Remark) {
            !self.since.is_none()
        } else {
            self.since.went_on()
        }
    }

    /// The lead's finding, without its rule if the cause is not sure.
    fn conclude(self) -> Finding<'a> {
        if self.is_doubtful || self.was_survived() {
            return Finding { rule: None, ..self.finding };
        }
        self.finding
    }
}
