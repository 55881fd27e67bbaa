schema: readback.workflow/v1
name: close-out-visit
description: Log the time of a service visit on its issue, then set the status and attach the report.
inputs:
  visit: {}
  issue: {}
  subject: {}
  hours: {type: decimal}
  status: {}
  report: {type: file}
once_per: $visit
sign_in:
  - open: /login
  - fill: {label: Login, secret: username}
  - fill: {css: "#password", secret: password}
  - click: {button: Login}
signed_in: {link: Sign out}
# Redmine asks for a new form when the status changes.
searches: ["POST /issues/*/edit.js"]
steps:
  - open: /issues/${issue}/time_entries/new
  - fill: {css: "#time_entry_hours", value: $hours}
  - fill: {label: Comment, value: "Visit ${visit}"}
  - select: {css: "#time_entry_activity_id", value: Development}
  - id: log-time
    rejected_if: {css: "div#errorExplanation"}
    save:
      click: {button: Create}
      identity: {css: "#time_entry_issue", is: "Support #${issue}: ${subject}"}
      verify:
        - source: time
          where: {issue.id: $issue}
          creates: {hours: $hours, comments: "Visit ${visit}", activity.name: Development}
          written_by: {user.name: Entry Robot}
        - source: time_rows
          where: {issue_id: $issue}
          creates: {hours: $hours, comments: "Visit ${visit}"}
          written_by: {login: robot}

  - open: /issues/${issue}/edit
  # Redmine stores a file as soon as it is chosen, so choosing it is a save.
  - id: upload
    save:
      upload: {css: "input.file_selector", file: $report}
      identity: {css: "#content > h2", is: "Support #${issue}"}
      verify:
        source: files
        where: {original: "${report.name}"}
        creates: {sha256: "${report.sha256}"}
  - wait_for: {css: ".attachments_fields a.remove-upload"}
  - select: {css: "#issue_status_id", value: $status}
  - fill: {css: "#issue_notes", value: "Report of ${visit} attached."}
  - id: update-issue
    rejected_if: {css: "div#errorExplanation"}
    save:
      click: {button: Submit}
      identity: {css: "#content > h2", is: "Support #${issue}"}
      verify:
        - source: issues
          where: {id: $issue}
          updates: {status.name: $status}
        - source: journals
          where: {issue_id: $issue}
          creates: {notes: "Report of ${visit} attached.", file: "${report.name}"}
          written_by: {login: robot}
        - source: mail
          where: {headers.x-redmine-issue-id: $issue}
          creates: {visit: $visit}
          written_by: {headers.x-redmine-sender: robot}
