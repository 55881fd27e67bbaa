# For `readback clinic`, which prints the environment variables named here.
app:
  name: demo-clinic
  url: http://127.0.0.1:8765
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
effects:
  kind: rest
  base_url: http://127.0.0.1:8765
  records_path: "/api/documents?patient_id=${mrn}"
  records_key: documents
  wide: {records_path: "/api/documents?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
sources:
  files:
    kind: document-hash
    root: clinic-documents               # where `readback clinic --database clinic.db` puts them
    pattern: "*/*.pdf"
