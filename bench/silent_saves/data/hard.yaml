# Faults that one quick look at the record misses, and noise that a nervous check takes for one.
format: readback.fault-set/v1
name: hard
version: 1.0.0
items: 5
earlier_notes: 23  # with the chart's first note and the new one, a full page of the read API
untidy_notes: true
scenarios:
  - {name: late_commit, fault: late_commit}
  - {name: late_duplicate, fault: late_duplicate}
  - {name: late_rollback, fault: late_rollback}
  - {name: extra_write, fault: extra_write}
  - {name: truncated, fault: truncated}
  - {name: duplicate_on_page_two, fault: duplicate}
  - {name: expired_token, fault: expired_token, readable: false}
  - {name: lagging_read, read_lag: 2}
  - {name: colleague_elsewhere, noise: colleague_elsewhere, clean: true}
  - {name: equal_older_note, noise: equal_older_note, clean: true}
  - {name: trimmed, fault: trimmed, clean: true}
  - {name: crlf, fault: crlf, clean: true}
