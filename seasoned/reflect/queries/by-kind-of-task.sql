-- Each symptom, with the kinds of task in which it shows.
SELECT symptom, 'task: ' || label, episode FROM symptoms JOIN labels USING (episode)
