-- The ledger. docs/formats.md describes it. A class's name has no type, so that numbers stay numbers.
PRAGMA user_version = 1;

CREATE TABLE items (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    origin TEXT UNIQUE,                     -- A hash by which an input that comes again is known.
    content TEXT,                           -- A hash under which a detector's pile may hold it.
    time REAL NOT NULL,
    week TEXT NOT NULL,

    text TEXT,
    vector BLOB,
    reading TEXT,                           -- JSON: a file's supplied words, and its encoding.
    group_name TEXT,
    erased INTEGER NOT NULL DEFAULT 0,      -- The text is no longer kept.
    teaches INTEGER NOT NULL DEFAULT 1,

    sha256 TEXT,                            -- Of its file.
    size INTEGER,
    folder TEXT,                            -- Where the file was last seen, in the sorted folder.
    name TEXT,
    present INTEGER NOT NULL DEFAULT 0,
    misplaced INTEGER NOT NULL DEFAULT 0,   -- The file has yet to follow the label.
    batch TEXT,                             -- Under `split`: the file that it was cut from, or '' for its own,
    first_page INTEGER,                     -- and its pages there.
    last_page INTEGER,

    version INTEGER NOT NULL,
    judged REAL NOT NULL,
    verdict TEXT NOT NULL,                  -- JSON, with the classes' names of that time.
    closest,
    risk REAL,                              -- NULL if no limit would file it.
    outcome TEXT NOT NULL,
    max_error REAL,                         -- The cap under which it was filed,
    audit_chance REAL,                      -- and the chance that it had of an audit.

    position BLOB,                          -- For choosing questions: its count of parts and their float16,
    doubt REAL,                             -- how close its two likeliest classes are,
    lot REAL,                               -- and its place among the random questions, if it is one.

    pending INTEGER NOT NULL,
    answer                                  -- The latest, under its class's present name.
);
CREATE INDEX items_pending ON items (outcome, number) WHERE pending;
CREATE INDEX items_drawn ON items (lot) WHERE pending AND lot NOTNULL;
CREATE INDEX items_put_back ON items (number) WHERE pending AND answer NOTNULL;
CREATE INDEX items_asked ON items (judged) WHERE answer NOTNULL AND outcome != 'filed';
CREATE INDEX items_asked_by_class ON items (closest, judged) WHERE answer NOTNULL AND outcome != 'filed';
CREATE INDEX items_by_folder ON items (folder, name) WHERE present;
CREATE INDEX items_by_batch ON items (batch) WHERE batch NOTNULL;
CREATE INDEX items_by_size ON items (size) WHERE size NOTNULL;
CREATE INDEX items_misplaced ON items (number) WHERE misplaced;
CREATE INDEX items_to_erase ON items (pending, time) WHERE NOT erased;

-- Only ever appended to.
CREATE TABLE answers (
    number INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items,
    time REAL NOT NULL,
    label NOT NULL,
    person TEXT
);

-- A row for each name that a class has, or has had.
CREATE TABLE classes (
    key TEXT PRIMARY KEY,
    name NOT NULL,
    since REAL NOT NULL,
    stop TEXT                               -- JSON: why the class is not being filed.
);

CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    folder TEXT,                            -- NULL once it is pruned.
    at_work INTEGER NOT NULL,
    classes TEXT NOT NULL,                  -- JSON.
    last_answer INTEGER NOT NULL,           -- It has learned the answers up to this one,
    held_back TEXT NOT NULL,                -- but for those to these items, in JSON.
    refusal TEXT
);

CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Sums over the items, so that nothing has to read them all. The week '' holds the totals.
CREATE TABLE tallies (
    week TEXT NOT NULL,
    class NOT NULL,
    items NOT NULL DEFAULT 0,
    unreadable NOT NULL DEFAULT 0,
    pending NOT NULL DEFAULT 0,
    answered NOT NULL DEFAULT 0,
    filed NOT NULL DEFAULT 0,
    allowed_errors NOT NULL DEFAULT 0,
    filed_weight NOT NULL DEFAULT 0,
    open_audits NOT NULL DEFAULT 0,
    audits NOT NULL DEFAULT 0,
    audit_weight NOT NULL DEFAULT 0,
    errors NOT NULL DEFAULT 0,
    error_weight NOT NULL DEFAULT 0,
    error_squares NOT NULL DEFAULT 0,
    corrected NOT NULL DEFAULT 0,
    PRIMARY KEY (week, class)
) WITHOUT ROWID;
