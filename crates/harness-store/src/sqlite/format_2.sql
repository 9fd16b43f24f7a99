CREATE INDEX entries_by_time ON entries (time);

-- Most rows are only read by key, and an entry here for each would cost every commit one more page.
DROP INDEX rows_by_shelf;
CREATE INDEX rows_by_shelf ON rows (shelf, scope, key) WHERE shelf <> 'unlisted';
