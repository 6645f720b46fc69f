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

CREATE TABLE reviews (
    id TEXT PRIMARY KEY REFERENCES episodes (id) ON DELETE CASCADE,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    verdict TEXT NOT NULL,
    reason TEXT NOT NULL,
    cited TEXT NOT NULL,
    steps INTEGER NOT NULL
);

-- Each plan and each verification of an episode, in order.
CREATE TABLE milestones (
    id INTEGER PRIMARY KEY,
    episode TEXT NOT NULL REFERENCES episodes (id) ON DELETE CASCADE,
    time REAL NOT NULL,
    event TEXT NOT NULL, -- 'planned', or a verdict
    goal TEXT NOT NULL,
    draft TEXT NOT NULL
);
CREATE INDEX milestones_by_episode ON milestones (episode);

-- What `cases from-git` has tried, so that it can resume.
CREATE TABLE tried_commits (
    project TEXT NOT NULL,
    "commit" TEXT NOT NULL,
    command TEXT NOT NULL,
    loss TEXT NOT NULL, -- empty if it became a case
    PRIMARY KEY (project, "commit", command)
);
