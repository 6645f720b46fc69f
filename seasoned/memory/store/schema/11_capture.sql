ALTER TABLE steps ADD COLUMN unsandboxed INTEGER NOT NULL DEFAULT 0;

-- Retention counts from here, so what is stored already gets a full period.
ALTER TABLE episodes ADD COLUMN taken_in REAL NOT NULL DEFAULT 0;
UPDATE episodes SET taken_in = CAST(strftime('%s', 'now') AS REAL);
