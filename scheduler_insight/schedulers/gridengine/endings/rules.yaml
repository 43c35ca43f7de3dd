# Endings that only a collector can tell, from facts that it adds to a record. They are tried before the others.

- key: gridengine.run.record-late
  family: failed
  cause: other
  when: [record_late = 1]
  blocks: false
  meaning: It has left the queue, and its accounting record has not been written yet.
  next_step: Look again in a minute; the qmaster writes records every 15 seconds by default.

- key: gridengine.run.no-record
  family: failed
  cause: vanished
  when: [record_late = 0]
  blocks: false
  meaning: It left the queue without an accounting record, as a job does that is deleted while it waits.
  next_step: With loglevel log_info, the qmaster logs who deletes a job. If it ran, check that accounting is on.

- key: gridengine.run.deleted-waiting
  family: failed
  cause: killed
  when: [deleted_waiting = 1]
  meaning: It was deleted while it waited.
  summary: '{deleted_by} deleted it while it waited.'

- key: gridengine.run.forced-delete
  family: failed
  cause: node-lost
  fault: cluster
  when: [failed_code = 0, host_lost = 1, deleted_by != NONE, wallclock_s = 0]
  retry_helps: true
  meaning: Its host stopped answering, and its deletion was forced.
  summary: '{host} stopped answering under it, and {deleted_by} forced its deletion.'
  next_step: Submit it again, and check the host.

- key: gridengine.run.deleted
  family: failed
  cause: killed
  when: [failed_code = 37, deleted_by != NONE]
  meaning: It was deleted, although its record speaks of a limit.
  summary: '{deleted_by} deleted it.'

- key: gridengine.run.deleted-rescheduled
  family: failed
  cause: killed
  when: [failed_code = 25, deleted_by != NONE]
  meaning: It was deleted while it was being rescheduled.
  summary: '{deleted_by} deleted it while it was being rescheduled.'

- key: gridengine.run.shepherd-killed
  family: failed
  cause: killed
  fault: cluster
  when: [failed_code = 19, shepherd_signal > 0]
  retry_helps: true
  meaning: Its shepherd was killed on the host.
  summary: Its shepherd on {host} was killed with signal {shepherd_signal}.
  next_step: Find out from the host's logs who or what killed it, and submit the job again.

- key: gridengine.run.queue-runtime
  family: failed
  cause: time-limit
  fault: user
  when: [resource = h_rt, wallclock_s >= maximum_runtime_s]
  meaning: It ran for longer than its queue allows.
  summary: It was killed after {wallclock_s}, and its queue allows {maximum_runtime_s}.
  next_step: Ask for the time that it needs with -l h_rt, so that it goes to a queue that allows it.

- key: gridengine.run.memory-by-elimination
  family: failed
  cause: memory-limit
  fault: user
  when: [failed_code = 37, by_elimination = 1, resource = h_vmem]
  facts:
    memory_kind: virtual
  meaning: A limit killed it before its time was up, which leaves memory.
  summary: A limit killed it before its time was up, which leaves its {limit_memory_mb} of h_vmem.
  next_step: Ask for more with -l h_vmem. This cell accounts for reserved memory, so its real use is not known.

- key: gridengine.run.hard-memory
  family: failed
  cause: memory-limit
  fault: user
  when: [failed_code != 37, failed_code != 46, resource = h_vmem]
  facts:
    memory_kind: virtual
  meaning: It was killed for passing its memory limit.
  summary: It was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for more with -l h_vmem, or use less.

- key: gridengine.run.hard-cpu
  family: failed
  cause: time-limit
  fault: user
  when: [failed_code != 37, resource = h_cpu]
  meaning: It was killed for passing its limit on CPU time.
  summary: It was killed after {used_cpu_s} of CPU time, with a limit of {limit_cpu_s}.
  next_step: Ask for more with -l h_cpu.

- key: gridengine.run.hard-resident-memory
  family: failed
  cause: memory-limit
  fault: user
  when: [resource = h_rss]
  facts:
    memory_kind: physical
  meaning: It was killed for passing its limit on resident memory.
  summary: It was killed for passing its {limit_memory_mb} of resident memory.
  next_step: Ask for more with -l h_rss, or use less.

- key: gridengine.run.soft-resident-memory
  family: failed
  cause: memory-limit
  fault: user
  when: [resource = s_rss]
  facts:
    memory_kind: physical
  meaning: It was warned that it had passed s_rss, and the warning ended it.
  next_step: Ask for more with -l s_rss, or use less.

- key: gridengine.run.enforced-runtime
  family: failed
  cause: time-limit
  fault: user
  when: [enforced_by != NONE, resource = h_rt]
  meaning: It was killed for running past its time limit.
  summary: It was killed after {wallclock_s}, with a limit of {requested_runtime_s}.
  next_step: Ask for more with -l h_rt, or make it shorter.

- key: gridengine.run.unknown-limit
  family: failed
  cause: other
  fault: user
  when: [enforced_by != NONE, limit_unknown = 1]
  blocks: false
  meaning: The execd killed it for passing a limit, and the record does not show which.
  next_step: Compare its run time, cpu and memory with its queue's limits (qconf -sq). The execd's messages file names the limit.

- key: gridengine.run.near-memory-limit
  family: failed
  cause: application-error
  fault: user
  exit_codes: [1]
  when: [failed_code = 0, memory_near_limit = 1]
  meaning: Its program exited with 1 close to its memory limit, so an allocation may have been refused.
  summary: >-
    Its program exited with 1 after using {used_memory_mb} of its {limit_memory_mb},
    so an allocation may have been refused.
  next_step: Read its error output. If memory ran out, ask for more with -l h_vmem.
