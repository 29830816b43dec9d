//! One month as rows of weeks, in the centre's time zone.

use hpc_portal_base::clock;
use hpc_portal_shared::timestamp::Timestamp;
use jiff::{Span, civil::Date, tz::TimeZone};

use crate::app::schedule::Entry;

pub struct Month<'a> {
    first: Date,
    pub weeks: Vec<Vec<Day<'a>>>,
}

pub struct Day<'a> {
    pub number: i8,
    pub is_outside: bool,
    pub is_today: bool,
    pub entries: Vec<&'a Entry>,
}

impl<'a> Month<'a> {
    /// `name` is such as `2027-01`. Without one it is this month.
    pub fn new(name: Option<&str>, zone: &TimeZone, entries: &'a [Entry]) -> Option<Self> {
        let date = |time: Timestamp| clock::local(time, zone).date();
        let today = date(clock::now());
        let first =
            name.map_or(Some(today.first_of_month()), |name| format!("{name}-01").parse().ok())?;
        let monday = first
            .checked_sub(Span::new().days(first.weekday().to_monday_zero_offset()))
            .ok()
            .filter(|it| (1970..9000).contains(&it.year()))?;
        let spans: Vec<(Date, Date, &Entry)> = entries
            .iter()
            .map(|it| (date(it.event.start), date(it.event.end.plus(-1)), it))
            .collect();
        let day = |day: Date| Day {
            number: day.day(),
            is_outside: day.month() != first.month(),
            is_today: day == today,
            entries: spans
                .iter()
                .filter(|(start, end, _)| (*start..=*end).contains(&day))
                .map(|(.., entry)| *entry)
                .collect(),
        };
        let mondays = monday
            .series(Span::new().weeks(1))
            .take_while(|monday| *monday <= first.last_of_month());
        Some(Self {
            first,
            weeks: mondays
                .map(|monday| monday.series(Span::new().days(1)).take(7).map(day).collect())
                .collect(),
        })
    }

    pub fn title(&self) -> String {
        self.first.strftime("%B %Y").to_string()
    }

    /// The name of the month that is this many later.
    pub fn neighbour(&self, months: i32) -> String {
        self.first.saturating_add(Span::new().months(months)).strftime("%Y-%m").to_string()
    }
}
