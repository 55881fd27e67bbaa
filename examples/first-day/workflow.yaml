schema: readback.workflow/v1
name: first-day
description: Post cheques, of which the front desk has already entered some by hand.
inputs:
  cheque: {}
  account: {}
  holder: {}
  amount: {type: decimal}
once_per: [$account, $cheque]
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
  - select: {label: Method, value: Cheque}
  - fill: {label: Memo, value: $cheque}
  - id: post-cheque
    rejected_if: {css: .validation-error}
    save:
      click: {button: Post payment}
      dialog: {accept: "Post this payment?"}
      identity:
        - {css: "#banner", shows: [$account, $holder]}
      verify:
        where: {account: $account}
        creates: {kind: payment, memo: $cheque, amount: $amount, method: Cheque}
        allow_new: {kind: fee}
        written_by: {author: robot}      # the desk goes on working during the run
        # People leave Method as it is, and type in lower case.
        already: {kind: payment, memo: $cheque, amount: $amount}
        compare: {memo: ignore_case}
