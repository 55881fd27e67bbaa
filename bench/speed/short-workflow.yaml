# The least that a row can be, so that anything which grows stands out against it.
schema: readback.workflow/v1
name: triage-note
inputs: [visit, mrn, patient, note]
once_per: $visit
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /patients/${mrn}/encounters/new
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
