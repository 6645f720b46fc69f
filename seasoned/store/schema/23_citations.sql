-- Where a lesson came up: one row for each prompt, error or command that a reading cited for it.
CREATE TABLE citations (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    lesson TEXT NOT NULL, -- the name of its memory or candidate
    conversation TEXT NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    rank INTEGER NOT NULL
);
CREATE INDEX citations_by_lesson ON citations (project, lesson, time);

-- How far each conversation has been read. A stale one is read again in the present pass.
CREATE TABLE conversations_read (
    project TEXT NOT NULL,
    conversation TEXT NOT NULL,
    began REAL NOT NULL,
    until REAL NOT NULL,
    stale INTEGER NOT NULL,
    PRIMARY KEY (project, conversation)
);

-- The id under which prompts show an item, and whether an answer has cited or dismissed it.
CREATE TABLE reading_items (
    project TEXT NOT NULL,
    "key" TEXT NOT NULL,
    id TEXT NOT NULL,
    settled INTEGER NOT NULL,
    PRIMARY KEY (project, "key")
);

ALTER TABLE candidates ADD COLUMN found_as TEXT NOT NULL DEFAULT '';
ALTER TABLE candidates ADD COLUMN rank REAL;
ALTER TABLE candidates ADD COLUMN personal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE probes ADD COLUMN fault TEXT NOT NULL DEFAULT '';

-- A finding becomes its candidate's kind and rank, and one citation for each of its conversations.
UPDATE candidates SET (found_as, rank) = (
    SELECT iif(kind IN ('failure', 'fact', 'procedure', 'instruction'), kind, 'rule'), rank / 1000.0 - 3
    FROM findings WHERE findings.id = candidates.id
) WHERE id IN (SELECT id FROM findings);

INSERT OR IGNORE INTO citations
SELECT findings.id || '-' || place.key, findings.project, findings.created, json_extract(memory, '$.name'), place.value,
    coalesce(
        (
            SELECT min(seen.value) FROM json_each(times) AS seen, threads
            WHERE threads.project = findings.project AND place.value IN (session, own_id)
            AND seen.value BETWEEN started AND json_extract(moments, '$[#-1][1]')
        ),
        json_extract(times, '$[' || place.key || ']'), json_extract(times, '$[#-1]'), findings.created
    ),
    CASE kind WHEN 'failure' THEN 'failed' WHEN 'fact' THEN 'used' WHEN 'instruction' THEN 'used' ELSE 'said' END,
    iif(place.key = json_array_length(conversations) - 1, quote, ''), 0
FROM findings JOIN candidates USING (id), json_each(conversations) AS place WHERE memory NOT NULL;

DROP TABLE findings;
DELETE FROM facts WHERE key IN ('scanned', 'repeats', 'read_conversations');

-- Notes on single episodes that were still to be pooled. The reading covers their conversations.
ALTER TABLE critiques DROP COLUMN lessons;
ALTER TABLE critiques DROP COLUMN done;
ALTER TABLE critiques DROP COLUMN steps_read;
