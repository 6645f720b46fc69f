-- Whether an episode changed the project's files. A question that changed none does not count in a pass rate.
ALTER TABLE episodes ADD COLUMN edited INTEGER;

UPDATE episodes SET edited = CASE
    WHEN EXISTS (SELECT 1 FROM cases WHERE episode = episodes.id) THEN 1
    WHEN source = 'hook' AND start_snapshot NOT NULL AND end_snapshot NOT NULL THEN start_snapshot != end_snapshot
    WHEN start_snapshot != end_snapshot THEN 1
    ELSE (SELECT max(kind = 'edit') FROM steps WHERE episode = episodes.id)
END WHERE verdict != 'unknown';

-- Pass rates are counted from this index alone.
DROP INDEX episodes_by_verdict;
CREATE INDEX episodes_by_verdict ON episodes (project, verdict, created, basis, edited, outcome);
