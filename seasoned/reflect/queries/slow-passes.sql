-- Passes that took over twice the steps that are usual for their kind of task.
WITH passes AS (SELECT label, episode, steps FROM labels JOIN episodes ON id = episode WHERE verdict = 'passed'),
usual AS (SELECT label, avg(steps) AS steps FROM passes GROUP BY label)
SELECT 'slow-pass', 'task: ' || label, episode FROM passes JOIN usual USING (label) WHERE passes.steps > 2 * usual.steps
