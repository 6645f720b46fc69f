-- A model's account of an episode. The reading took over its job, and nothing shows or reads it.
ALTER TABLE critiques DROP COLUMN account;
