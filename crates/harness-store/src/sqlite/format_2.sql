CREATE INDEX entries_by_time ON entries (time);

-- Most rows are only read by key, and an entry here for each would cost every commit one more page.
DROP INDEX rows_by_shelf;
CREATE INDEX rows_by_shelf ON rows (shelf, scope, key) WHERE shelf <> 'unlisted';

-- With the session first, it also tells whether any scope still has a session of some name. Keys are
-- random, so without those that are only read by key, a commit's entries lie on one page.
DROP INDEX rows_by_session;
CREATE INDEX rows_by_session ON rows (session, scope, shelf, iif(shelf = 'unlisted', '', key));

-- See `names.rs`.
CREATE TABLE names (
    id    INTEGER PRIMARY KEY,
    name  TEXT NOT NULL UNIQUE,
    alias TEXT NOT NULL UNIQUE
) STRICT;
INSERT INTO names (name, alias) SELECT name, name FROM (
    SELECT scope AS name FROM rows UNION SELECT session FROM rows UNION SELECT scope FROM entries
    UNION SELECT session FROM entries WHERE session IS NOT NULL
    UNION SELECT label FROM entries WHERE label IS NOT NULL
) WHERE name IS NOT NULL;

-- See `packing.rs`. A rig has never written such bytes.
UPDATE rows SET bytes = unhex('FF' || hex(bytes)) WHERE substr(bytes, 1, 1) IN (x'28', x'FF');
UPDATE entries SET bytes = unhex('FF' || hex(bytes)) WHERE substr(bytes, 1, 1) IN (x'28', x'FF');
