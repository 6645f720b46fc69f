CREATE TABLE critiques (
    id TEXT PRIMARY KEY REFERENCES episodes (id) ON DELETE CASCADE,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    labels TEXT NOT NULL,
    symptoms TEXT NOT NULL,
    account TEXT NOT NULL,
    stumbles TEXT NOT NULL
);
CREATE INDEX critiques_by_project ON critiques (project);

CREATE TABLE queries (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    sql TEXT NOT NULL,
    origin TEXT NOT NULL,
    UNIQUE (project, name, version)
);

CREATE TABLE attempts (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    subject TEXT NOT NULL,
    evidence TEXT NOT NULL,
    candidate TEXT
);
CREATE INDEX attempts_by_project ON attempts (project);

CREATE INDEX corrections ON steps (episode) WHERE kind = 'correction';
CREATE INDEX candidates_by_name ON candidates (project, json_extract(memory, '$.name'));
