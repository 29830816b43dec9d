-- One schema for SQLite and PostgreSQL: only TEXT, BIGINT and BYTEA. Times are seconds since 1970.
-- Secrets that prove who someone is are stored as SHA-256 hashes.

CREATE TABLE people (
    id TEXT PRIMARY KEY,
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT,
    role TEXT NOT NULL,
    unix_name TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (issuer, subject)
);

-- A provider cannot give one cluster account to two people. An operator's login link can.
CREATE UNIQUE INDEX people_by_unix_name ON people (unix_name) WHERE issuer <> 'local';

CREATE TABLE logins (
    secret_hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    csrf_token TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE login_links (
    secret_hash TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

CREATE TABLE api_tokens (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    last_used_at BIGINT
);

CREATE INDEX api_tokens_by_person ON api_tokens (person_id);

CREATE TABLE content (
    kind TEXT NOT NULL,
    slug TEXT NOT NULL,
    published_revision BIGINT,
    PRIMARY KEY (kind, slug)
);

CREATE TABLE content_revisions (
    kind TEXT NOT NULL,
    slug TEXT NOT NULL,
    revision BIGINT NOT NULL,
    body TEXT NOT NULL, -- JSON
    author TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (kind, slug, revision),
    FOREIGN KEY (kind, slug) REFERENCES content (kind, slug) ON UPDATE CASCADE ON DELETE CASCADE
);

CREATE TABLE content_redirects (
    kind TEXT NOT NULL,
    old_slug TEXT NOT NULL,
    slug TEXT NOT NULL,
    PRIMARY KEY (kind, old_slug),
    FOREIGN KEY (kind, slug) REFERENCES content (kind, slug) ON UPDATE CASCADE ON DELETE CASCADE
);

CREATE TABLE media (
    name TEXT PRIMARY KEY,
    visibility TEXT NOT NULL,
    size BIGINT NOT NULL,
    hash TEXT NOT NULL,
    bytes BYTEA NOT NULL
);

-- One row, raised by every change to the content.
CREATE TABLE content_generation (counter BIGINT NOT NULL);

INSERT INTO content_generation (counter) VALUES (0);

CREATE TABLE saved_templates (
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    slug TEXT NOT NULL,
    body TEXT NOT NULL, -- JSON
    PRIMARY KEY (person_id, slug)
);

-- Written before a job is sent to Slurm, so that it is never sent twice.
CREATE TABLE submissions (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    system TEXT NOT NULL,
    idempotency_key TEXT,
    request_hash TEXT NOT NULL,
    job_name TEXT NOT NULL,
    comment TEXT,
    draft TEXT NOT NULL, -- JSON
    state TEXT NOT NULL, -- sending, submitted, refused, unknown or lost
    job_id TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (person_id, system, idempotency_key)
);

CREATE INDEX submissions_by_state ON submissions (state, created_at);
CREATE INDEX submissions_by_person ON submissions (person_id, created_at);

-- Sums over the samples of one hour. Only their ratios mean something.
CREATE TABLE utilisation (
    system TEXT NOT NULL,
    hour BIGINT NOT NULL,
    cores BIGINT NOT NULL,
    used_cores BIGINT NOT NULL,
    gpus BIGINT NOT NULL,
    used_gpus BIGINT NOT NULL,
    PRIMARY KEY (system, hour)
);

CREATE TABLE notice_wishes (
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    job TEXT NOT NULL, -- SYSTEM/ID, or empty for all of the person's jobs
    events TEXT NOT NULL, -- some of started, ended, failed and email, with commas between
    since BIGINT NOT NULL,
    PRIMARY KEY (person_id, job)
);

CREATE TABLE notices (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    system TEXT NOT NULL,
    job_id TEXT,
    event TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    url TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    unread BIGINT NOT NULL
);

CREATE INDEX notices_by_person ON notices (person_id, created_at);

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    recipient TEXT NOT NULL, -- an address, or "webhook"
    reply_to TEXT,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    due BIGINT NOT NULL -- when to try to send it next
);
