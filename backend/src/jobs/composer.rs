//! The composer's form: the draft that it holds, and what its buttons do.

use hpc_portal_api_types::people::Person;
use hpc_portal_base::{secret, workers};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    job::JobId,
    names::SystemName,
    submission::{Draft, Edit, Field, arguments},
};

use super::{review, submit};
use crate::{app::App, failure::Failure, web::Fields};

/// Each changed field reads the whole script again. Without a sign-in, that is done only for a form
/// this small.
const MAX_LAPSED_FORM_BYTES: usize = 16 << 10;

/// The value of a field, which is empty if the form lacks it.
pub fn value_of<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

/// The form's draft, with the changed fields written into its script.
pub fn draft_of(fields: &Fields) -> Draft {
    let mut draft = unedited_draft(fields);

    for (field, value) in changed_fields(fields) {
        draft.script = field.write(&draft.script, value);
    }
    draft
}

/// The form's draft, as `draft_of` gives it if the form's size and its sender allow the work.
pub async fn posted_draft(
    app: &App,
    fields: &Fields,
    is_signed_in: bool,
) -> Result<Draft, Failure> {
    let unedited = unedited_draft(fields);
    let changed = changed_fields(fields);

    let changed_bytes: usize = changed.iter().map(|(_, value)| value.len()).sum();
    review::check_size(app, changed_bytes + unedited.script.len())
        .map_err(|error| error.at("script"))?;

    if changed.is_empty() || skips_fields(fields, is_signed_in) {
        return Ok(unedited);
    }
    Ok(workers::run(|| draft_of(fields)).await)
}

/// Whether changed fields are left out, because the form is large and no one is signed in.
pub fn skips_fields(fields: &Fields, is_signed_in: bool) -> bool {
    let form_bytes: usize = fields.values().map(String::len).sum();
    !is_signed_in && form_bytes > MAX_LAPSED_FORM_BYTES && !changed_fields(fields).is_empty()
}

/// The fields that were changed without JavaScript, each with its new value.
fn changed_fields(fields: &Fields) -> Vec<(Field, &str)> {
    let mut changed = Vec::new();

    for field in Field::ALL {
        let old_value = value_of(fields, &format!("was-{}", field.id()));
        if let Some(value) = fields.get(field.id())
            && value.trim() != old_value.trim()
        {
            changed.push((field, value.as_str()));
        }
    }
    changed
}

fn unedited_draft(fields: &Fields) -> Draft {
    // Browsers send every line break as CRLF.
    let script = value_of(fields, "script").replace("\r\n", "\n");
    let directory = fields.get("directory").filter(|path| !path.is_empty()).cloned();
    // A line that cannot be read is refused in `submit_form`, and shown by the composer itself.
    let arguments = fields.get("arguments").and_then(|line| arguments::split(line).ok());

    Draft { script, directory, arguments: arguments.unwrap_or_default(), ..Draft::default() }
}

/// Does what the pressed button asks for: a fix, a check, or the submit, which gives the job's id.
pub async fn handle_button(
    app: &App,
    person: &Person,
    system: &SystemName,
    fields: &Fields,
    draft: &mut Draft,
) -> Result<Option<JobId>, Failure> {
    if let Ok(edit) = serde_json::from_str(value_of(fields, "edit")) {
        apply_fix(app, person, system, edit, draft).await?;
        return Ok(None);
    }
    if value_of(fields, "action") == "check" {
        return Ok(None);
    }

    submit_form(app, person, system, fields, draft.clone()).await.map(Some)
}

async fn apply_fix(
    app: &App,
    person: &Person,
    system: &SystemName,
    edit: Edit,
    draft: &mut Draft,
) -> Result<(), Failure> {
    if let Edit::MakeDirectory { path } = &edit {
        let user = ClusterUser::new(app.cluster(system)?, person)?;
        user.files().make_directories(path).await?;
    } else {
        draft.script = workers::run(|| edit.apply(&draft.script)).await;
    }
    Ok(())
}

async fn submit_form(
    app: &App,
    person: &Person,
    system: &SystemName,
    fields: &Fields,
    draft: Draft,
) -> Result<JobId, Failure> {
    arguments::split(value_of(fields, "arguments"))
        .map_err(|problem| Failure::refused(vec![problem]))?;

    // Going back and changing the form makes a new job; sending it again unchanged does not.
    let key = secret::hash(format!("{} {}", value_of(fields, "key"), submit::fingerprint(&draft)));
    let draft = Draft { force: value_of(fields, "action") == "force", ..draft };

    let accepted = submit::submit(app, person, system, draft, Some(key)).await?;
    Ok(accepted.id)
}
