-- What was last seen of people's files. A shelf is one folder of skills.
CREATE TABLE skill_files (
    shelf TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    problem TEXT,
    export TEXT, -- for an export that lies in a checkout: its name, and that checkout's project
    exported_in TEXT,
    PRIMARY KEY (shelf, path)
) WITHOUT ROWID;
CREATE INDEX skill_files_by_export ON skill_files (export) WHERE export NOT NULL;

-- Every skill that can be served. A learned one has its project as its shelf, and no path.
CREATE TABLE skills (
    id INTEGER PRIMARY KEY,
    shelf TEXT NOT NULL,
    path TEXT NOT NULL,
    precedence INTEGER NOT NULL, -- of the skills with one name, the lowest is served
    name TEXT NOT NULL,
    evidence TEXT NOT NULL,
    pinned INTEGER NOT NULL DEFAULT 0,
    description TEXT NOT NULL,
    claim TEXT NOT NULL DEFAULT '', -- what an export's evidence file says, in words
    UNIQUE (shelf, path, name)
);
CREATE INDEX skills_by_name ON skills (name, shelf, precedence, path);
CREATE INDEX skills_in_order ON skills (pinned DESC, precedence, name);

-- Two tables, since BM25 discounts by a row's whole length, and a long body must not bury a good description.
CREATE VIRTUAL TABLE skill_heads USING fts5 (name, description, tokenize = 'porter unicode61');
-- `original` is set where splitting into bigrams changed the text.
CREATE VIRTUAL TABLE skill_bodies USING fts5 (body, original UNINDEXED, tokenize = 'porter unicode61');

CREATE TRIGGER unindex_skill AFTER DELETE ON skills BEGIN
    DELETE FROM skill_heads WHERE rowid = old.id;
    DELETE FROM skill_bodies WHERE rowid = old.id;
END;

-- Learned skills are indexed in plain SQL, so that any connection may write them. Inserting into this view does what
-- `hook.terms.with_bigrams` does. Each `substr` walks the text, so only the first 6,000 characters are split.
CREATE VIEW learned_skill AS SELECT project, name, evidence, pinned, description, body FROM memories WHERE 0;
CREATE TRIGGER index_learned_skill INSTEAD OF INSERT ON learned_skill BEGIN
    DELETE FROM skills WHERE shelf = new.project AND path = '' AND name = new.name;
    INSERT INTO skills (shelf, path, precedence, name, evidence, pinned, description)
    VALUES (new.project, '', iif(new.project = '*', -1, -2), new.name, new.evidence, new.pinned, new.description);
    INSERT INTO skill_bodies (rowid, body, original) VALUES (last_insert_rowid(), (
        WITH RECURSIVE
            source (text, cjk) AS (SELECT new.description || char(1) || new.body, '[぀-ヿ㐀-鿿가-힣]'),
            pairs (at, pair) AS (
                SELECT 1, substr(text, 1, 2) FROM source
                UNION ALL
                SELECT at + 1, substr(text, at + 1, 2) FROM pairs, source WHERE at < 6000 AND length(pair) = 2
            )
        SELECT iif(text GLOB '*' || cjk || '*', (
            SELECT group_concat(CASE
                WHEN pair GLOB cjk || cjk THEN ' ' || pair || ' '
                WHEN pair GLOB cjk || '*' THEN ' ' || substr(pair, 1, 1) || ' '
                ELSE substr(pair, 1, 1)
            END, '') FROM pairs
        ) || substr(text, 6001), text) FROM source
    ), NULL);
    INSERT INTO skill_heads (rowid, name, description)
    SELECT rowid, new.name, substr(body, 1, instr(body, char(1))) FROM skill_bodies WHERE rowid = last_insert_rowid();
END;

CREATE TRIGGER index_new_memory AFTER INSERT ON memories WHEN new.kind = 'skill' BEGIN
    INSERT INTO learned_skill VALUES (new.project, new.name, new.evidence, new.pinned, new.description, new.body);
END;
CREATE TRIGGER index_changed_memory AFTER UPDATE OF project, name, kind, evidence, pinned, description, body ON memories
BEGIN
    DELETE FROM skills WHERE shelf = old.project AND path = '' AND name = old.name;
    INSERT INTO learned_skill SELECT new.project, new.name, new.evidence, new.pinned, new.description, new.body
    WHERE new.kind = 'skill';
END;
CREATE TRIGGER unindex_memory AFTER DELETE ON memories BEGIN
    DELETE FROM skills WHERE shelf = old.project AND path = '' AND name = old.name;
END;

-- Whether an export is served depends on the project's own memories, so a change to one has the file read again.
CREATE TRIGGER hide_export AFTER INSERT ON memories BEGIN
    DELETE FROM skills WHERE (shelf, path) IN (
        SELECT shelf, path FROM skill_files WHERE export = new.name AND new.project IN (exported_in, '*')
    );
    UPDATE skill_files SET stamp = '' WHERE export = new.name;
END;
CREATE TRIGGER reread_export AFTER DELETE ON memories BEGIN
    UPDATE skill_files SET stamp = '' WHERE export = old.name;
END;
