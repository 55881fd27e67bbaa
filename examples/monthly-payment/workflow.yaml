schema: readback.workflow/v1
name: monthly-payment
description: Post a standing payment. Give the month with --input period=2026-02.
inputs:
  account: {}
  holder: {}
  amount: {type: decimal}
  method: {}
  period: {pattern: '\d{4}-\d{2}'}
once_per: [$account, $period]            # the same file is new work in a new month
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: /billing
  - click: {link: Open, in_row: [$account, $holder]}
  - fill: {label: Amount, value: $amount}
  - fill: {label: For month, value: $period}
  - select: {label: Method, value: $method}
  - id: post-payment
    rejected_if: {css: .validation-error}
    save:
      click: {button: Post payment}
      dialog: {accept: "Post this payment?"}
      identity:
        - {css: "#banner", shows: [$account, $holder]}
      verify:
        - where: {account: $account}
          creates: {kind: payment, period: $period, amount: $amount, method: $method}
          allow_new: {kind: fee, period: $period}
        - source: accounts
          where: {number: $account}
          updates: {balance: {decreases_by: $amount}, paid_total: {increases_by: $amount}}
          may_change: [last_paid_on]
