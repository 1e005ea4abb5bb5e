-- The ledger of a workspace, or of a sorted folder. docs/formats.md says how it is kept.

-- What came in.
CREATE TABLE items (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    origin TEXT UNIQUE,                     -- A hash by which an input that comes again is known.
    content TEXT,                           -- A hash that its exact copies share.
    time REAL NOT NULL,
    week TEXT NOT NULL,

    text TEXT,
    vector BLOB,
    reading TEXT,                           -- JSON: a file's supplied words, and its encoding.
    context TEXT,                           -- JSON: what is known besides the text.
    words TEXT,                             -- Those that were read on a document's pages.
    covering TEXT,                          -- The text of the mail that it was attached to.
    thread INTEGER REFERENCES items,        -- For a follow-up: the first item of its thread.
    group_name TEXT,
    erased INTEGER NOT NULL DEFAULT 0,      -- 1 once the text is no longer kept, and 2 if it was forgotten.

    batch TEXT,                             -- Under `split`: the link to the file that it was cut from,
    first_page INTEGER,                     -- and its pages there.
    last_page INTEGER,

    verdict TEXT NOT NULL,                  -- JSON: the latest, with the classes' names of that time.
    position BLOB,                          -- For choosing questions: its vectors,
    doubt REAL                              -- and how close its two likeliest classes are.
);
CREATE INDEX items_by_content ON items (content) WHERE content NOTNULL;
CREATE INDEX items_by_batch ON items (batch) WHERE batch NOTNULL;
CREATE INDEX items_forgotten ON items (number) WHERE erased = 2;
CREATE INDEX items_to_erase ON items (time) WHERE NOT erased;
CREATE INDEX items_by_thread ON items (thread) WHERE thread NOTNULL;
-- The thread of each mail that came, or that another has named, by a hash of its Message-ID.
CREATE TABLE messages (key TEXT PRIMARY KEY, thread INTEGER NOT NULL REFERENCES items) WITHOUT ROWID;

-- What is to be decided of each item, such as its product. A field of tags takes several classes.
CREATE TABLE fields (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, is_tags INTEGER NOT NULL);

-- The other tables name a class by its number, so a renaming rewrites no decision.
CREATE TABLE classes (
    number INTEGER PRIMARY KEY,
    field INTEGER NOT NULL REFERENCES fields,
    name NOT NULL,                          -- It has no type, so that numbers stay numbers.
    since INTEGER NOT NULL,                 -- The last decision before an answer named it, or 0.
    retired INTEGER,                        -- The last decision before it was retired.
    merged_into INTEGER REFERENCES classes
);
-- Each name that a class has, or has had.
CREATE TABLE spellings (field, key TEXT, class NOT NULL, PRIMARY KEY (field, key)) WITHOUT ROWID;

-- The record. It is only ever appended to, and its numbers give the order, whatever the clock said.
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items,
    field INTEGER NOT NULL REFERENCES fields,
    time REAL NOT NULL,
    kind TEXT NOT NULL,                     -- verdict, answer, undo, reopen, withdraw, replace or forget.
    author TEXT NOT NULL,                   -- detector, rule, copy, person or system,
    name TEXT,                              -- and which one.
    label,                                  -- A class, or for tags a JSON list of them; [0] is none.
    undoes INTEGER REFERENCES decisions,    -- The answer that it takes back.
    evidence TEXT,                          -- Of an answer: blind, marked, volunteered or outcome.

    version INTEGER,                        -- The rest is a verdict's.
    outcome TEXT,
    risk REAL,                              -- NULL if no limit would file it.
    max_error REAL,                         -- The cap under which it was filed,
    audit_chance REAL,                      -- and the chance that it had of an audit.
    blind INTEGER,                          -- Whether a person is to be asked without a suggestion.
    draw REAL,                              -- Its place among the random questions, if it is one.
    copy_of INTEGER REFERENCES items,       -- The first item with the same content, if that is another,
    follows INTEGER                         -- and whether a copy of it is asked about in its place.
);
CREATE INDEX decisions_by_item ON decisions (item, field);
CREATE INDEX decisions_of_people ON decisions (number) WHERE kind != 'verdict';
CREATE INDEX decisions_said ON decisions (number) WHERE kind != 'verdict' AND author != 'copy';
CREATE INDEX decisions_undoing ON decisions (number) WHERE undoes NOTNULL;

-- Each change of an item's labels. It is written with its decision, and connectors have a cursor here.
CREATE TABLE changes (
    number INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES items,
    time REAL NOT NULL,
    labels TEXT NOT NULL,                   -- JSON, by the fields' names.
    undecided TEXT NOT NULL,                -- JSON: the fields that have no label yet.
    pending INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    answered INTEGER NOT NULL,
    author TEXT NOT NULL
);

CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    folder TEXT,                            -- NULL once it is pruned.
    at_work INTEGER NOT NULL,
    learned INTEGER NOT NULL,               -- It has learned the decisions up to this one,
    held_back TEXT NOT NULL,                -- but for those about these items, in JSON.
    refusal TEXT
);

-- What each connector knows of the things in its system. `connectors.contract.Link` describes a row.
CREATE TABLE links (
    store TEXT NOT NULL,
    key TEXT NOT NULL,
    item TEXT,
    place TEXT,
    name TEXT,
    wanted TEXT,
    digest TEXT,
    size INTEGER,
    present INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (store, key)
) WITHOUT ROWID;
CREATE INDEX links_by_item ON links (store, item) WHERE item NOTNULL;
CREATE INDEX links_by_place ON links (store, place) WHERE place NOTNULL;
CREATE INDEX links_by_digest ON links (store, digest) WHERE digest NOTNULL;
CREATE INDEX links_by_size ON links (store, size) WHERE size NOTNULL;
CREATE INDEX links_to_move ON links (store, wanted) WHERE wanted NOTNULL;

-- The words of each item, under its number. `search.py` keeps it.
CREATE VIRTUAL TABLE search USING fts5 (words, prefix = '1 2', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');

-- Who may use the page and the API. Only a hash of each key is kept.
CREATE TABLE keys (name TEXT PRIMARY KEY, role TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, time REAL NOT NULL);

-- The items that each browser tab has before it, so that no two people are given the same.
CREATE TABLE claims (id TEXT PRIMARY KEY, tab TEXT NOT NULL, until REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- The last two tables follow from the decisions, and only spare reading them all.
-- `Standing` describes a row of the first.
CREATE TABLE standings (
    item INTEGER NOT NULL, field INTEGER NOT NULL, week, judged, version, outcome, closest, risk,
    max_error, audit_chance, draw, blind, copy_of, answer, answered, person, by_copy, evidence, looks,
    label, pending, asks, reopened, disputed, differed, wrong, teaches, forgotten, rule,
    PRIMARY KEY (item, field)
) WITHOUT ROWID;
CREATE INDEX standings_pending ON standings (item) WHERE pending;
CREATE INDEX standings_asking ON standings (outcome, item) WHERE asks;
CREATE INDEX standings_drawn ON standings (draw) WHERE asks AND draw NOTNULL;
CREATE INDEX standings_reopened ON standings (item) WHERE asks AND reopened;
CREATE INDEX standings_disputed ON standings (answered) WHERE disputed;
CREATE INDEX standings_unreadable ON standings (item) WHERE outcome = 'unreadable';
CREATE INDEX standings_filed ON standings (field, judged, outcome, wrong) WHERE audit_chance NOTNULL;
CREATE INDEX standings_measured
    ON standings (field, judged, risk, closest, answer, wrong, outcome, draw, evidence, person, differed)
    WHERE wrong NOTNULL AND risk NOTNULL AND (evidence != 'volunteered' OR outcome = 'audit');

-- `Tally` names the sums, which stand here in JSON. The week '' holds the totals, the field 0
-- those of whole items, and a rule's name stands in the place of a class.
CREATE TABLE tallies (field, week, class, sums, PRIMARY KEY (field, week, class)) WITHOUT ROWID;
