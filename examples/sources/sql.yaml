effects:
  kind: sql
  url_env: CLINIC_DATABASE_URL
  sql_query: SELECT id, patient_id, type, note, author FROM records WHERE patient_id = :mrn
  wide:
    sql_query: SELECT id, patient_id, type, note, author FROM records WHERE updated_at >= :since
  since_format: "%Y-%m-%dT%H:%M:%S"
