-- AUTOINCREMENT throughout, so that the id of a deleted row is never given out again.

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mrn TEXT UNIQUE,
    family TEXT NOT NULL,
    given TEXT NOT NULL,
    middle TEXT NOT NULL DEFAULT '',
    dob TEXT NOT NULL,
    sex TEXT NOT NULL DEFAULT 'Unknown',
    phone TEXT NOT NULL DEFAULT '',
    email TEXT NOT NULL DEFAULT '',
    author TEXT NOT NULL DEFAULT 'import',
    created_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z',
    updated_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z'
);
CREATE INDEX patients_by_name ON patients (family, given);

CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id TEXT NOT NULL,
    type TEXT NOT NULL,
    note TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL DEFAULT '2024-03-11T09:20:00.000Z',
    updated_at TEXT NOT NULL DEFAULT '2024-03-11T09:20:00.000Z'
);
CREATE INDEX records_by_patient ON records (patient_id);
CREATE INDEX records_by_change ON records (updated_at);

-- The answers given to requests that had an idempotency key, while keys are honoured.
CREATE TABLE replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    request_digest TEXT NOT NULL,
    status INTEGER NOT NULL,
    headers TEXT NOT NULL,
    body BLOB NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
