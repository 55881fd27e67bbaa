# For `readback run --profile demo --approve-unverified-writes`: the screen proves nothing.
app:
  name: demo-clinic
  url: http://127.0.0.1:8765
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
effects:
  kind: onscreen
  row_selector: table#entered tbody tr
  fields: {type: td.type, note: td.note}
  identity: {reader: "#mrn", value: $mrn, field: patient_id}
