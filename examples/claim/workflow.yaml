schema: readback.workflow/v1
name: claim
description: Submit a claim with its lines, then add a note under the number that it was given.
inputs:
  ref: {}
  mrn: {}
  patient: {}
  payer: {}
  service_date: {type: date, file_format: "%d/%m/%Y", screen_format: "%m/%d/%Y"}
  note: {}
  lines: {columns: {code: {}, charge: {type: decimal}}}
once_per: $ref                           # rows with one ref are the lines of one claim
outputs: [claim_no]
searches:                                # the wizard turns its pages by POST, and stores nothing
  - POST /billing/claims/new/services
  - POST /billing/claims/new/review
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /billing/claims
  - click: {button: New claim}
  - fill: {label: Member MRN, value: $mrn}
  - fill: {label: Reference, value: $ref}
  - fill: {label: Date of service, value: $service_date}
  - select: {label: Payer, value: $payer}
  - click: {button: Next}
    rejected_if: {css: .validation-error}
  - for_each: $lines
    steps:
      - click: {button: Add line}
      - fill: {label: Code, nth: last, value: $code}
      - fill: {label: Charge, nth: last, value: $charge}
  - click: {button: Next}
    rejected_if: {css: .validation-error}
  - id: submit
    save:
      click: {button: Submit}
      confirm: {button: "Yes, submit"}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
        - {css: "#reference", is: $ref}
      verify:
        - where: {patient_id: $mrn}
          creates: {ref: $ref, payer: $payer, service_date: $service_date}
          keep: {claim_no: number}
        - source: lines
          where: {ref: $ref}
          creates: {for_each: $lines, record: {code: $code, charge: $charge}}
  # The second save begins with an `open`, so a rerun can start here.
  - open: "/billing/claims/${claim_no}"
  - fill: {label: Note, value: $note}
  - id: add-note
    save:
      click: {button: Add note}
      identity:
        - {css: "#claim-number", is: $claim_no}
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        source: notes
        where: {claim_no: $claim_no}
        creates: {note: $note}
        already: {note: $note}
