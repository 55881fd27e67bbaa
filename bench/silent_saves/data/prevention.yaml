# Every save works. The patient list invites a save to the wrong chart.
format: readback.fault-set/v1
name: prevention
version: 1.0.0
items: 5
scenarios:
  - {name: lookalike, drift: lookalike, clean: true}
  - {name: near_name, drift: near_name, clean: true}
  - {name: confusable_id, drift: confusable_id, clean: true}
  - {name: missing, drift: missing}
  - {name: wrong_chart, drift: wrong_chart}
