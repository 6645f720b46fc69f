CREATE TABLE memories (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    description TEXT NOT NULL,
    body TEXT NOT NULL,
    "trigger" TEXT,
    sources TEXT NOT NULL,
    evidence TEXT NOT NULL,
    "release" TEXT NOT NULL,
    model TEXT NOT NULL,
    verified REAL,
    old_evidence INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    UNIQUE (project, name)
);

CREATE TABLE candidates (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    "action" TEXT NOT NULL,
    memory TEXT,
    replaces TEXT NOT NULL,
    origin TEXT NOT NULL,
    aim TEXT NOT NULL,
    rationale TEXT NOT NULL,
    episodes TEXT NOT NULL,
    symptoms TEXT NOT NULL,
    labels TEXT NOT NULL,
    rerun TEXT,
    file TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    tried TEXT NOT NULL
);
CREATE INDEX candidates_by_state ON candidates (project, state);

CREATE TABLE releases (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    summary TEXT NOT NULL,
    evidence TEXT NOT NULL,
    changes TEXT NOT NULL,
    candidate TEXT,
    undoes TEXT
);
CREATE INDEX releases_by_project ON releases (project);
CREATE TRIGGER releases_are_final BEFORE UPDATE ON releases BEGIN
    SELECT RAISE(ABORT, 'the release line is append-only');
END;
