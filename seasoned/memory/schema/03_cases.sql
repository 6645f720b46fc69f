CREATE TABLE cases (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    root TEXT NOT NULL,
    origin TEXT NOT NULL,
    task TEXT NOT NULL,
    start TEXT NOT NULL,
    "end" TEXT,
    overlay TEXT NOT NULL,
    checks TEXT NOT NULL,
    rubric TEXT NOT NULL,
    episode TEXT,
    "commit" TEXT,
    held_out INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX cases_by_project ON cases (project, state);
CREATE INDEX cases_by_episode ON cases (episode);
