-- When a conversation was last read from its start. A lesson that came later was not looked for in it.
ALTER TABLE conversations_read ADD COLUMN checked REAL NOT NULL DEFAULT 0;
UPDATE conversations_read SET checked = strftime('%s', 'now');

-- The state, reason and code that a person's rejection replaced, so that it can be undone.
ALTER TABLE candidates ADD COLUMN before_rejection TEXT NOT NULL DEFAULT '{}';

-- A rollback of a rollback names the first release, where it used to quote the whole chain with all its reasons.
CREATE TEMP TABLE retold AS
WITH RECURSIVE chain (id, told, depth, first, reason) AS (
    SELECT id, summary, 0, id || ' (' || summary || ')', '' FROM releases WHERE undoes IS NULL
    UNION ALL
    SELECT releases.id, summary, depth + 1, first,
        substr(summary, length('Roll back ' || chain.id || ' (' || told || ')') + 1)
    FROM releases JOIN chain ON undoes = chain.id
)
SELECT id, iif(depth % 2, 'Roll back ', 'Restore ') || first || reason AS summary FROM chain WHERE depth > 1;

DROP TRIGGER releases_are_final;
UPDATE releases SET summary = (SELECT summary FROM retold WHERE id = releases.id) WHERE id IN (SELECT id FROM retold);
CREATE TRIGGER releases_are_final BEFORE UPDATE ON releases BEGIN
    SELECT RAISE(ABORT, 'the release line is append-only');
END;
DROP TABLE retold;
