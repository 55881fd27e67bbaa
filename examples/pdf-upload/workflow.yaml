schema: readback.workflow/v1
name: pdf-upload
description: Attach a scan to a chart, and prove it by the hash of the stored file.
inputs:
  mrn: {}
  patient: {}
  title: {}
  scan: {type: file}                     # a path, from the worklist's folder
once_per: [$mrn, $scan]                  # a file counts by its content, and not by its path
sign_in:
  - open: /login
  - fill: {label: Username, secret: username}
  - fill: {label: Password, secret: password}
  - click: {button: Sign in}
signed_in: {link: Sign out}
steps:
  - open: "/patients?q=${mrn}"
  - click: {link: Open, in_row: [$mrn, $patient]}
  - click: {link: Documents}
  - fill: {label: Title, value: $title}
  - upload: {label: File, file: $scan}
  - id: attach
    rejected_if: {css: .validation-error}
    save:
      click: {button: Upload}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        - where: {patient_id: $mrn}
          creates: {title: $title, sha256: "${scan.sha256}"}
        - source: files
          where: {folder: $mrn}
          creates: {sha256: "${scan.sha256}"}
