-- One next action of a model at a recorded moment, with or without a lesson.
CREATE TABLE probes (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    paid_by TEXT NOT NULL,
    subject TEXT NOT NULL,
    prompt TEXT NOT NULL,
    conversation TEXT NOT NULL,
    moment TEXT NOT NULL,
    role TEXT NOT NULL,
    situation TEXT NOT NULL,
    recorded TEXT NOT NULL,
    with_lesson INTEGER NOT NULL,
    action TEXT NOT NULL,
    passed INTEGER,
    grader TEXT NOT NULL,
    input_tokens INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    usd REAL NOT NULL
);
CREATE INDEX probes_by_payer ON probes (project, paid_by);

ALTER TABLE decisions ADD COLUMN probes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE decisions ADD COLUMN choice TEXT NOT NULL DEFAULT '';
