schema: readback.workflow/v1
name: new-patient
description: Register a patient, unless a chart with that name and date of birth exists.
inputs:
  family: {}
  given: {}
  middle: {optional: true}
  dob: {type: date, file_format: "%d/%m/%Y", screen_format: "%m/%d/%Y"}
  sex: {}
  phone: {optional: true}
once_per: [$family, $given, $dob]
outputs: [mrn]
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /patients
  - click: {link: New patient}
  - fill: {label: Family name, value: $family}
  - fill: {label: Given name, value: $given}
  - fill: {label: Middle name, value: $middle}
  - fill: {label: Date of birth, value: $dob}
  - select: {label: Sex, value: $sex}
  - fill: {label: Phone, value: $phone, keystrokes: true, compare: digits}
  - id: register
    rejected_if: {css: .validation-error}
    save:
      click: {button: Register}
      identity:
        - new_record: {role: heading, name: New patient}
      verify:
        where: {dob: $dob}
        creates: {family: $family, given: $given, middle: $middle, sex: $sex, phone: $phone}
        already: {family: $family, given: $given}
        compare: {family: ignore_case, given: ignore_case, phone: digits}
        keep: {mrn: mrn}
