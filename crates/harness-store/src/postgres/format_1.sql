-- The collation "C" compares bytes.
CREATE TABLE harness_rig_format (version integer NOT NULL);

CREATE TABLE rows (
    scope   text COLLATE "C" NOT NULL,
    key     text COLLATE "C" NOT NULL,
    session text COLLATE "C",
    shelf   text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    bytes   bytea NOT NULL,
    PRIMARY KEY (scope, key)
);
CREATE INDEX rows_by_shelf ON rows (shelf, scope, key);
CREATE INDEX rows_by_session ON rows (scope, session, shelf, key);

CREATE TABLE entries (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope    text COLLATE "C" NOT NULL,
    time     bigint NOT NULL,
    session  text COLLATE "C",
    label    text COLLATE "C",
    decision text COLLATE "C",
    decider  text COLLATE "C",
    approver text COLLATE "C",
    bytes    bytea NOT NULL
);
CREATE INDEX entries_by_scope ON entries (scope, position);
CREATE INDEX entries_by_session ON entries (session, position) WHERE session IS NOT NULL;
CREATE INDEX entries_by_label ON entries (label, position) WHERE label IS NOT NULL;
CREATE INDEX entries_by_approver ON entries (approver, position) WHERE approver IS NOT NULL;
