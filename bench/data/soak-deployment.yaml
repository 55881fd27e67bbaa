app:
  name: soak-clinic
  url: URL
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
  idempotency_header: Idempotency-Key
effects:
  kind: rest
  base_url: URL
  records_path: "/api/records?patient=${mrn}"
  records_key: records
  wide: {records_path: "/api/records?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
  timeout: 5
compensate:
  url: "URL/api/records/${id}"
  auth: {bearer_env: CLINIC_ADMIN_TOKEN}
  key_field: idempotency_key
ledger_env: SOAK_LEDGER
