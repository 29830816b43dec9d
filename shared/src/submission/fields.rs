//! The composer's form. Each field reads one option from the script, and writes it back.

use super::{Choice, Offer, continuation, dependency};
use crate::{
    sbatch::{self, Options, Reading, edit},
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
    After,
    Continue,
}

/// An option that can say what a field holds, and the field's label when it does.
struct Spelling {
    option: &'static str,
    label: &'static str,
}

impl Field {
    pub const ALL: [Self; 15] = [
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
        Self::After,
        Self::Continue,
    ];

    /// The options that can say this field, with their labels.
    /// The first is used if a script has none.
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
            Self::After => &[("dependency", "Run after")],
            // This one is the portal's own, and no option of sbatch.
            Self::Continue => &[("continue", "Continue until done")],
        }
    }

    fn spelling(self, options: &Options) -> Spelling {
        let is_used = |option: &str| {
            let Some(value) = options.written(option) else { return false };
            option != "gres" || value.split(',').any(is_gpu)
        };

        let spellings = self.spellings();
        let used = spellings.iter().find(|(option, _)| is_used(option));
        let &(option, label) = used.unwrap_or(&spellings[0]);
        Spelling { option, label }
    }

    /// The field's name in the HTML form.
    pub fn id(self) -> &'static str {
        if self == Self::GpuType {
            return "gpu-type";
        }

        let (option, _) = self.spellings()[0];
        option
    }

    pub fn option(self, options: &Options) -> &'static str {
        self.spelling(options).option
    }

    pub fn label(self, options: &Options) -> &'static str {
        if self == Self::GpuType { "GPU type" } else { self.spelling(options).label }
    }

    /// What holds when the field is left empty, or how to fill it in.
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
            Self::After => "a job's id",
            Self::Continue => "most restarts",
        }
    }

    /// The entries of the field's drop-down list. `None` for a field that is typed, which a list
    /// also becomes when Slurm cannot fill it.
    pub fn choices(self, offer: &Offer, options: &Options) -> Option<Vec<Choice>> {
        if offer.partitions.is_empty() {
            return None;
        }

        let knows_accounts = offer.associations.is_some();
        match self {
            Self::Account if knows_accounts => Some(offer.account_choices()),
            Self::Qos if knows_accounts => Some(offer.qos_choices(options)),
            Self::Partition => Some(offer.partition_choices()),
            Self::GpuType => Some(offer.gpu_choices(options)),
            _ => None,
        }
    }

    /// What the field holds, also if that is no option.
    pub fn read(self, reading: &Reading) -> String {
        match self {
            Self::Continue => continuation::written_times(&reading.script),
            _ => self.value(reading.first()),
        }
    }

    pub fn value(self, options: &Options) -> String {
        match self {
            Self::After => dependency::for_form(options.written("dependency").unwrap_or_default()),
            Self::Gpus => GpuValue::read(options).count,
            Self::GpuType => GpuValue::read(options).kind,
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
        let gpus = GpuValue::read(reading.first());

        let value = match self {
            Self::Continue => return continuation::with_times(script, value),
            Self::After => dependency::from_form(value),
            Self::Gpus => gpus.with_count(value).into_text(option),
            Self::GpuType => gpus.with_kind(value).into_text(option),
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
    fn read(options: &Options) -> Self {
        let option = Field::Gpus.option(options);
        let is_gres = option == "gres";
        let written = options.written(option).unwrap_or_default();

        let mut others: Vec<String> = written.split(',').map(str::to_owned).collect();
        let index = others.iter().position(|entry| !is_gres || is_gpu(entry)).unwrap_or(0);
        let entry = others.remove(index);

        // An entry of --gres starts with the resource's name, and may leave out its count.
        let text =
            if is_gres { entry.split_once(':').map_or("1", |(_, rest)| rest) } else { &entry };
        let (kind, count) = match text.rsplit_once(':') {
            Some(both) => both,
            None if is_gres && text.starts_with(char::is_alphabetic) => (text, "1"),
            None => ("", text),
        };
        Self { kind: kind.to_owned(), count: count.to_owned(), others }
    }

    fn with_count(self, count: &str) -> Self {
        Self { count: count.to_owned(), ..self }
    }

    /// Sets the type. Choosing one where no count is given asks for one GPU.
    fn with_kind(mut self, kind: &str) -> Self {
        if self.count.is_empty() && !kind.is_empty() {
            self.count = "1".to_owned();
        }
        Self { kind: kind.to_owned(), ..self }
    }

    /// The whole list, as the value of `option`.
    fn into_text(self, option: &str) -> String {
        let Self { kind, count, others: mut entries } = self;

        if !matches!(count.as_str(), "" | "0") {
            let name = if option == "gres" { "gpu" } else { "" };
            let parts: Vec<&str> =
                [name, &kind, &count].into_iter().filter(|part| !part.is_empty()).collect();
            entries.insert(0, parts.join(":"));
        }
        entries.join(",")
    }
}
