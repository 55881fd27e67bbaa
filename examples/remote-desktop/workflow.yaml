# The triage note again, where the clinic is a browser on a remote desktop: see docs/pixels.md.
schema: readback.workflow/v1
name: triage-note
surface: pixels
pixels:
  remote_url: http://127.0.0.1:8765
  regions: {"#banner": [0, 0.19, 1, 0.3]}
  id_patterns: ["[A-Z][0-9]{5}"]
inputs: [visit, mrn, patient, note]
once_per: $visit
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /patients?q=${mrn}
  - click: {link: Open, in_row: [$mrn, $patient]}
  - click: {button: New encounter}
  - select: {label: Type, value: Triage}
  - fill: {label: Note, value: $note}
  - id: save-note
    save:
      click: {button: Save}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        where: {patient_id: $mrn}
        creates: {type: Triage, note: $note}
