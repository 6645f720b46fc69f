-- `triggers` takes the place of `trigger` and `due`. `memory/recall/written_triggers.py` defines the two functions.
ALTER TABLE memories ADD COLUMN triggers TEXT NOT NULL DEFAULT '[]';
UPDATE memories SET triggers = triggers_from("trigger", due);
DROP INDEX memories_with_triggers;
ALTER TABLE memories DROP COLUMN "trigger";
ALTER TABLE memories DROP COLUMN due;
-- The hook reads these rows before and after every call.
CREATE INDEX memories_with_triggers ON memories (project) WHERE triggers != '[]';

UPDATE candidates SET memory = with_triggers(memory) WHERE memory NOT NULL;

DROP TRIGGER releases_are_final;
UPDATE releases SET changes = with_triggers(changes);
CREATE TRIGGER releases_are_final BEFORE UPDATE ON releases BEGIN
    SELECT RAISE(ABORT, 'the release line is append-only');
END;
