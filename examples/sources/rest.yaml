effects:
  kind: rest
  base_url: http://127.0.0.1:8765
  records_path: "/api/records?patient=${mrn}"
  records_key: records
  records_total_path: total
  wide: {records_path: "/api/records?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
