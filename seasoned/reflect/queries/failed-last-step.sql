-- Work whose last command failed, with how that command began.
WITH last AS (SELECT episode, max(number), failed, input FROM steps WHERE kind = 'shell' GROUP BY episode)
SELECT 'ended-on-a-failure', substr(input, 1, 30), episode FROM last WHERE failed
