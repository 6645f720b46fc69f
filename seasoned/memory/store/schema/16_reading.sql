-- What a model found when it read an episode.
ALTER TABLE critiques ADD COLUMN lessons TEXT NOT NULL DEFAULT '[]';
ALTER TABLE critiques ADD COLUMN done TEXT NOT NULL DEFAULT '[]';
ALTER TABLE critiques ADD COLUMN steps_read INTEGER NOT NULL DEFAULT 0;

-- The files that a memory depends on, and a skill's reference file.
ALTER TABLE memories ADD COLUMN files TEXT NOT NULL DEFAULT '[]';
ALTER TABLE memories ADD COLUMN reference TEXT NOT NULL DEFAULT '';
