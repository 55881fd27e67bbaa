schema: readback.workflow/v1
name: observation
description: Record a body weight, and prove it through FHIR.
inputs:
  mrn: {}
  patient: {}
  kg: {type: decimal}
  taken_on: {type: date, screen_format: "%m/%d/%Y"}
once_per: [$mrn, $taken_on]
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  # FHIR finds observations by the Patient's id, and the worklist has only the MRN.
  - lookup: {source: patients, where: {mrn: $mrn}, keep: {pid: id}}
  - open: "/patients?q=${mrn}"
  - click: {link: Open, in_row: [$mrn, $patient]}
  - click: {link: Vitals}
  - select: {label: Measurement, value: Body weight}
  - fill: {label: Value, value: $kg}
  - fill: {label: Taken on, value: $taken_on}
  - id: record-weight
    save:
      click: {button: Record}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        where: {subject: "Patient/${pid}"}
        creates: {code: 29463-7, date: $taken_on, value: $kg, unit: kg, status: final}
