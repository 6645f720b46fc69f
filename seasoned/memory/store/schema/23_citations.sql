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
CREATE UNIQUE INDEX citations_by_lesson ON citations (project, lesson, time, conversation, kind);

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

-- Word lists chose these, so none may be probed and released with no person.
UPDATE candidates SET reason_code = 'needs-a-person'
WHERE state = 'review' AND reason_code = 'yours-to-keep' AND id IN (SELECT id FROM findings);

CREATE TEMP TABLE said_or_failed AS
SELECT project, session, own_id, json_extract(each.value, '$[1]') AS time, each.value AS moment
FROM threads, json_each(moments) AS each
WHERE json_extract(each.value, '$[0]') = 'user' OR json_extract(each.value, '$[4]');
CREATE INDEX temp.said_or_failed_by_time ON said_or_failed (project, time);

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
    -- The one quotation goes to the latest conversation that holds its words.
    iif(
        place.value = coalesce(
            (
                SELECT holder.value FROM json_each(times) AS seen, said_or_failed AS at, json_each(conversations) AS holder
                WHERE at.project = findings.project AND at.time = seen.value AND holder.value IN (session, own_id)
                AND instr(moment, trim(json_quote(substr(quote, 1, 60)), '"')) ORDER BY at.time DESC LIMIT 1
            ),
            json_extract(conversations, '$[#-1]')
        ),
        quote, ''
    ), 0
FROM findings JOIN candidates USING (id), json_each(conversations) AS place WHERE memory NOT NULL;

-- The counts before and since a release held more: repeats within a conversation, and those of lessons written by hand.
CREATE TEMP TABLE counted AS
SELECT facts.project, lesson.key AS lesson, side.key AS kind, seen.value AS time
FROM facts, json_each(facts.value, '$.value.lessons') AS lesson, json_each(lesson.value) AS side,
    json_each(side.value) AS seen
WHERE facts.key = 'repeats';

UPDATE OR IGNORE citations SET kind = counted.kind FROM counted
WHERE (counted.project, counted.lesson, counted.time) = (citations.project, citations.lesson, citations.time);

INSERT OR IGNORE INTO citations
SELECT 'counted-' || counted.rowid, project, time, lesson,
    coalesce( -- a fork was counted as the conversation that it continues
        (
            SELECT conversation FROM citations AS own
            WHERE (own.project, own.lesson) = (counted.project, counted.lesson) AND conversation IN (session, own_id)
        ),
        (
            SELECT conversation FROM citations AS own
            WHERE (own.project, own.lesson) = (counted.project, counted.lesson) AND own.time < counted.time
            ORDER BY own.time DESC LIMIT 1
        ),
        session
    ),
    time, kind, '', 0
FROM counted JOIN said_or_failed USING (project, time)
WHERE (project, lesson, time) NOT IN (SELECT project, lesson, time FROM citations)
GROUP BY counted.rowid;

DROP TABLE said_or_failed;
DROP TABLE counted;
DROP TABLE findings;
DELETE FROM facts WHERE key IN ('scanned', 'repeats', 'read_conversations');

-- Notes on single episodes that were still to be pooled. The reading covers their conversations.
ALTER TABLE critiques DROP COLUMN lessons;
ALTER TABLE critiques DROP COLUMN done;
ALTER TABLE critiques DROP COLUMN steps_read;
