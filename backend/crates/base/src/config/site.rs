//! The `[site]` section: how the centre presents itself.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::{MenuLink, read_file};
use crate::media_types::media_type;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Site {
    pub name: String,
    pub tagline: String,
    pub accent: String,
    logo_file: Option<PathBuf>,
    /// How to get an account, in Markdown.
    pub account_help: String,
    pub help_email: Option<String>,
    /// The unit in which the systems' rates are given.
    pub currency: String,
    pub time_zone: String,
    /// The text at the foot of each page, in Markdown.
    pub footer: String,
    pub links: Vec<MenuLink>,
    #[serde(skip, default = "utc")]
    pub zone: TimeZone,
    #[serde(skip)]
    pub logo: Option<Logo>,
}

#[derive(Debug)]
pub struct Logo {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Default for Site {
    fn default() -> Self {
        Self {
            name: "HPC portal".to_owned(),
            tagline: "See what is free, read about the systems, and run jobs.".to_owned(),
            accent: "#2457c5".to_owned(),
            logo_file: None,
            account_help: "Ask your centre's help desk for a cluster account and a project."
                .to_owned(),
            help_email: None,
            currency: "compute units".to_owned(),
            time_zone: "UTC".to_owned(),
            footer: String::new(),
            links: Vec::new(),
            zone: utc(),
            logo: None,
        }
    }
}

fn utc() -> TimeZone {
    TimeZone::UTC
}

impl Site {
    pub(super) fn finalize(&mut self, dir: &Path) -> Result<()> {
        ensure!(!self.name.trim().is_empty(), "site.name: must not be empty");

        self.zone = TimeZone::get(&self.time_zone)
            .ok()
            .context("site.time_zone: write a name such as \"Europe/Zurich\"")?;

        ensure!(
            self.help_email.as_ref().is_none_or(|text| text.parse::<lettre::Address>().is_ok()),
            "site.help_email: write an address, such as help@example.org"
        );
        ensure!(is_hex_colour(&self.accent), "site.accent: write a colour such as \"#2457c5\"");

        for link in &self.links {
            link.validate()?;
        }

        if let Some(file) = &self.logo_file {
            self.logo = Some(Logo::read(file, dir)?);
        }
        Ok(())
    }
}

impl Logo {
    fn read(file: &Path, dir: &Path) -> Result<Self> {
        let media_type = media_type(file)
            .filter(|media_type| media_type.starts_with("image/"))
            .context("site.logo_file: must be an .svg, .png, .jpg or .webp file")?;
        let bytes = read_file("site.logo_file", &dir.join(file))?;

        Ok(Self { media_type, bytes })
    }
}

fn is_hex_colour(text: &str) -> bool {
    let Some(digits) = text.strip_prefix('#') else {
        return false;
    };
    digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}
