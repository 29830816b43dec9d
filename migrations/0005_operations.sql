-- An admin has set unix_name, so the provider's claim does not change it.
ALTER TABLE people ADD COLUMN is_mapped BIGINT NOT NULL DEFAULT 0;
ALTER TABLE people ADD COLUMN is_disabled BIGINT NOT NULL DEFAULT 0;

-- The mail server may have taken it, so only an admin sends it again.
ALTER TABLE outbox ADD COLUMN may_be_sent BIGINT NOT NULL DEFAULT 0;

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    microseconds BIGINT NOT NULL, -- since 1970
    person_id TEXT, -- none for the command line
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);

CREATE INDEX audit_by_time ON audit (microseconds);
