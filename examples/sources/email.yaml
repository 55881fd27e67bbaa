effects:
  kind: email
  root: drop/mail
  extract:
    subject: '^(?P<type>.+) note for (?P<patient_id>\S+)$'
    text: '(?P<note>(?s:.+))'
