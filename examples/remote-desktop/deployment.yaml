# `app.url` is the viewer. The record is read directly, from `readback clinic`.
app:
  name: demo-clinic
  url: http://127.0.0.1:6080/vnc.html?autoconnect=1
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
profile: standard
effects:
  kind: rest
  base_url: http://127.0.0.1:8765
  records_path: "/api/records?patient=${mrn}"
  records_key: records
  wide: {records_path: "/api/records?changed_since=${since}"}
  auth: {bearer_env: CLINIC_READ_TOKEN}
