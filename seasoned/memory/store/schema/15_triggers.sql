-- When a memory stops the agent: a list of `Due`.
ALTER TABLE memories ADD COLUMN due TEXT NOT NULL DEFAULT '[]';
ALTER TABLE memories ADD COLUMN quiet INTEGER NOT NULL DEFAULT 0;

-- The hook reads these rows before every call.
CREATE INDEX memories_with_triggers ON memories (project) WHERE due != '[]';

CREATE TABLE firings (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    created REAL NOT NULL,
    memory TEXT NOT NULL,
    "before" TEXT NOT NULL,
    subject TEXT NOT NULL,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    outcome TEXT NOT NULL
);
CREATE INDEX firings_by_memory ON firings (project, memory, created);
