effects:
  kind: document-hash
  root: drop/letters
  pattern: "${mrn}/*"
  wide: {pattern: "*/*"}
