-- For programs that send data in. Each can do one thing, for one system.
CREATE TABLE feed_tokens (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    purpose TEXT NOT NULL,
    system TEXT NOT NULL,
    hostlist TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- The last report of each node.
CREATE TABLE health_reports (
    system TEXT NOT NULL,
    node TEXT NOT NULL,
    source TEXT NOT NULL, -- probe, pasted or forgotten
    reported_at BIGINT NOT NULL,
    inventory TEXT NOT NULL, -- JSON
    counters TEXT NOT NULL, -- JSON
    PRIMARY KEY (system, node)
);

CREATE INDEX health_reports_by_time ON health_reports (reported_at);

CREATE TABLE health_findings (
    id TEXT PRIMARY KEY,
    system TEXT NOT NULL,
    topic TEXT NOT NULL, -- its node, check and subject
    finding TEXT NOT NULL, -- JSON
    opened_at BIGINT NOT NULL,
    cleared_at BIGINT
);

CREATE UNIQUE INDEX health_findings_open ON health_findings (system, topic) WHERE cleared_at IS NULL;
CREATE INDEX health_findings_by_end ON health_findings (system, cleared_at);

-- By topic, so that one also covers a finding that comes and goes.
CREATE TABLE health_acknowledgements (
    system TEXT NOT NULL,
    topic TEXT NOT NULL,
    note TEXT NOT NULL,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    PRIMARY KEY (system, topic)
);

CREATE TABLE health_snapshots (
    system TEXT NOT NULL,
    slot BIGINT NOT NULL,
    taken_at BIGINT NOT NULL,
    readings TEXT NOT NULL, -- JSON
    PRIMARY KEY (system, slot)
);

-- How many samples of one day found a part in each state. Only their ratios mean something.
CREATE TABLE uptime (
    system TEXT NOT NULL,
    part TEXT NOT NULL,
    day TEXT NOT NULL,
    up BIGINT NOT NULL,
    degraded BIGINT NOT NULL,
    down BIGINT NOT NULL,
    PRIMARY KEY (system, part, day)
);

CREATE TABLE benchmark_runs (
    id TEXT PRIMARY KEY,
    system TEXT NOT NULL,
    state TEXT NOT NULL, -- waiting, complete, failed or cut_short
    created_at BIGINT NOT NULL,
    ordinal BIGINT NOT NULL, -- orders the runs of one second
    suite TEXT, -- for a run that the portal started
    is_baseline BIGINT NOT NULL,
    facts TEXT NOT NULL, -- JSON
    fingerprint TEXT NOT NULL,
    raw BYTEA,
    UNIQUE (system, fingerprint)
);

CREATE UNIQUE INDEX benchmark_runs_waiting ON benchmark_runs (system) WHERE state = 'waiting';
