# What can happen to one write between a browser and a database. In two of these the screen
# shows an error, and in one of those two the save is good.
format: readback.fault-set/v1
name: transactional
version: 1.0.0
items: 10
scenarios:
  - {name: clean, clean: true}
  - {name: partial, fault: partial}
  - {name: duplicate, fault: duplicate}
  - {name: optimistic, fault: optimistic}
  - {name: stale, fault: stale}
  - {name: double_click, fault: double_click}
  - {name: timeout_after_commit, fault: timeout_after_commit}
  - {name: session_expiry, fault: session_expiry}
  - {name: honoured_key, fault: keyed_double_click, honour_keys: true, clean: true}
