ALTER TABLE threads ADD COLUMN host TEXT NOT NULL DEFAULT '';
-- As JSON: the period that a transcript tells of, which is null for episodes, and the periods that the user took back.
ALTER TABLE threads ADD COLUMN covers TEXT NOT NULL DEFAULT 'null';
ALTER TABLE threads ADD COLUMN rewound TEXT NOT NULL DEFAULT '[]';
UPDATE threads SET covers = json_array(started, json_extract(moments, '$[#-1][1]')) WHERE source NOT LIKE 'episodes %';
CREATE INDEX threads_by_id ON threads (project, own_id);

-- Conversations in which the host ran without its own interface: for a script, or for an editor.
CREATE TABLE headless (
    project TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (project, session)
) WITHOUT ROWID;

-- The next import compares these transcripts with the episodes that there are, and brings back what is missing.
UPDATE transcripts SET stamp = '';
