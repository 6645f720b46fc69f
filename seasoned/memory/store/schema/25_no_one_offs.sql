-- Nothing judges a lesson to be a one-off any more. Like a pooled one, it stays rejected, and not by a person.
UPDATE candidates SET reason_code = 'pooled' WHERE reason_code = 'one-off';
