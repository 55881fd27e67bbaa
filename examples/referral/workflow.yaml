schema: readback.workflow/v1
name: referral
description: Send a referral through a portal with its own sign-on.
inputs: [order, mrn, patient, npi, urgency, reason]
once_per: $order
sign_in:
  - open: /portal                        # leads to the sign-on, at another origin
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Continue}
    rejected_if: {css: .validation-error}
  - fill: {label: Code, totp: otp_seed}
  - click: {button: Verify}
    rejected_if: {css: .validation-error}
signed_in: {link: Sign out}
whenever: [{visible: {text: "What's new"}, click: {button: Got it}}]
searches: ["POST /portal/search"]
drafts: {requests: ["POST /portal/drafts/*"], records: {status: draft}}
steps:
  - open: /portal
  - fill: {label: Patient, value: $mrn}
  - click: {button: Search}
  - click: {link: Refer, in_row: [$mrn, $patient]}
  - pick: {label: Provider, search: $npi, shows: [$npi]}
  - select: {label: Urgency, value: $urgency}
  - fill: {label: Reason, frame: "#editor", value: $reason}
  - id: send-referral
    rejected_if: {css: .validation-error}
    save:
      click: {button: Send referral}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        where: {patient_id: $mrn}
        creates: {status: final, provider_npi: $npi, urgency: $urgency, reason: $reason}
        already: {provider_npi: $npi, reason: $reason}
        compare: {reason: html_text}
