-- AUTOINCREMENT throughout, so that the id of a deleted row is never given out again.

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mrn TEXT NOT NULL UNIQUE,
    former_mrn TEXT,  -- kept after a merge, and found by FHIR's search too
    family TEXT NOT NULL,
    given TEXT NOT NULL,
    middle TEXT NOT NULL DEFAULT '',
    dob TEXT NOT NULL,
    sex TEXT NOT NULL DEFAULT 'Unknown',
    phone TEXT NOT NULL DEFAULT '',
    email TEXT NOT NULL DEFAULT '',
    author TEXT NOT NULL DEFAULT 'import',
    idempotency_key TEXT,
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

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    number TEXT NOT NULL UNIQUE,
    holder TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    balance NUMERIC NOT NULL,
    paid_total NUMERIC NOT NULL DEFAULT 0,
    last_paid_on TEXT,
    created_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z',
    updated_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z'
);

CREATE TABLE payments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    kind TEXT NOT NULL,
    amount NUMERIC NOT NULL,
    period TEXT NOT NULL,
    method TEXT NOT NULL,
    memo TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE claims (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    number TEXT NOT NULL UNIQUE,
    patient_id TEXT NOT NULL,
    ref TEXT NOT NULL,
    payer TEXT NOT NULL,
    service_date TEXT NOT NULL,
    total NUMERIC NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE claim_lines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    claim_no TEXT NOT NULL,
    patient_id TEXT NOT NULL,
    ref TEXT NOT NULL,
    code TEXT NOT NULL,
    charge NUMERIC NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE claim_notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    claim_no TEXT NOT NULL,
    note TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE observations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id TEXT NOT NULL,
    code TEXT NOT NULL,
    value NUMERIC NOT NULL,
    unit TEXT NOT NULL,
    taken_on TEXT NOT NULL,
    status TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE providers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    npi TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    specialty TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z',
    updated_at TEXT NOT NULL DEFAULT '2024-01-08T08:00:00.000Z'
);

CREATE TABLE referrals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id TEXT NOT NULL,
    provider_npi TEXT NOT NULL,
    urgency TEXT NOT NULL,
    reason TEXT NOT NULL,
    status TEXT NOT NULL,
    form_token TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_id TEXT NOT NULL,
    title TEXT NOT NULL,
    filename TEXT NOT NULL,
    path TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    author TEXT NOT NULL,
    idempotency_key TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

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
