//! A template, and filling it in.
//!
//! A value never enters a command's text, where its meaning would depend on the quotes round it.
//! Commands get it as a shell variable; only `#SBATCH` lines have `{{name}}` placeholders.

mod fill;
mod parameter;
mod placeholders;
mod template;
mod validate;

pub use parameter::{Parameter, ParameterKind};
pub use template::{JobTemplate, TemplateEntry, TemplateList, TemplateOrigin};
