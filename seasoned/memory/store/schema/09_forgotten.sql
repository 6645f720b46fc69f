-- Stretches of work that a person erased, so that no import brings them back. No text is kept.
CREATE TABLE forgotten (
    project TEXT NOT NULL,
    conversation TEXT NOT NULL, -- a digest of its id; empty for any conversation
    since REAL NOT NULL,
    until REAL NOT NULL,
    PRIMARY KEY (project, conversation, since, until)
) WITHOUT ROWID;
