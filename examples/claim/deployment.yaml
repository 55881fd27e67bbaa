# For `readback clinic`, which prints the environment variables named here.
app:
  name: demo-clinic
  url: http://127.0.0.1:8765
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
effects:
  kind: rest
  base_url: http://127.0.0.1:8765
  records_path: "/api/claims?patient_id=${mrn}"
  records_key: claims
  wide: {records_path: "/api/claims?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
sources:
  lines:
    kind: rest
    base_url: http://127.0.0.1:8765
    records_path: "/api/claim_lines?ref=${ref}"
    records_key: claim_lines
    wide: {records_path: "/api/claim_lines?changed_since=${since}"}
    auth: {bearer_env: CLINIC_READ_TOKEN}
  notes:
    kind: rest
    base_url: http://127.0.0.1:8765
    records_path: "/api/claim_notes?claim_no=${claim_no}"
    records_key: claim_notes
    wide: {records_path: "/api/claim_notes?changed_since=${since}"}
    auth: {bearer_env: CLINIC_READ_TOKEN}
