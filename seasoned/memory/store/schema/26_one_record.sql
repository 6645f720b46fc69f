-- Steps become the one record. A step belongs to an episode, to a thread that a transcript tells of, or to both.
ALTER TABLE threads ADD COLUMN root TEXT NOT NULL DEFAULT '';

CREATE TABLE all_steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    episode TEXT REFERENCES episodes (id) ON DELETE CASCADE,  -- without one, only excerpts are kept
    thread INTEGER REFERENCES threads (id) ON DELETE SET NULL,
    taken_back INTEGER NOT NULL DEFAULT 0,  -- hooks saw it, and then the user rewound it
    findings TEXT,  -- as JSON, what its output showed; null until it is examined
    kind TEXT NOT NULL,
    time REAL NOT NULL,
    tool TEXT NOT NULL,
    exit_code INTEGER,
    failed INTEGER NOT NULL,
    unsandboxed INTEGER NOT NULL,
    cwd TEXT NOT NULL,
    snapshot TEXT,
    input TEXT NOT NULL,
    output TEXT NOT NULL
);
INSERT INTO all_steps (id, episode, kind, time, tool, exit_code, failed, unsandboxed, cwd, snapshot, input, output)
SELECT id, episode, kind, time, tool, exit_code, failed, unsandboxed, cwd, snapshot, input, output FROM steps;
DROP TABLE steps;
ALTER TABLE all_steps RENAME TO steps;
CREATE INDEX steps_by_episode ON steps (episode, time) WHERE episode NOT NULL;
CREATE INDEX steps_by_thread ON steps (thread) WHERE thread NOT NULL;
CREATE INDEX unexamined_steps ON steps (episode) WHERE findings IS NULL;
CREATE TRIGGER delete_unclaimed_step AFTER UPDATE OF episode, thread ON steps
WHEN NEW.episode IS NULL AND NEW.thread IS NULL
BEGIN
    DELETE FROM steps WHERE id = NEW.id;
END;

-- These threads were copies of steps. One that names its host lacks the prompts that the user rewound.
UPDATE steps SET taken_back = 1 WHERE id IN (
    SELECT steps.id FROM threads
    JOIN episodes ON episodes.project = threads.project AND episodes.session = own_id AND episodes.source = 'hook'
    JOIN steps ON episode = episodes.id AND kind IN ('prompt', 'correction')
    WHERE threads.source LIKE 'episodes %' AND threads.host != '' AND time < json_extract(moments, '$[#-1][1]')
    AND NOT EXISTS (
        SELECT 1 FROM json_each(moments)
        WHERE json_extract(value, '$[0]') = 'user' AND instr(json_extract(value, '$[2]'), substr(input, 1, 1000)) = 1
    )
);
DELETE FROM sources WHERE source LIKE 'episodes %';

-- A moment was [kind, time, text, tool, failed, flagged, errors, unsandboxed, created, planted, cwd, changes, output].
-- Where several files held one thread, a moment that they share is kept with the one that was read last.
WITH moments AS (
    SELECT threads.id AS thread, each.key AS number, each.value AS moment, max(threads.id) OVER (
        PARTITION BY project, own_id, json_extract(each.value, '$[0]', '$[1]', '$[2]')
    ) AS last_thread
    FROM threads, json_each(threads.moments) AS each
)
INSERT INTO steps (thread, kind, time, input, tool, failed, unsandboxed, cwd, output, findings)
SELECT
    thread,
    CASE json_extract(moment, '$[0]')
        WHEN 'user' THEN 'prompt'
        WHEN 'reply' THEN 'message'
        WHEN 'tool' THEN iif(json_extract(moment, '$[3]') GLOB 'mcp__*', 'mcp', 'other')
        ELSE json_extract(moment, '$[0]')
    END,
    json_extract(moment, '$[1]'),
    ifnull(json_extract(moment, '$[2]'), ''),
    ifnull(json_extract(moment, '$[3]'), ''),
    ifnull(json_extract(moment, '$[5]'), 0),
    ifnull(json_extract(moment, '$[7]'), 0),
    ifnull(json_extract(moment, '$[10]'), ''),
    ifnull(json_extract(moment, '$[12]'), ''),
    json_extract(moment, '$[4]', '$[6]', '$[9]', '$[8]', '$[11]')
FROM moments WHERE thread = last_thread ORDER BY thread, number;

UPDATE threads SET covers = json_array(
    json_extract(covers, '$[0]'), max(json_extract(covers, '$[1]'), ifnull(json_extract(moments, '$[#-1][1]'), 0))
);
ALTER TABLE threads DROP COLUMN moments;
