-- State that earlier versions stored as an English sentence becomes a code. See `memory/store/codes.py`.
ALTER TABLE candidates ADD COLUMN reason_code TEXT NOT NULL DEFAULT '';
UPDATE candidates SET reason_code = CASE
    WHEN reason = 'Replays are off, so a person decides.' THEN 'replays-off'
    WHEN reason GLOB 'It waits for a case of its kind *' THEN 'too-few-cases'
    WHEN reason = 'You decide whether to keep it.' THEN 'yours-to-keep'
    WHEN reason GLOB 'Today''s budget has no room *budget.usd *' THEN 'budget-usd'
    WHEN reason GLOB 'Today''s budget has no room *budget.tokens *' THEN 'budget-tokens'
    WHEN reason GLOB 'Today''s budget has no room *budget.runs *' THEN 'budget-runs'
    WHEN reason = 'Approved by a person.' THEN 'approved-by-person'
    WHEN reason GLOB 'Rejected by a person.*' THEN 'rejected-by-person'
    WHEN reason = 'Reworded by a person.' THEN 'reworded-by-person'
    ELSE ''
END;

CREATE TEMP TABLE loss_codes (label TEXT PRIMARY KEY, code TEXT NOT NULL);
INSERT INTO loss_codes VALUES
    ('no check', 'no-check'),
    ('no snapshot', 'no-snapshot'),
    ('no task', 'no-task'),
    ('no sandbox', 'no-sandbox'),
    ('needs the live checkout', 'needs-live-checkout'),
    ('check timed out', 'timed-out'),
    ('check proves nothing', 'proves-nothing'),
    ('already passed at the start', 'already-passed'),
    ('fails at the end', 'fails-at-end'),
    ('changes no test', 'no-tests-changed'),
    ('changes only tests', 'no-code-changed'),
    ('too large', 'too-large');
UPDATE episodes SET loss = coalesce((SELECT code FROM loss_codes WHERE label = loss), loss);
UPDATE tried_commits SET loss = coalesce((SELECT code FROM loss_codes WHERE label = loss), loss);
DROP TABLE loss_codes;
