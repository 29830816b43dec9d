CREATE TABLE quotas (
    system TEXT NOT NULL,
    owner TEXT NOT NULL, -- user:NAME or project:NAME
    place TEXT NOT NULL,
    measured_at BIGINT NOT NULL,
    quota TEXT NOT NULL, -- JSON
    PRIMARY KEY (system, owner, place)
);

-- The last reading of each day.
CREATE TABLE quota_history (
    system TEXT NOT NULL,
    owner TEXT NOT NULL,
    place TEXT NOT NULL,
    day BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    files BIGINT NOT NULL,
    PRIMARY KEY (system, owner, place, day)
);

CREATE INDEX quota_history_by_day ON quota_history (day);

CREATE TABLE purge_lists (
    system TEXT NOT NULL,
    tier TEXT NOT NULL,
    unix_name TEXT NOT NULL, -- empty in the row which says that the site's list covers everyone
    source TEXT NOT NULL, -- site or scan
    made_at BIGINT NOT NULL,
    list TEXT NOT NULL, -- JSON
    PRIMARY KEY (system, tier, unix_name, source)
);

CREATE TABLE help_requests (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL
);
