//! The composer's form. Each field reads one option from the script, and writes it back.

use super::{Choice, Offer};
use crate::{
    sbatch::{self, Options, edit},
    words,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Name,
    Account,
    Partition,
    Qos,
    Time,
    Nodes,
    Gpus,
    GpuType,
    Tasks,
    Cores,
    Memory,
    Array,
    Output,
}

impl Field {
    pub const ALL: [Self; 13] = [
        Self::Name,
        Self::Account,
        Self::Partition,
        Self::Qos,
        Self::Time,
        Self::GpuType,
        Self::Gpus,
        Self::Nodes,
        Self::Tasks,
        Self::Cores,
        Self::Memory,
        Self::Array,
        Self::Output,
    ];

    /// The options that can say this, with their labels. The first is used when the script has none.
    fn spellings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Name => &[("job-name", "Job name")],
            Self::Account => &[("account", "Project")],
            Self::Partition => &[("partition", "Partition")],
            Self::Qos => &[("qos", "QOS")],
            Self::Time => &[("time", "Time limit")],
            Self::Nodes => &[("nodes", "Nodes")],
            Self::Gpus | Self::GpuType => &[
                ("gpus-per-node", "GPUs per node"),
                ("gres", "GPUs per node"),
                ("gpus", "GPUs in all"),
                ("gpus-per-task", "GPUs per task"),
                ("gpus-per-socket", "GPUs per socket"),
            ],
            Self::Tasks => &[("ntasks-per-node", "Tasks per node"), ("ntasks", "Tasks in all")],
            Self::Cores => {
                &[("cpus-per-task", "Cores per task"), ("cpus-per-gpu", "Cores per GPU")]
            }
            Self::Memory => &[
                ("mem", "Memory per node"),
                ("mem-per-cpu", "Memory per core"),
                ("mem-per-gpu", "Memory per GPU"),
            ],
            Self::Array => &[("array", "Array")],
            Self::Output => &[("output", "Output file")],
        }
    }

    fn spelling(self, options: &Options) -> (&'static str, &'static str) {
        let is_used = |(option, _): &&(&str, &str)| {
            options
                .written(option)
                .is_some_and(|value| *option != "gres" || value.split(',').any(is_gpu))
        };
        *self.spellings().iter().find(is_used).unwrap_or(&self.spellings()[0])
    }

    /// Its name in the HTML form.
    pub fn id(self) -> &'static str {
        if self == Self::GpuType { "gpu-type" } else { self.spellings()[0].0 }
    }

    pub fn option(self, options: &Options) -> &'static str {
        self.spelling(options).0
    }

    pub fn label(self, options: &Options) -> &'static str {
        if self == Self::GpuType { "GPU type" } else { self.spelling(options).1 }
    }

    /// What holds when it is left empty, or how to fill it in.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Name => "sbatch",
            Self::Account => "My default",
            Self::Partition => "The system's default",
            Self::Qos => "Default",
            Self::Time => "h:mm:ss",
            Self::Gpus => "0",
            Self::GpuType => "Any",
            Self::Nodes | Self::Tasks | Self::Cores => "1",
            Self::Memory => "such as 4G",
            Self::Array => "such as 0-99%10",
            Self::Output => "slurm-%j.out",
        }
    }

    /// `None` for a field that is typed, which a list also becomes when Slurm cannot fill it.
    pub fn choices(self, offer: &Offer, options: &Options) -> Option<Vec<Choice>> {
        let knows_accounts = offer.associations.is_some();
        match self {
            _ if offer.partitions.is_empty() => None,
            Self::Account if knows_accounts => Some(offer.account_choices()),
            Self::Qos if knows_accounts => Some(offer.qos_choices(options)),
            Self::Partition => Some(offer.partition_choices()),
            Self::GpuType => Some(offer.gpu_choices(options)),
            _ => None,
        }
    }

    pub fn value(self, options: &Options) -> String {
        match self {
            Self::Gpus => GpuValue::of(options).count,
            Self::GpuType => GpuValue::of(options).kind,
            _ => options.written(self.option(options)).unwrap_or_default().to_owned(),
        }
    }

    /// What Slurm makes of the value, where its unit is easily mistaken.
    pub fn meaning(self, options: &Options) -> Option<String> {
        let option = self.option(options);
        match self {
            Self::Time => options.time(option).map(|limit| limit.to_string()),
            Self::Memory => options.mebibytes(option).map(|size| match size {
                0 => "All of a node's".to_owned(),
                size => words::mebibytes(size),
            }),
            _ => None,
        }
    }

    /// The script with this field set, or taken out if `value` is blank.
    pub fn write(self, script: &str, value: &str) -> String {
        let reading = sbatch::read(script);
        let value = value.trim();
        let option = self.option(reading.first());
        let gpus = GpuValue::of(reading.first());
        let value = match self {
            Self::Gpus => GpuValue { count: value.to_owned(), ..gpus }.written(option),
            Self::GpuType => {
                let count = if gpus.count.is_empty() && !value.is_empty() {
                    "1".to_owned()
                } else {
                    gpus.count
                };
                GpuValue { kind: value.to_owned(), count, ..gpus }.written(option)
            }
            _ => value.to_owned(),
        };
        if value.is_empty() {
            edit::remove(script, 0, option)
        } else {
            edit::set(script, 0, option, &value)
        }
    }
}

fn is_gpu(entry: &str) -> bool {
    entry.trim_start_matches("gres/").split(':').next() == Some("gpu")
}

/// The first GPU entry of a list such as `gpu:a100:2,nvme:1`, and the others.
struct GpuValue {
    kind: String,
    count: String,
    others: Vec<String>,
}

impl GpuValue {
    fn of(options: &Options) -> Self {
        let option = Field::Gpus.option(options);
        let mut others: Vec<String> =
            options.written(option).unwrap_or_default().split(',').map(str::to_owned).collect();
        let entry =
            others.remove(others.iter().position(|it| option != "gres" || is_gpu(it)).unwrap_or(0));
        let text = if option == "gres" {
            entry.split_once(':').map_or("1", |(_, rest)| rest)
        } else {
            &entry
        };
        let (kind, count) = match text.rsplit_once(':') {
            Some(both) => both,
            None if option == "gres" && text.starts_with(char::is_alphabetic) => (text, "1"),
            None => ("", text),
        };
        Self { kind: kind.to_owned(), count: count.to_owned(), others }
    }

    fn written(mut self, option: &str) -> String {
        if !matches!(self.count.as_str(), "" | "0") {
            let parts = [if option == "gres" { "gpu" } else { "" }, &self.kind, &self.count];
            self.others.insert(
                0,
                parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<&str>>().join(":"),
            );
        }
        self.others.join(",")
    }
}
