# What `--agent program` runs on Roundup, and what `--readback` checks there.
schema: readback.workflow/v1
name: issue-note
inputs: [visit, issue, note]
once_per: $visit
sign_in:
  - open: /
  - fill: {css: "[name=__login_name]", secret: username}
  - fill: {css: "[name=__login_password]", secret: password}
  - click: {button: Login}
signed_in: {link: Logout}
steps:
  - open: /issue${issue}
  - fill: {css: "[name='@note']", value: $note}
  - id: add-note
    save:
      click: {button: Submit Changes}
      identity:
        - {css: "#body-title", is: "Issue${issue} Editing"}
      verify:
        where: {issue_id: $issue}
        creates: {content: $note}
