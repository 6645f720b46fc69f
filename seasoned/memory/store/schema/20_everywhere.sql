-- A candidate that is released for all projects.
ALTER TABLE candidates ADD COLUMN everywhere INTEGER NOT NULL DEFAULT 0;
