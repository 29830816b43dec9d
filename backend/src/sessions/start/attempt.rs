//! One attempt to start a session. The start file is written first, then the record, and then the
//! job is submitted. So whoever finds the record can send its job, under the same key.

use futures_util::FutureExt;
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::{clock, secret};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_connector::protocol::StartFile;
use hpc_portal_shared::{names::SystemName, submission::Draft, words};

use super::{job, launch};
use crate::{
    app::App,
    database,
    failure::Failure,
    jobs::submit::{self, Outcome},
    sessions::{
        apps,
        home::Home,
        session::{Request, Session},
        store::sessions::{self as store, Place},
    },
};

const ID_LETTERS: usize = 12;
/// A label is no secret, but it should not be guessed either.
const LABEL_LETTERS: usize = 20;

/// Starts the session as the person. A repeated `key` gives the first attempt's session.
pub async fn start(
    app: &App,
    person: &Person,
    system: &SystemName,
    request: Request,
    key: Option<String>,
    is_forced: bool,
) -> Result<Session, Failure> {
    let attempt = Attempt {
        app: app.clone(),
        person: person.clone(),
        user: ClusterUser::new(app.cluster(system)?, person)?,
        request,
        key: key.unwrap_or_else(secret::id),
        is_forced,
    };

    // A task of its own: a browser that gives up must not leave a session half made.
    let task = tokio::spawn(async move { attempt.run().await }.boxed());
    task.await.map_err(|cause| Failure::internal(&cause))?
}

struct Attempt {
    app: App,
    person: Person,
    user: ClusterUser,
    request: Request,
    key: String,
    is_forced: bool,
}

impl Attempt {
    async fn run(&self) -> Result<Session, Failure> {
        loop {
            let session = match self.earlier().await? {
                Some(earlier) => Some(earlier),
                None => self.create().boxed().await?,
            };
            if let Some(session) = session {
                return self.submit(session).await;
            }
        }
    }

    fn is_same_as(&self, session: &Session) -> bool {
        session.request == self.request && session.system == self.user.cluster.system
    }

    /// The session that has this key, or else an equal one whose job is in doubt.
    async fn earlier(&self) -> Result<Option<Session>, Failure> {
        let db = &self.app.db;

        if let Some(session) = store::by_key(db, &self.person.id, &self.key).await? {
            if !self.is_same_as(&session) || !session.belongs_to(&self.person) {
                let message =
                    "This Idempotency-Key was used for another session. Use a new key for each.";
                return Err(Failure::invalid(message));
            }
            return Ok(Some(session));
        }

        // One that is only under way is another start's, which must keep its own session.
        for session in store::unconfirmed_of(db, &self.person.id).await? {
            let key = session.submission_key();

            if self.is_same_as(&session)
                && session.belongs_to(&self.person)
                && submit::is_in_doubt(db, &self.person.id, &session.system, &key).await?
            {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }

    /// Checks the request, and records a session. `None` if another attempt has come in between.
    async fn create(&self) -> Result<Option<Session>, Failure> {
        let Self { app, user, request, .. } = self;
        let site = app.published().await?;
        let record = apps::get(app, &site, &user.cluster.system, &request.app)?;
        let launch = launch::launch(&app.config, record, request)?;

        let taken = store::places_of(&app.db, &self.person.id).await?;
        let (slot, name) = match self.free_place(&taken) {
            Ok(place) => place,
            Err(_) if self.earlier().await?.is_some() => return Ok(None),
            Err(failure) => return Err(failure),
        };
        job::check(app, user, &request.header, self.is_forced).await?;
        launch::check_folder(user, record, request).await?;
        launch::check_job(app, &self.person, &user.cluster.system, record, request).boxed().await?;

        let home = Home::prepare(user).await?;
        let open_ids: Vec<&str> = taken.iter().map(|place| place.session_id.as_str()).collect();
        home.sweep(&open_ids).await.ok();

        let id = secret::letters(ID_LETTERS);
        let session = Session {
            draft: job::draft(request, &home, &id),
            id,
            person_id: self.person.id.clone(),
            system: user.cluster.system.clone(),
            user_name: user.name.clone(),
            title: record.title.clone(),
            kind: record.kind,
            name,
            slot,
            request: request.clone(),
            folder: home.sessions_folder.clone(),
            job: None,
            created_at: clock::now(),
            ready_at: None,
            kept_at: None,
            idle_warned_at: None,
            ending: None,
        };

        let route = launch::route(&app.config, &user.cluster.settings);
        let file = StartFile { token: secret::generate(), route, app: launch };
        home.write_private(&session.start_file(), database::to_json(&file).as_bytes()).await?;

        let inserted = store::insert(&app.db, &session, &self.key, &file.token).await;
        if !matches!(inserted, Ok(true)) {
            user.files().remove(&session.start_file()).await.ok();
        }
        Ok(inserted?.then_some(session))
    }

    /// A slot and a name that none of the person's open sessions has.
    fn free_place(&self, taken: &[Place]) -> Result<(usize, String), Failure> {
        let settings = self.app.config.sessions.as_ref();
        let limit = settings.map_or(0, |settings| settings.per_person());
        let slot = (0..limit).find(|slot| taken.iter().all(|place| place.slot != *slot));

        let hosts = settings.map(|settings| settings.hosts.as_slice()).unwrap_or_default();
        let name = if hosts.is_empty() {
            Some(secret::letters(LABEL_LETTERS))
        } else {
            hosts.iter().find(|host| taken.iter().all(|place| place.name != **host)).cloned()
        };

        slot.zip(name).ok_or_else(|| {
            let limit = words::count(limit as u64, "session");
            Failure::conflict(format!(
                "You can have {limit} at once. End one, and start this again."
            ))
        })
    }

    /// Sends the session's job, unless it has been sent. A session whose job is refused is removed.
    async fn submit(&self, session: Session) -> Result<Session, Failure> {
        if session.job.is_some() || session.has_ended() {
            return Ok(session);
        }

        let Self { app, person, .. } = self;
        let draft = Draft { force: self.is_forced, ..session.draft.clone() };
        let key = session.submission_key();

        match submit::submit(app, person, &session.system, draft, Some(key.clone())).await {
            Ok(accepted) => {
                store::set_job(&app.db, &session.id, accepted.id).await?;
                Ok(Session { job: Some(accepted.id), ..session })
            }
            Err(failure) if failure.code == ErrorCode::OutcomeUnknown => Err(failure),
            Err(failure) => {
                // Another attempt may have sent it in the meantime.
                let outcome =
                    submit::outcome_by_key(&app.db, &person.id, &session.system, &key).await?;
                if !matches!(outcome, Some(Outcome::Submitted(_) | Outcome::Unknown)) {
                    store::forget(&app.db, &session.id).await?;
                    self.user.files().remove(&session.start_file()).await.ok();
                }
                Err(failure)
            }
        }
    }
}
