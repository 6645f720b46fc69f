-- Where each conversation stands between two intakes.
CREATE TABLE conversations (
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    episode TEXT,
    briefed TEXT NOT NULL,  -- the memories in its briefing, as JSON
    hooked INTEGER NOT NULL,  -- hooks recorded its work, so its transcript is not imported
    PRIMARY KEY (session, project)
);

-- Fingerprints of the events taken in, so that each counts once.
CREATE TABLE taken_events (
    key TEXT PRIMARY KEY,
    expires REAL,
    unanswered INTEGER NOT NULL DEFAULT 0  -- a call whose result its transcript did not have yet
) WITHOUT ROWID;
CREATE INDEX expiring_events ON taken_events (expires) WHERE expires IS NOT NULL;

CREATE TABLE transcripts (
    path TEXT PRIMARY KEY,  -- a fingerprint of it
    stamp TEXT NOT NULL,
    cut_short TEXT  -- the episode that was closed only because the file ended
);
