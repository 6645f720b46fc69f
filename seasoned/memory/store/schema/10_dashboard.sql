-- These let the dashboard count a long history without reading its rows.
CREATE INDEX episodes_by_verdict ON episodes (project, verdict, created);
CREATE INDEX episodes_by_loss ON episodes (project, loss, id);
CREATE INDEX checked_episodes ON episodes (project) WHERE checks != '[]';
CREATE INDEX ledger_by_project ON ledger (project, day, usd, tokens, runs);
CREATE INDEX releases_by_undone ON releases (undoes) WHERE undoes NOT NULL;
