# For a tracker whose API is off: reads its pages, as a user who may only view.
app:
  name: roundup
  url: http://127.0.0.1:8080/tracker
  secrets: {username: {env: ROUNDUP_USER}, password: {env: ROUNDUP_PASSWORD}}
sources:
  issues:
    kind: ui_readback
    ui_readback:
      record_url: "/issue?@filter=title&title=${title}&@columns=id,title,priority,creator"
      sign_in: &sign_in
        url: /
        username_selector: "[name=__login_name]"
        password_selector: "[name=__login_password]"
        submit_selector: "[type=submit][value=Login]"
        signed_in_selector: "a[href*='action=logout']"
        username_env: ROUNDUP_AUDITOR_USER
        password_env: ROUNDUP_AUDITOR_PASSWORD
      ready_selector: "a[href*='export_csv']"
      row_selector: "table.list > tbody > tr:has(> td > a)"
      fields:
        priority: td:nth-child(1)
        id: td:nth-child(2)
        title: td:nth-child(3) a
        creator: td:nth-child(4)
      next_selector: "tr.navigation a:has-text('next')"
  notes:
    kind: ui_readback
    ui_readback:
      record_url: "/issue${number}"
      sign_in: *sign_in
      ready_selector: table.history
      row_selector: "table.messages tr:has(> th > a[href^=msg])"
      fields:
        id: {selector: "a[href^=msg]", attribute: href}
        author: {selector: "th:nth-child(2)", pattern: "Author: (.+)"}
        text: + tr pre
      identity:
        reader: {selector: "#body-title h2", pattern: 'Issue(\d+)'}
        value: $number
        field: issue
