//! One month as rows of weeks, in the centre's time zone.

use std::ops::{Range, RangeInclusive};

use hpc_portal_api_types::calendar::Entry;
use hpc_portal_base::clock;
use jiff::{Span, civil::Date, tz::TimeZone};

const SUPPORTED_YEARS: Range<i16> = 1970..9000;

pub struct Month<'a> {
    first_day: Date,
    pub weeks: Vec<Vec<Day<'a>>>,
}

pub struct Day<'a> {
    pub number: i8,
    /// Whether the day belongs to the month before or after, and only fills its week.
    pub is_outside: bool,
    pub is_today: bool,
    pub entries: Vec<&'a Entry>,
}

impl<'a> Month<'a> {
    /// Lays out the month that has a name such as `2027-01`, or this month if there is no name.
    pub fn new(name: Option<&str>, zone: &TimeZone, entries: &'a [Entry]) -> Option<Self> {
        let today = clock::local(clock::now(), zone).date();
        let first_day: Date = match name {
            Some(name) => format!("{name}-01").parse().ok()?,
            None => today.first_of_month(),
        };

        let since_monday = Span::new().days(first_day.weekday().to_monday_zero_offset());
        let first_monday = first_day.checked_sub(since_monday).ok()?;
        if !SUPPORTED_YEARS.contains(&first_monday.year()) {
            return None;
        }

        let dated_entries: Vec<(RangeInclusive<Date>, &Entry)> =
            entries.iter().map(|entry| (dates_of(entry, zone), entry)).collect();
        let day_at = |date: Date| Day {
            number: date.day(),
            is_outside: date.month() != first_day.month(),
            is_today: date == today,
            entries: dated_entries
                .iter()
                .filter(|(dates, _)| dates.contains(&date))
                .map(|(_, entry)| *entry)
                .collect(),
        };

        let weeks = first_monday
            .series(Span::new().weeks(1))
            .take_while(|monday| *monday <= first_day.last_of_month())
            .map(|monday| monday.series(Span::new().days(1)).take(7).map(day_at).collect())
            .collect();
        Some(Self { first_day, weeks })
    }

    pub fn title(&self) -> String {
        self.first_day.strftime("%B %Y").to_string()
    }

    /// The name of the month that is `months` later than this one.
    pub fn neighbour(&self, months: i32) -> String {
        let first_day = self.first_day.saturating_add(Span::new().months(months));
        first_day.strftime("%Y-%m").to_string()
    }
}

/// The days that an entry takes. One that ends at midnight does not take the day that starts then.
fn dates_of(entry: &Entry, zone: &TimeZone) -> RangeInclusive<Date> {
    let first = clock::local(entry.event.start, zone).date();
    let last = clock::local(entry.event.end.plus(-1), zone).date();
    first..=last
}
