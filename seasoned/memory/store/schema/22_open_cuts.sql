-- Episodes in their first turn, which may yet turn out to belong to the episode before.
CREATE TABLE open_cuts (
    episode TEXT PRIMARY KEY REFERENCES episodes (id) ON DELETE CASCADE,
    earlier TEXT NOT NULL,
    was_open INTEGER NOT NULL  -- nothing but this episode's prompt had ended the earlier one
) WITHOUT ROWID;
