//! A system's page, and the stream that keeps its status current.

use std::{collections::BTreeSet, future};

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use hpc_portal_base::slugs::slug_of;
use hpc_portal_frontend::{LiveStatus, free_now};
use hpc_portal_shared::{
    names::SystemName,
    system::{NodeGroup, PartitionNote, Role, Section, Software, StorageTier, System},
    urls, words,
};
use leptos::view;

use crate::{
    app::{App, systems::Record},
    benchmarks::{self, Highlights},
    content::{
        markdown::{ANY_USER, RenderContext},
        records::{
            Kind,
            system::{facts, scale, tier_rules},
        },
    },
    failure::Failure,
    health, islands,
    publishing::systems::{
        card::Card,
        drawing::{NodeDrawing, SystemDrawing},
    },
    web::{AppError, Icon, Shell, page, streams},
};

/// A section that any system's page may have.
#[derive(Clone, Copy)]
enum Topic {
    About,
    Access,
    Storage,
    Hardware,
    Partitions,
    Software,
    Benchmarks,
}

impl Topic {
    const ALL: [Self; 7] = [
        Self::About,
        Self::Access,
        Self::Storage,
        Self::Hardware,
        Self::Partitions,
        Self::Software,
        Self::Benchmarks,
    ];

    fn title(self) -> &'static str {
        match self {
            Self::About => "About",
            Self::Access => "Access",
            Self::Storage => "Storage",
            Self::Hardware => "Hardware",
            Self::Partitions => "Partitions",
            Self::Software => "Software",
            Self::Benchmarks => "Benchmarks",
        }
    }

    fn anchor(self) -> String {
        self.title().to_lowercase()
    }
}

#[derive(Template)]
#[template(path = "systems/show.html")]
struct SystemPage<'a> {
    shell: &'a Shell,
    card: Card,
    new_job_url: String,
    /// The HTML of the live status, for a system that has a Slurm.
    live: Option<String>,
    health: health::Glance,
    benchmarks: Highlights,
}

impl SystemPage<'_> {
    /// The topics on which the page has something to say.
    fn topics(&self) -> Vec<Topic> {
        Topic::ALL.into_iter().filter(|topic| self.has_content(*topic)).collect()
    }

    fn has_content(&self, topic: Topic) -> bool {
        let system = &self.card.system;

        match topic {
            Topic::About => {
                system.description.is_some()
                    || !system.pictures.is_empty()
                    || !self.member_systems().is_empty()
            }
            Topic::Access => system.access.rules.is_some() || system.access.login_host.is_some(),
            Topic::Storage => !system.storage.is_empty(),
            Topic::Hardware => !system.node_groups.is_empty() || !system.networks.is_empty(),
            Topic::Partitions => !system.partitions.is_empty(),
            Topic::Software => system.software != Software::default() || !system.drivers.is_empty(),
            Topic::Benchmarks => !self.benchmarks.charts.is_empty(),
        }
    }

    /// Whether there is any health, benchmark or storage to show at a glance.
    fn has_glance(&self) -> bool {
        self.health.is_watched()
            || !self.benchmarks.trends.is_empty()
            || !self.card.system.storage.is_empty()
    }

    /// A tier's size, and what could lose its files: `1.4 PB · purged · no backup`.
    fn tier_summary(&self, tier: &StorageTier) -> String {
        let size = tier.size_tb.map(scale::terabytes);
        let backup = match tier.backed_up {
            Some(true) => "backed up",
            Some(false) => "no backup",
            None => "backup not stated",
        };

        let parts = [size.as_deref(), tier.is_purged().then_some("purged"), Some(backup)];
        parts.into_iter().flatten().collect::<Vec<&str>>().join(" · ")
    }

    /// The sections that the centre has added, each with its anchor.
    fn custom_sections(&self) -> Vec<(String, &Section)> {
        let sections = self.card.system.sections.iter();
        sections.map(|section| (format!("on-{}", slug_of(&section.title)), section)).collect()
    }

    fn prose(&self, markdown: &str) -> String {
        let context = RenderContext::on_system(&self.card.slug);
        self.shell.published.html(markdown, context, self.shell.unix_name())
    }

    /// The user name to show in commands and paths.
    fn user(&self) -> &str {
        self.shell.unix_name().unwrap_or(ANY_USER)
    }

    fn example_path(&self, tier: &StorageTier) -> Option<String> {
        tier_rules::paths(tier, self.user(), &["PROJECT".into()]).pop()
    }

    /// The system that this is a part of, with its address.
    fn parent(&self) -> Option<(String, &str)> {
        let (slug, parent) = self.shell.published.find_system(self.card.system.parent.as_ref()?)?;
        Some((Kind::System.url(slug), &parent.name))
    }

    /// The systems that are parts of this one.
    fn member_systems(&self) -> Vec<(&String, &System)> {
        let site = &self.shell.published;
        let is_part = |system: &System| {
            let parent = system.parent.as_ref().and_then(|parent| site.find_system(parent));
            parent.is_some_and(|(slug, _)| slug == self.card.slug.as_str())
        };
        site.systems.iter().filter(|(_, system)| is_part(system)).collect()
    }

    /// Whether any partition has rates or limits that need a column.
    fn any_partition(&self, has_value: fn(&PartitionNote) -> bool) -> bool {
        self.card.system.partitions.iter().any(has_value)
    }

    fn shows_nodes(&self) -> bool {
        self.any_partition(|partition| partition.hostlist.is_some())
    }

    fn shows_limits(&self) -> bool {
        self.any_partition(|partition| !facts::partition_limits(partition).is_empty())
    }

    fn shows_rates(&self) -> bool {
        self.card.system.tariff().is_some_and(|tariff| !tariff.is_flat())
    }

    fn rates_of(&self, partition: &PartitionNote) -> Vec<String> {
        facts::rates(&partition.rates.or(self.card.system.rates).unwrap_or_default())
    }

    fn compute_groups(&self) -> Vec<&NodeGroup> {
        self.card.system.node_groups.iter().filter(|group| group.role == Role::Compute).collect()
    }

    fn service_groups(&self) -> Vec<&NodeGroup> {
        self.card.system.node_groups.iter().filter(|group| group.role != Role::Compute).collect()
    }

    fn node_count(&self, group: &NodeGroup) -> String {
        match group.nodes() {
            Some(nodes) => words::count(nodes, "node"),
            None => "number not stated".to_owned(),
        }
    }

    /// The compilers with which any MPI stack is built, sorted and each once.
    fn mpi_compilers(&self) -> Vec<&String> {
        let stacks = self.card.system.software.mpi.iter();
        let compilers: BTreeSet<&String> = stacks.flat_map(|stack| &stack.compilers).collect();
        compilers.into_iter().collect()
    }
}

pub(super) async fn show(
    shell: Shell,
    Path(system): Path<SystemName>,
) -> Result<Response, AppError> {
    shell.published.draw_item(Kind::System, &system).await;
    Ok(view(&shell, &system).await?)
}

/// A system's page, for a reader or for a preview.
pub async fn view(shell: &Shell, name: &SystemName) -> Result<Response, Failure> {
    let app = &shell.app;
    let system = shell.published.system(name)?.clone();
    let record = Record { slug: name.clone(), system };

    let status = record.status(app);
    let live = status.map(|initial| islands::render(|| view! { <LiveStatus initial /> }));
    let card = Card::new(app, &shell.published, record);
    let health = health::glance(app, &shell.published, name);
    let benchmarks = benchmarks::highlights(app, name).await?;
    let new_job_url = urls::new_job(name);

    Ok(page(&SystemPage { shell, card, new_job_url, live, health, benchmarks }))
}

pub(super) async fn stream_status(
    State(app): State<App>,
    Path(system): Path<SystemName>,
) -> Result<Response, AppError> {
    app.cluster(&system)?;
    let record = Record::get(&app, &system).await?;

    Ok(streams::follow_drawn(streams::ticks(), app.clone(), None, free_now, move || {
        future::ready(record.status(&app))
    }))
}
