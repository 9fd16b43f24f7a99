CREATE TABLE rows (
    scope   TEXT NOT NULL,
    key     TEXT NOT NULL,
    session TEXT,
    shelf   TEXT NOT NULL,
    version INTEGER NOT NULL,
    bytes   BLOB NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT;
CREATE INDEX rows_by_shelf ON rows (shelf, scope, key);
CREATE INDEX rows_by_session ON rows (scope, session, shelf, key);

-- Without AUTOINCREMENT, deleting the last entry would free its position.
CREATE TABLE entries (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    scope    TEXT NOT NULL,
    time     INTEGER NOT NULL,
    session  TEXT,
    label    TEXT,
    decision TEXT,
    decider  TEXT,
    approver TEXT,
    bytes    BLOB NOT NULL
) STRICT;
CREATE INDEX entries_by_scope ON entries (scope);
CREATE INDEX entries_by_session ON entries (session) WHERE session IS NOT NULL;
CREATE INDEX entries_by_label ON entries (label) WHERE label IS NOT NULL;
CREATE INDEX entries_by_approver ON entries (approver) WHERE approver IS NOT NULL;
