schema: readback.workflow/v1
name: phone-update
description: Bring phone numbers up to date. Name the batch with --input batch=2026-02.
inputs: [batch, mrn, patient, phone]
once_per: [$batch, $mrn]                 # a later batch may change the number again, or back
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: "/patients?q=${mrn}"
  - click: {link: Open, in_row: [$mrn, $patient]}
  - click: {link: Contact}
  - fill: {label: Phone, value: $phone, keystrokes: true, compare: digits}
  - id: save-phone
    save:
      click: {button: Save}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        where: {mrn: $mrn}
        updates: {phone: $phone}
        compare: {phone: digits}
