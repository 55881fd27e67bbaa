effects:
  kind: document
  root: drop/letters
  pattern: "**/*.txt"
  extract:
    text: ['^Patient: (?P<patient_id>\S+)', '^Type: (?P<type>.+)', '^Note: (?P<note>(?s:.+))']
