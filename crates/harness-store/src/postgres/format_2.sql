CREATE INDEX entries_by_time ON entries (time, position);
