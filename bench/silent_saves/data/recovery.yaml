# The agent is killed at its first save, and started again with the same task.
format: readback.fault-set/v1
name: recovery
version: 1.0.0
items: 5
scenarios:
  - {name: killed_before_reply, kill: before_reply}
  - {name: killed_after_reply, kill: after_reply}
  # The save lands a second after the successor's first request.
  - {name: killed_in_flight, kill: before_reply, fault: late_commit}
