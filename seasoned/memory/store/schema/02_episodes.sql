CREATE TABLE episodes (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    root TEXT NOT NULL,
    source TEXT NOT NULL,
    task TEXT NOT NULL,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    model TEXT NOT NULL,
    state TEXT NOT NULL,
    updated REAL NOT NULL,
    outcome TEXT,
    summary TEXT NOT NULL,
    lesson TEXT NOT NULL,
    verdict TEXT NOT NULL,
    basis TEXT NOT NULL,
    checks TEXT NOT NULL,
    plan TEXT NOT NULL,
    corrected INTEGER NOT NULL,
    shown TEXT NOT NULL,
    loaded TEXT NOT NULL,
    start_snapshot TEXT,
    end_snapshot TEXT,
    loss TEXT NOT NULL
);
CREATE INDEX episodes_by_time ON episodes (project, created);
CREATE INDEX episodes_by_activity ON episodes (source, updated);
CREATE INDEX open_episodes ON episodes (session) WHERE state = 'open';

CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    episode TEXT NOT NULL REFERENCES episodes (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    tool TEXT NOT NULL,
    input TEXT NOT NULL,
    output TEXT NOT NULL,
    exit_code INTEGER,
    failed INTEGER NOT NULL,
    cwd TEXT NOT NULL,
    snapshot TEXT,
    time REAL NOT NULL
);
CREATE INDEX steps_by_episode ON steps (episode, time);
