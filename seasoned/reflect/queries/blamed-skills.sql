-- Skills that were loaded in work that failed or was corrected.
SELECT 'skill-did-not-help', skill, episode FROM loads JOIN episodes ON id = episode
WHERE corrected OR (verdict = 'failed' AND id NOT IN (SELECT episode FROM symptoms WHERE symptom = 'passing-fault'))
