-- Each symptom, with the commands and tools that failed in its episodes.
SELECT symptom, command, episode FROM symptoms LEFT JOIN stumbles USING (episode)
