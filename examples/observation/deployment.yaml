# For `readback clinic`, which prints the environment variables named here.
app:
  name: demo-clinic
  url: http://127.0.0.1:8765
  secrets: {username: {env: CLINIC_USER}, password: {env: CLINIC_PASSWORD}}
effects:
  kind: fhir
  base_url: http://127.0.0.1:8765/fhir
  access_token_env: CLINIC_READ_TOKEN
  resource_type: Observation
  search_params: {subject: "Patient/${pid}"}
  wide: {search_params: {_lastUpdated: "ge${since}"}}
  field_paths:
    subject: subject.reference
    code: code.coding.where(system = 'http://loinc.org').code
    date: effectiveDateTime
    value: valueQuantity.value
    unit: valueQuantity.code
sources:
  patients:
    kind: fhir
    base_url: http://127.0.0.1:8765/fhir
    access_token_env: CLINIC_READ_TOKEN
    resource_type: Patient
    search_params: {identifier: "urn:clinic:mrn|${mrn}"}
    field_paths:
      mrn: identifier.where(system = 'urn:clinic:mrn').value
