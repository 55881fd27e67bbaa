schema: readback.workflow/v1
name: report-issue
description: Create an issue in Roundup's classic tracker, then add a note to it.
inputs: [title, priority, note]
once_per: $title
outputs: [number]
sign_in:
  - open: /
  - fill: {css: "[name=__login_name]", secret: username}
  - fill: {css: "[name=__login_password]", secret: password}
  - click: {button: Login}
signed_in: {link: Logout}
steps:
  - open: /issue?@template=item
  - fill: {label: Title, value: $title}
  - select: {label: Priority, value: $priority}
  - id: create
    rejected_if: {css: .error-message}
    save:
      click: {button: Submit New Entry}
      identity: {new_record: {role: heading, name: New Issue Editing}}
      verify:
        source: issues
        where: {title: $title}
        creates: {priority: $priority}
        already: {title: $title}
        written_by: {creator: robot}
        keep: {number: id}
  - open: /issue${number}
  - fill: {label: Change Note, value: $note}
  - id: add-note
    rejected_if: {css: .error-message}
    save:
      click: {button: Submit Changes}
      identity: {css: "#body-title h2", is: "Issue${number} Editing"}
      verify:
        source: notes
        where: {issue: $number}
        creates: {text: $note}
        already: {text: $note}
        written_by: {author: robot}
        # The note box wraps its lines, and the browser sends the breaks.
        compare: {text: white_space}
