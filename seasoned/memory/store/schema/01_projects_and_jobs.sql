CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    root TEXT NOT NULL
);

-- Small facts about a project that need no table of their own, as JSON.
CREATE TABLE facts (
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (project, key)
);

CREATE TABLE jobs (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, kind, subject)
);

CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    purpose TEXT NOT NULL,
    usd REAL NOT NULL,
    tokens INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX ledger_by_day ON ledger (day);
