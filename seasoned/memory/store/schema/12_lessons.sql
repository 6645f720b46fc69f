-- What has been read into a project's history: a transcript, or the episodes of one conversation.
CREATE TABLE sources (
    project TEXT NOT NULL,
    source TEXT NOT NULL,
    stamp TEXT NOT NULL,
    path TEXT NOT NULL, -- of a transcript that is this project's
    taken REAL NOT NULL,
    PRIMARY KEY (project, source)
);

-- One agent's part of a conversation, reduced to its moments.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    source TEXT NOT NULL,
    session TEXT NOT NULL,
    own_id TEXT NOT NULL,
    forked_from TEXT NOT NULL,
    opening TEXT NOT NULL,
    started REAL NOT NULL,
    length INTEGER NOT NULL,
    moments TEXT NOT NULL,
    FOREIGN KEY (project, source) REFERENCES sources (project, source) ON DELETE CASCADE
);
CREATE INDEX threads_by_source ON threads (project, source);

-- Where the lesson of a candidate came up. It shares the candidate's id.
CREATE TABLE findings (
    id TEXT PRIMARY KEY REFERENCES candidates (id) ON DELETE CASCADE,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    kind TEXT NOT NULL,
    "key" TEXT NOT NULL,
    text TEXT NOT NULL,
    rank INTEGER,
    conversations TEXT NOT NULL,
    times TEXT NOT NULL,
    quote TEXT NOT NULL
);
CREATE INDEX findings_by_project ON findings (project);

CREATE INDEX episodes_by_session ON episodes (project, session);

-- Replays may warn about a user's own rule, and never reject it. Those that they did reject are offered again.
UPDATE candidates SET state = 'review', reason = 'It is your own rule, so you decide. The replays say: ' || reason
WHERE origin = 'correction' AND state = 'rejected' AND reason NOT LIKE 'Rejected by a person%'
AND id IN (SELECT candidate FROM decisions WHERE outcome = 'reject' AND trials_without != '[]');
