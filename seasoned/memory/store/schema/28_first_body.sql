-- What a candidate said before a person reworded it, so that the same evidence does not bring that text back.
ALTER TABLE candidates ADD COLUMN first_body TEXT NOT NULL DEFAULT '';
