-- What one day's jobs used, as Slurm showed them to one user. It can always be read again.
CREATE TABLE usage_days (
    system TEXT NOT NULL,
    reader TEXT NOT NULL,
    project TEXT NOT NULL, -- empty for the reader's own jobs
    starts_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    sums TEXT NOT NULL, -- JSON
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (system, reader, project, starts_at)
);

CREATE INDEX usage_days_by_expiry ON usage_days (expires_at);
