CREATE TABLE trials (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    case_id TEXT NOT NULL,
    arm TEXT NOT NULL,
    passed INTEGER,
    steps INTEGER NOT NULL,
    evidence TEXT NOT NULL,
    loaded TEXT NOT NULL,
    transcript TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL
);
CREATE INDEX trials_by_arm ON trials (case_id, arm);

CREATE TABLE decisions (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    candidate TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    diff TEXT NOT NULL,
    targets TEXT NOT NULL,
    guards TEXT NOT NULL,
    trials_without TEXT NOT NULL,
    trials_with TEXT NOT NULL,
    fixed TEXT NOT NULL,
    broken TEXT NOT NULL,
    intended_share REAL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL
);
CREATE INDEX decisions_by_candidate ON decisions (candidate);
