schema: readback.workflow/v1
name: triage
inputs: [visit, mrn, name, note]
once_per: $visit
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /patients
  - click: {link: Open, in_row: [$mrn, $name]}
  - click: {button: New encounter}
  - select: {label: Type, value: Triage}
  - fill: {label: Note, value: $note}
  - id: save
    save:
      click: {button: Save}
      identity:
        - {css: "#banner", shows: [$mrn, $name]}
      verify:
        where: {patient_id: $mrn}
        creates: {type: Triage, note: $note}
