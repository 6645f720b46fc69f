-- These let "Is it helping?" go through a long history without reading its rows.
CREATE INDEX episodes_by_memory ON episodes (project, shown, loaded);
CREATE INDEX episodes_by_source ON episodes (project, source, updated, created, session, id);
