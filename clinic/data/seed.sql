-- Everyone here is made up. Several names and numbers are close to one another on purpose.

INSERT INTO patients (mrn, family, given, dob, sex, phone) VALUES
    ('A01234', 'Belford', 'Phil', '1968-04-12', 'Male', '2025550101'),
    ('A01243', 'Belford', 'Philip', '1968-12-04', 'Male', '2025550102'),
    ('A01235', 'Belford', 'Phil Jr', '1994-07-30', 'Male', '2025550103'),
    ('A02210', 'Hale-Belford', 'Phil', '1975-01-19', 'Male', '2025550104'),
    ('A03117', 'Okafor', 'Ada', '1987-09-02', 'Female', '2025550105'),
    ('A03118', 'Okafor', 'Adaeze', '1987-09-02', 'Female', '2025550106'),
    ('A04502', 'Lindqvist', 'Maren', '1951-11-23', 'Female', '2025550107'),
    ('A05861', 'Müller', 'Zoë', '2001-02-14', 'Female', '2025550108'),
    ('A06049', 'Nguyen', 'Thi Lan', '1979-06-08', 'Female', '2025550109'),
    ('A07326', 'O''Rourke', 'Declan', '1962-03-27', 'Male', '2025550110'),
    ('A08415', 'Santos', 'Maria', '1990-10-05', 'Female', '2025550111'),
    ('A08451', 'Santos', 'Maria', '1958-05-16', 'Female', '2025550112');

UPDATE patients SET email = lower(mrn) || '@example.org';

INSERT INTO records (patient_id, type, note, author)
SELECT mrn, 'Consult', 'Yearly review of ' || given || '. Medication list checked.', 'dr.imani'
FROM patients ORDER BY id;

INSERT INTO accounts (number, holder, status, balance) VALUES
    ('L-1001', 'Belford, Phil', 'open', 1840.50),
    ('L-1002', 'Belford, Philip', 'open', 920),
    ('L-1003', 'Okafor, Ada', 'open', 3075.25),
    ('L-1004', 'Lindqvist, Maren', 'open', 610.10),
    ('L-1005', 'Müller, Zoë', 'open', 1299.99),
    ('L-1006', 'Nguyen, Thi Lan', 'open', 2450),
    ('L-1007', 'O''Rourke, Declan', 'closed', 0),
    ('L-1008', 'Santos, Maria', 'closed', 0);

INSERT INTO payments (account, kind, amount, period, method, memo, author, created_at, updated_at)
SELECT number, 'payment', 120, '2024-03', 'Card', '', 'front.desk',
    '2024-03-04T10:00:00.000Z', '2024-03-04T10:00:00.000Z'
FROM accounts ORDER BY id;
UPDATE accounts SET paid_total = 120, last_paid_on = '2024-03-04';

INSERT INTO providers (npi, name, specialty) VALUES
    ('9000000011', 'Dr. Hana Verhoef', 'Cardiology'),
    ('9000000012', 'Dr. Hana Verhoef', 'Dermatology'),
    ('9000000021', 'Dr. Hans Verhoeven', 'Cardiology'),
    ('9000000034', 'Dr. Oren Tamsin', 'Orthopaedics'),
    ('9000000043', 'Dr. Lucia Abendroth', 'Neurology');
