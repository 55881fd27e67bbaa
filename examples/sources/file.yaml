effects:
  kind: file
  root: drop/reports
  pattern: "notes-*.csv"
  columns: [patient_id, type, note]
  newest: true
