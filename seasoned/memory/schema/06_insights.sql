CREATE TABLE critiques (
    id TEXT PRIMARY KEY REFERENCES episodes (id) ON DELETE CASCADE,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    labels TEXT NOT NULL,
    symptoms TEXT NOT NULL,
    account TEXT NOT NULL
);
