"""The tables of format 1, and the changes that lead from each format to the next."""

FORMAT = 2
APPLICATION = int.from_bytes(b"lkus")
SCHEMA = """
CREATE TABLE study (fingerprint TEXT NOT NULL, name TEXT NOT NULL);
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL UNIQUE,  -- a hash of the cookie
    identifier TEXT UNIQUE,
    recruitment TEXT NOT NULL,  -- JSON: the URL's parameters
    code TEXT NOT NULL,
    arm INTEGER NOT NULL,
    place INTEGER NOT NULL DEFAULT 0,
    role TEXT NOT NULL DEFAULT '',
    phase TEXT NOT NULL DEFAULT 'instructions',
    game INTEGER,
    replaced INTEGER NOT NULL DEFAULT 0,
    joined REAL NOT NULL,
    active REAL NOT NULL
);
CREATE INDEX people_phase ON people (phase, arm, place);
CREATE TABLE games (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    arm INTEGER NOT NULL,
    place INTEGER NOT NULL,
    state BLOB,
    over INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX games_live ON games (id) WHERE NOT over;
CREATE TABLE seats (
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    seat INTEGER NOT NULL,
    person INTEGER REFERENCES people ON DELETE SET NULL,
    holder TEXT,  -- the program that has the seat; empty while the person has it
    taken_over INTEGER NOT NULL DEFAULT 0,  -- the first move of the game without the person
    points REAL,  -- what the person earned in it
    PRIMARY KEY (game, seat)
);
CREATE INDEX seats_person ON seats (person);
CREATE TABLE moves (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    seat INTEGER NOT NULL,
    person INTEGER REFERENCES people ON DELETE CASCADE,
    holder TEXT,
    source TEXT,
    taken_over INTEGER NOT NULL,
    facts TEXT NOT NULL,  -- JSON: the row of the decisions table, which no participant is sent
    prompt TEXT,  -- JSON: what the page shows
    opened REAL NOT NULL,
    answered REAL,
    choice TEXT,
    notes TEXT,
    reaction_ms INTEGER,
    resolved INTEGER NOT NULL DEFAULT 0,
    recap TEXT
);
CREATE INDEX moves_seat ON moves (game, seat);
CREATE INDEX moves_person ON moves (person, game);
CREATE INDEX moves_open ON moves (game) WHERE NOT resolved;
"""
UPGRADES = {
    1: """
CREATE TABLE recaps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    game INTEGER NOT NULL REFERENCES games ON DELETE CASCADE,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    text TEXT NOT NULL,  -- what they were told after a round, even one in which they had no move
    headline TEXT
);
CREATE INDEX recaps_person ON recaps (person, game);
CREATE INDEX recaps_game ON recaps (game);
INSERT INTO recaps (game, person, text)
    SELECT game, person, recap FROM moves WHERE recap NOT NULL AND person NOT NULL ORDER BY id;
ALTER TABLE moves DROP COLUMN recap;
CREATE TABLE checks (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    place INTEGER NOT NULL,
    question TEXT NOT NULL,
    mistakes INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    PRIMARY KEY (person, place, question)
);
"""
}
