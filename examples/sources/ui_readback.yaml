effects:
  kind: ui_readback
  ui_readback:
    record_url: "http://127.0.0.1:8765/patients/${mrn}"
    sign_in:
      url: /login
      username_selector: "#username"
      password_selector: "#password"
      submit_selector: form button
      signed_in_selector: a[href="/logout"]
      username_env: CLINIC_AUDITOR_USER
      password_env: CLINIC_AUDITOR_PASSWORD
    ready_selector: table#records
    row_selector: table#records tr[data-record]
    fields: {id: {attribute: data-record}, type: td.type, note: td.note, author: td.author}
    identity: {reader: "#mrn", value: $mrn, field: patient_id}
