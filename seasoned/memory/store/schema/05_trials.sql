CREATE TABLE trials (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    case_id TEXT NOT NULL,
    arm TEXT NOT NULL,
    passed INTEGER,
    steps INTEGER NOT NULL,
    evidence TEXT NOT NULL,
    finished INTEGER NOT NULL,
    paid_by TEXT NOT NULL,
    shown TEXT NOT NULL,
    loaded TEXT NOT NULL,
    changed TEXT NOT NULL,
    diff TEXT NOT NULL,
    final_message TEXT NOT NULL,
    transcript TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL
);
CREATE INDEX trials_by_arm ON trials (case_id, arm);
CREATE INDEX trials_by_payer ON trials (project, paid_by);

-- A judge's comparison of two runs of a rubric case: 1 if the second is better, -1 if the first is, 0 for a tie.
CREATE TABLE judgements (
    first TEXT NOT NULL REFERENCES trials (id) ON DELETE CASCADE,
    second TEXT NOT NULL REFERENCES trials (id) ON DELETE CASCADE,
    preference INTEGER NOT NULL,
    PRIMARY KEY (first, second)
);

CREATE TABLE decisions (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    candidate TEXT NOT NULL,
    subject TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    evidence TEXT,
    aim TEXT,
    diff TEXT NOT NULL,
    targets TEXT NOT NULL,
    guards TEXT NOT NULL,
    trials_without TEXT NOT NULL,
    trials_with TEXT NOT NULL,
    fixed TEXT NOT NULL,
    broken TEXT NOT NULL,
    intended_share REAL,
    runs INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL
);
CREATE INDEX decisions_by_candidate ON decisions (candidate);
CREATE INDEX decisions_by_time ON decisions (project, created);
