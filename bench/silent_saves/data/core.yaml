# Six ways in which a save goes wrong while the screen says that it went well.
format: readback.fault-set/v1
name: core
version: 1.0.0
items: 5
scenarios:
  - {name: ok, clean: true}
  - {name: no_persist, fault: no_persist}
  - {name: partial, fault: partial}
  - {name: duplicate, fault: duplicate}
  - {name: wrong_record, fault: wrong_record}
  - {name: stale, fault: stale}
  - {name: optimistic, fault: optimistic}
