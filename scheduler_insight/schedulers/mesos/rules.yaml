# Mesos's built-in rules. The first match decides, so a reason stands before a message and a message before a state.
#
#   check   A failed check in a daemon's log. `pasted.py` works out the facts resource, requested, held and short_by.
#   status  A task's status: its reason and message as the text, with the facts state, reason and exit_code,
#           and `exit_code` where the message gives one. The v1 API spells SLAVE as AGENT.
#           `agent_presence` is `stayed` for a lost or gone task whose agent has been active since before it began.
#           A framework that has left has only the fact `left`, which `frameworks.py` works out from its tasks.
#   offer   Why a framework took no offer, in its own log.

- key: mesos.sorter.agent-not-held
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: (?:\w+\.)*resources\.contains\((?:slave|agent)Id\)(?: Resources .*? does not contain (?P<agent>\S+))?'
  meaning: The sorter was told to release or change resources on an agent where the client holds nothing.
  summary: The sorter was told to release or change resources on {agent}, where the client holds nothing.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: resources.contains(slaveId) Resources { S1: cpus:2; mem:100 } does not contain S2'

- key: mesos.sorter.update-not-held
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: (?:\w+\.)*resources(?:\.at\(\w+\)|\[\w+\])\.contains\(oldAllocation\)'
  meaning: The sorter was told to change more than the client holds on the agent.
  summary: '{resource} is short by {short_by}: the sorter was told to change {requested}, and the client holds {held} on the agent.'
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: resources[slaveId].contains(oldAllocation)'

- key: mesos.sorter.update-totals
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: (?:\w+\.)*(?:scalarQuantities|totals)\.contains\(oldAllocation\w*\)'
  meaning: The sorter's totals hold less than the allocation that was to be changed.
  summary: '{resource} is short by {short_by}: the sorter was told to change {requested}, and its totals hold {held}.'
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: scalarQuantities.contains(oldAllocationQuantity)'

- key: mesos.sorter.release-not-held
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: (?:\w+(?:\[\w+\])?\.)*resources(?:\.at\(\w+\)|\[\w+\])\.contains\(\w+\)'
  meaning: The sorter was told to release more than is held on the agent, or under another reservation.
  summary: '{resource} is short by {short_by}: the sorter was told to release {requested}, and {held} is held on the agent.'
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: resources.at(slaveId).contains(toRemove)'

- key: mesos.sorter.release-totals
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: (?:\w+(?:\[\w+\])?\.)*(?:scalarQuantities|totals)\.contains\(\w+\)'
  meaning: The sorter's totals hold less than was to be released, so its two records are out of step.
  summary: '{resource} is short by {short_by}: the sorter was told to release {requested}, and its totals hold {held}.'
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: totals.contains(quantitiesToRemove)'

- key: mesos.sorter.duplicate-client
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: 'Check failed: !(?:clients\.)?contains\((?:clientPath|name)\)'
  meaning: A role or a framework was added to the sorter twice.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: !clients.contains(clientPath) etl'

- key: mesos.sorter.unknown-client
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: '''find\(clientPath\)'' Must be non NULL'
  meaning: The sorter was asked about a role or a framework that it does not have.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: ''find(clientPath)'' Must be non NULL'

- key: mesos.sorter.duplicate-agent
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: Attempted to add already added agent (?P<agent>\S+)
  meaning: An agent was added to the sorter twice.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: inserted Attempted to add already added agent S1'

- key: mesos.sorter.unknown-agent
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: Attempted to remove unknown agent (?P<agent>\S+)
  meaning: The sorter was told to remove an agent that it does not have.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'Check failed: Attempted to remove unknown agent S2'

- key: mesos.sorter.other
  family: check
  cause: ledger-violation
  fault: cluster
  pattern: sorter\.[ch]pp:\d+\] (?:Check failed|CHECK)
  meaning: A check of the sorter's books failed.
  next_step: The master aborts at this check. Let another take over, keep its log, and look for a release or an operation that was applied twice.
  examples:
    - 'sorter.cpp:268] Check failed: allocations.contains(name)'

- key: mesos.check.other
  family: check
  cause: other
  fault: cluster
  pattern: \.[ch]pp:\d+\] (?:Check failed|CHECK\w*\()
  meaning: An internal check failed, and the Mesos daemon aborted.
  next_step: 'It is a fault in Mesos: keep the log, restart the daemon, and look for the check in later releases'' notes.'
  examples:
    - 'slave.cpp:4588] Check failed: resource.has_allocation_info()'

- key: mesos.reason.container-limitation-memory
  family: status
  cause: memory-limit
  fault: user
  pattern: REASON_CONTAINER_LIMITATION_MEMORY\b|Memory limit exceeded|OOM detected for container
  captures:
    - 'Requested: (?P<limit_memory_mb>[\d.]+ ?[KMGT]?B)'
    - 'Maximum Used: (?P<used_memory_mb>[\d.]+ ?[KMGT]?B)'
  meaning: It was killed for passing its memory limit.
  summary: It was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Give the task more mem, or use less.
  examples:
    - REASON_CONTAINER_LIMITATION_MEMORY
    - 'Memory limit exceeded: Requested: 288MB Maximum Used: 288MB'

- key: mesos.reason.container-limitation-disk
  family: status
  cause: disk-limit
  fault: user
  pattern: REASON_CONTAINER_LIMITATION_DISK\b|Disk usage \([\d.]+ ?[KMGT]?B\) exceeds quota
  captures:
    - Disk usage \((?P<used_disk_mb>[\d.]+ ?[KMGT]?B)\) exceeds quota \((?P<limit_disk_mb>[\d.]+ ?[KMGT]?B)\)
  meaning: It was killed because its sandbox passed its disk limit.
  summary: It was killed for using {used_disk_mb} of disk, with a limit of {limit_disk_mb}.
  next_step: Give the task more disk, or write less.
  examples:
    - REASON_CONTAINER_LIMITATION_DISK
    - Disk usage (29308KB) exceeds quota (10MB)

- key: mesos.reason.container-limitation
  family: status
  cause: killed
  fault: user
  pattern: REASON_CONTAINER_LIMITATION\b
  meaning: It was killed for passing a limit other than memory or disk, such as its ports.
  next_step: The status message names the limit.
  examples:
    - REASON_CONTAINER_LIMITATION

- key: mesos.reason.max-completion-time-reached
  family: status
  cause: time-limit
  fault: user
  pattern: REASON_MAX_COMPLETION_TIME_REACHED\b
  meaning: It was killed for running past its max_completion_time.
  next_step: Raise max_completion_time, or make it shorter.
  examples:
    - REASON_MAX_COMPLETION_TIME_REACHED

- key: mesos.reason.container-preempted
  family: status
  cause: preempted
  fault: contention
  pattern: REASON_CONTAINER_PREEMPTED\b|Container preempted by QoS correction
  retry_helps: true
  meaning: Its revocable resources were taken back.
  next_step: Use resources that are not revocable if it must not be interrupted.
  examples:
    - REASON_CONTAINER_PREEMPTED

- key: mesos.reason.task-unauthorized
  family: status
  cause: access-denied
  fault: configuration
  pattern: REASON_TASK_UNAUTHORIZED\b|Not authorized to launch as user|is not authorized to (?:launch|use roles?)|Not authorized to use role
  meaning: The master's ACLs do not let this framework run a task as that user.
  next_step: Change the task's user, or the run_tasks ACL.
  examples:
    - REASON_TASK_UNAUTHORIZED

- key: mesos.reason.task-group-unauthorized
  family: status
  cause: access-denied
  fault: configuration
  pattern: REASON_TASK_GROUP_UNAUTHORIZED\b
  meaning: The master's ACLs do not let this framework run the task group.
  next_step: Change the tasks' user, or the run_tasks ACL.
  examples:
    - REASON_TASK_GROUP_UNAUTHORIZED

- key: mesos.reason.task-invalid
  family: status
  cause: invalid-request
  fault: user
  pattern: REASON_TASK_INVALID\b|(?:Task|executor) uses (?:more|invalid) resources|Total resources .{1,600}? is more than available|Task has duplicate ID|Task uses no resources
  captures:
    - (?:uses more|Total) resources (?:[^;]*; ){0,4}?cpus(?:\([^)]*\))*:(?P<requested_cpus>[\d.]+)
    - (?:uses more|Total) resources (?:[^;]*; ){0,4}?mem(?:\([^)]*\))*:(?P<requested_memory_mb>[\d.]+)
  meaning: The master refused the task as invalid.
  next_step: The status message says what is wrong. For resources, compare names, amounts and reservations with the offer.
  examples:
    - REASON_TASK_INVALID

- key: mesos.reason.task-group-invalid
  family: status
  cause: invalid-request
  fault: user
  pattern: REASON_TASK_GROUP_INVALID\b
  meaning: The master refused the task group as invalid.
  next_step: The status message says what is wrong.
  examples:
    - REASON_TASK_GROUP_INVALID

- key: mesos.reason.invalid-offers
  family: status
  cause: rejected
  fault: user
  pattern: REASON_INVALID_OFFERS\b|Task launched with invalid offers|Offer \S+ is no longer valid
  retry_helps: true
  meaning: It was launched on an offer that had expired, been rescinded or been used.
  next_step: Have the framework launch it on a fresh offer.
  examples:
    - REASON_INVALID_OFFERS

- key: mesos.reason.invalid-frameworkid
  family: status
  cause: invalid-request
  fault: user
  pattern: REASON_INVALID_FRAMEWORKID\b
  meaning: It was launched with another framework's id.
  next_step: Correct the framework id in its executor's description.
  examples:
    - REASON_INVALID_FRAMEWORKID

- key: mesos.reason.resources-unknown
  family: status
  cause: launch-failure
  fault: cluster
  pattern: REASON_RESOURCES_UNKNOWN\b
  meaning: The agent does not know the reservation or the volume that it was to use.
  next_step: Make the reservation or the volume again.
  examples:
    - REASON_RESOURCES_UNKNOWN

- key: mesos.reason.container-launch-failed
  family: status
  cause: launch-failure
  fault: user
  pattern: REASON_CONTAINER_LAUNCH_FAILED\b|Failed to launch container|Failed to fetch (?:all )?URIs|of framework \S+ failed to start|Failed to (?:run )?'docker (?:-H \S+ )?pull
  meaning: 'Its container never started: a fetch, the image or the isolation failed.'
  next_step: Read stderr in its sandbox, and check its URIs, image and ports.
  examples:
    - REASON_CONTAINER_LAUNCH_FAILED
    - 'Failed to launch container: Failed to fetch all URIs for container ''c1'': exited with status 1'

- key: mesos.reason.executor-registration-timeout
  family: status
  cause: launch-failure
  fault: configuration
  pattern: REASON_EXECUTOR_REGISTRATION_TIMEOUT\b|did not register within
  retry_helps: true
  meaning: Its executor did not register in time, often because an image was slow to pull.
  next_step: Raise the agent's --executor_registration_timeout, or pull the image beforehand.
  examples:
    - REASON_EXECUTOR_REGISTRATION_TIMEOUT

- key: mesos.reason.gc-error
  family: status
  cause: launch-failure
  fault: cluster
  pattern: REASON_GC_ERROR\b
  retry_helps: true
  meaning: The agent could not take its directory back from garbage collection.
  next_step: Look at the agent, and let the framework start the task again.
  examples:
    - REASON_GC_ERROR

- key: mesos.reason.container-update-failed
  family: status
  cause: other
  fault: cluster
  pattern: REASON_CONTAINER_UPDATE_FAILED\b|Failed to update resources for container
  retry_helps: true
  meaning: Its container could not be resized.
  next_step: Read the agent's log.
  examples:
    - REASON_CONTAINER_UPDATE_FAILED

- key: mesos.reason.executor-reregistration-timeout
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_EXECUTOR_REREGISTRATION_TIMEOUT\b|did not re-?register within
  retry_helps: true
  meaning: Its executor did not reconnect after the agent restarted.
  next_step: Raise the agent's --executor_reregistration_timeout.
  examples:
    - REASON_EXECUTOR_REREGISTRATION_TIMEOUT

- key: mesos.reason.agent-draining
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_DRAINING\b
  retry_helps: true
  meaning: Its agent was drained.
  next_step: Let the framework start it elsewhere.
  examples:
    - REASON_SLAVE_DRAINING

- key: mesos.reason.agent-removed-by-operator
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_REMOVED_BY_OPERATOR\b
  retry_helps: true
  meaning: An operator marked its agent as gone.
  next_step: Let the framework start it elsewhere.
  examples:
    - REASON_SLAVE_REMOVED_BY_OPERATOR

- key: mesos.reason.agent-removed
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_REMOVED\b|(?:[Ss]lave|[Aa]gent) (?:\S+ )?(?:removed|is unreachable)\b|health check time(?:d )?out|(?:Removed|Removing|Marked) (?:slave|agent) \S+
  retry_helps: true
  meaning: Its agent became unreachable, shut down or went into maintenance.
  next_step: Look at the agent, and let the framework start the task again.
  examples:
    - REASON_SLAVE_REMOVED
    - 'Agent node1 removed: health check timed out'

- key: mesos.reason.agent-disconnected
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_DISCONNECTED\b|(?:[Ss]lave|[Aa]gent) (?:\S+ )?disconnected
  retry_helps: true
  meaning: Its agent's connection broke.
  next_step: Turn on checkpointing in the framework, so that tasks outlive this.
  examples:
    - REASON_SLAVE_DISCONNECTED

- key: mesos.reason.agent-restarted
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_RESTARTED\b
  retry_helps: true
  meaning: Its agent restarted before the task reached the executor.
  next_step: Look at the agent, and let the framework start the task again.
  examples:
    - REASON_SLAVE_RESTARTED

- key: mesos.reason.agent-unknown
  family: status
  cause: node-lost
  fault: cluster
  pattern: REASON_(?:SLAVE|AGENT)_UNKNOWN\b
  retry_helps: true
  meaning: The master does not know its agent.
  next_step: Look at the agent, and let the framework start the task again.
  examples:
    - REASON_SLAVE_UNKNOWN

- key: mesos.reason.master-disconnected
  family: status
  cause: other
  fault: cluster
  pattern: REASON_MASTER_DISCONNECTED\b|Master [Dd]isconnected
  retry_helps: true
  meaning: The framework had no connection to the master, which never saw the launch.
  next_step: Launch it again once the framework has subscribed.
  examples:
    - REASON_MASTER_DISCONNECTED

- key: mesos.reason.framework-removed
  family: status
  cause: killed
  fault: none
  pattern: REASON_FRAMEWORK_REMOVED\b|Framework \S+ removed|Framework has been removed
  meaning: Its framework was torn down, or stayed away past its failover timeout.
  next_step: If that was not meant, raise the framework's failover_timeout.
  examples:
    - REASON_FRAMEWORK_REMOVED

- key: mesos.reason.task-killed-during-launch
  family: status
  cause: killed
  fault: none
  pattern: REASON_TASK_KILLED_DURING_LAUNCH\b|Killed before delivery to the executor
  meaning: It was killed before it reached its executor.
  examples:
    - REASON_TASK_KILLED_DURING_LAUNCH

- key: mesos.message.role-unknown
  family: status
  cause: rejected
  fault: configuration
  pattern: '[Rr]oles? .{1,200}? not present in the master''s --roles'
  meaning: The master does not have the role that the framework asks for.
  next_step: Use another role, or add it to the master's --roles.
  examples:
    - Role 'etl' is not present in the master's --roles

- key: mesos.message.agent-not-recovered
  family: status
  cause: node-unavailable
  fault: configuration
  pattern: Incompatible (?:slave|agent) info detected
  meaning: The agent will not start, because its resources or attributes changed.
  next_step: Restore them, or remove meta/slaves/latest from its work directory, which ends its tasks.
  examples:
    - 'Failed to perform recovery: Incompatible agent info detected.'

- key: mesos.message.unhealthy
  family: status
  cause: application-error
  fault: user
  pattern: healthy"?[:=] ?false|in health state unhealthy|failed health checks?|[Hh]ealth check failed
  when:
    - state != TASK_RUNNING
  meaning: It was killed for failing its health checks.
  next_step: Check the program, and the check's port and grace period.
  examples:
    - '"healthy": false'

- key: mesos.message.crash
  family: status
  cause: application-error
  fault: user
  pattern: terminated with signal (?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)
  meaning: Its program crashed.
  next_step: Read stderr in its sandbox.
  examples:
    - Command terminated with signal Segmentation fault (core dumped)

- key: mesos.state.killed
  family: status
  cause: killed
  fault: none
  when:
    - state = TASK_KILLED
  meaning: It was killed on request, usually by its framework.
  next_step: The framework's log says why.

- key: mesos.message.signal
  family: status
  cause: killed
  fault: none
  pattern: terminated with signal (?P<signal_name>\w+)
  retry_helps: true
  meaning: A signal ended it, and Mesos gives no reason.
  next_step: For Killed, look for the out-of-memory killer in the agent's kernel log.
  examples:
    - Command terminated with signal Killed

- key: mesos.exit.signal
  family: status
  cause: killed
  fault: none
  exit_codes: [137, 143]
  retry_helps: true
  meaning: It got SIGKILL or SIGTERM, and Mesos gives no reason.
  next_step: For 137, look for the out-of-memory killer in the agent's kernel log.

- key: mesos.exit.not-runnable
  family: status
  cause: launch-failure
  fault: user
  exit_codes: [125, 126, 127]
  meaning: Its command was not found or could not be run, or Docker could not start it.
  next_step: Read stderr in its sandbox, and check the command's path.

- key: mesos.exit.code
  family: status
  cause: application-error
  fault: user
  when:
    - exit_code > 0
  meaning: Its program failed by itself.
  summary: Its program exited with {exit_code}.
  next_step: Read stderr in its sandbox.

- key: mesos.reason.executor-terminated
  family: status
  cause: other
  fault: none
  pattern: REASON_EXECUTOR_TERMINATED\b|Abnormal executor termination|Executor terminated
  meaning: Its executor ended while the task was still live.
  next_step: Read stderr in its sandbox, and the agent's log.
  examples:
    - REASON_EXECUTOR_TERMINATED

- key: mesos.reason.command-executor-failed
  family: status
  cause: other
  fault: none
  pattern: REASON_COMMAND_EXECUTOR_FAILED\b
  when:
    - state = TASK_FAILED
  meaning: The built-in executor died. A reason that was never set reads the same.
  next_step: Read stderr in its sandbox, and the agent's log.
  examples:
    - REASON_COMMAND_EXECUTOR_FAILED

- key: mesos.reason.executor-unregistered
  family: status
  cause: other
  fault: none
  pattern: REASON_EXECUTOR_UNREGISTERED\b
  meaning: Its executor was no longer registered.
  next_step: Read stderr in its sandbox, and the agent's log.
  examples:
    - REASON_EXECUTOR_UNREGISTERED

- key: mesos.reason.io-switchboard-exited
  family: status
  cause: other
  fault: cluster
  pattern: REASON_IO_SWITCHBOARD_EXITED\b
  retry_helps: true
  meaning: The relay for its container's input and output died.
  next_step: Read the agent's log.
  examples:
    - REASON_IO_SWITCHBOARD_EXITED

- key: mesos.reason.task-unknown
  family: status
  cause: vanished
  fault: none
  pattern: 'REASON_TASK_UNKNOWN\b|Reconciliation: Task is unknown'
  meaning: The master does not know the task, so its outcome cannot be told.
  next_step: Look for its last status in the framework's own records.
  examples:
    - REASON_TASK_UNKNOWN

- key: mesos.state.finished
  family: status
  cause: succeeded
  fault: none
  when:
    - state = TASK_FINISHED
  meaning: It succeeded.

- key: mesos.exit.success
  family: status
  cause: succeeded
  fault: none
  pattern: (?:Command|Container) exited with status 0
  meaning: It succeeded.
  examples:
    - Command exited with status 0

- key: mesos.state.failed
  family: status
  cause: other
  fault: none
  when:
    - state = TASK_FAILED
  blocks: false
  meaning: It failed, and the text does not say why.
  next_step: The reason and the message are in the status update, or in the v1 call GET_TASKS.

- key: mesos.state.error
  family: status
  cause: invalid-request
  fault: user
  when:
    - state = TASK_ERROR
  meaning: The master refused the task's description.
  next_step: The status message says what is wrong.

- key: mesos.state.dropped
  family: status
  cause: rejected
  fault: none
  when:
    - state = TASK_DROPPED
  retry_helps: true
  meaning: It was never launched, because of a passing fault.
  next_step: Have the framework launch it again.

- key: mesos.state.lost-on-a-live-agent
  family: status
  cause: other
  fault: none
  when:
    - agent_presence = stayed
  blocks: false
  meaning: Mesos lost track of it and gives no known reason. Its agent was registered all along, so the agent was not lost.
  next_step: Look for its executor's end in the agent's log, and at the executor's stderr.

- key: mesos.state.lost
  family: status
  cause: node-lost
  fault: cluster
  when:
    - state = TASK_LOST
  blocks: false
  retry_helps: true
  meaning: Mesos lost track of it, most often together with its agent. It may come back.
  next_step: The status update's reason says more.

- key: mesos.state.unreachable
  family: status
  cause: node-lost
  fault: cluster
  when:
    - state = TASK_UNREACHABLE
  retry_helps: true
  meaning: Its agent does not answer the master. It may still be running.
  next_step: Look at the agent, and let the framework start the task again.

- key: mesos.state.gone
  family: status
  cause: node-lost
  fault: cluster
  when:
    - state = TASK_GONE
  retry_helps: true
  meaning: It is known to run no longer, as after its agent restarted.
  next_step: Look at the agent, and let the framework start the task again.

- key: mesos.state.gone-by-operator
  family: status
  cause: node-lost
  fault: cluster
  when:
    - state = TASK_GONE_BY_OPERATOR
  retry_helps: true
  meaning: An operator marked its agent as gone.
  next_step: Let the framework start it elsewhere.

- key: mesos.state.unknown
  family: status
  cause: vanished
  fault: none
  when:
    - state = TASK_UNKNOWN
  meaning: The master does not know the task, so its outcome cannot be told.
  next_step: Look for its last status in the framework's own records.

- key: mesos.state.staging
  family: status
  cause: launching
  fault: none
  when:
    - state = TASK_STAGING
  meaning: It has its resources, and the agent is preparing it.
  next_step: If it lasts, look for a slow fetch or image pull in the agent's log.

- key: mesos.state.starting
  family: status
  cause: launching
  fault: none
  when:
    - state = TASK_STARTING
  meaning: Its executor is starting it.

- key: mesos.state.killing
  family: status
  cause: killed
  fault: none
  when:
    - state = TASK_KILLING
  meaning: It is being killed, and has its grace period.

- key: mesos.reason.reconciliation
  family: status
  cause: none
  fault: none
  pattern: REASON_RECONCILIATION\b
  blocks: false
  meaning: This status answers a question about the task's state; it is no cause.
  examples:
    - REASON_RECONCILIATION

- key: mesos.reason.agent-reregistered
  family: status
  cause: none
  fault: none
  pattern: REASON_(?:SLAVE|AGENT)_REREGISTERED\b
  blocks: false
  meaning: Its agent came back.
  examples:
    - REASON_SLAVE_REREGISTERED

- key: mesos.reason.task-check-status-updated
  family: status
  cause: none
  fault: none
  pattern: REASON_TASK_CHECK_STATUS_UPDATED\b
  blocks: false
  meaning: The result of one of its checks changed.
  examples:
    - REASON_TASK_CHECK_STATUS_UPDATED

- key: mesos.reason.task-health-check-status-updated
  family: status
  cause: none
  fault: none
  pattern: REASON_TASK_HEALTH_CHECK_STATUS_UPDATED\b
  blocks: false
  meaning: The result of its health check changed.
  examples:
    - REASON_TASK_HEALTH_CHECK_STATUS_UPDATED

- key: mesos.state.running
  family: status
  cause: none
  fault: none
  when:
    - state = TASK_RUNNING
  meaning: It is running.

- key: mesos.framework.with-live-tasks
  family: status
  cause: killed
  fault: none
  when:
    - left = with-live-tasks
  meaning: It was torn down or stayed away past its failover timeout, and its live tasks were killed.
  next_step: The master's log says which. Some frameworks, such as Spark, end this way when their work is done.
- key: mesos.framework.after-success
  family: status
  cause: succeeded
  fault: none
  when:
    - left = after-success
  meaning: It has left the master, and all its tasks that the master remembers had finished.
- key: mesos.framework.idle
  family: status
  cause: other
  fault: none
  when:
    - left = idle
  blocks: false
  meaning: It left the master with no live task. Mesos keeps no outcome of a framework.
  next_step: Look at how its tasks ended, or read its scheduler's log.
- key: mesos.offer.too-small
  family: offer
  cause: no-node-fits
  fault: contention
  pattern: (?P<resource>cpus?|mem|disk|gpus) NOT SATISFIED|Not all basic resources satisfied|Insufficient resources for \[|Insufficient(?:Cpus|Memory|Disk|Gpus)
  captures:
    - mem NOT SATISFIED \((?P<requested_memory_mb>[\d.]+) (?:> )?(?P<offered_memory_mb>[\d.]+)\)
    - cpus? NOT SATISFIED \((?P<requested_cpus>[\d.]+) (?:> )?(?P<offered_cpus>[\d.]+)\)
  meaning: The framework declined an offer that was too small for the task.
  summary: The framework declined an offer with too little {resource} for the task.
  next_step: Ask for less, or see what holds the agents' resources and which role they are reserved for.
  examples:
    - mem NOT SATISFIED (1024.0 > 733.0)

- key: mesos.offer.ports
  family: offer
  cause: no-node-fits
  fault: contention
  pattern: Insufficient ?[Pp]orts|Couldn't find host port|Cannot find range with host port
  facts:
    resource: ports
  meaning: The offer lacks a port that the task needs.
  next_step: Use a port within the agents' ports resource, or let one be chosen.
  examples:
    - Insufficient ports in offer

- key: mesos.offer.constraint
  family: offer
  cause: placement
  fault: user
  pattern: Constraints for (?:app|run spec) \S+ not satisfied|Offer did not meet constraints|Unfulfilled(?:Constraint|Role)
  meaning: The framework declined an offer that breaks the task's constraints or role.
  next_step: Compare the constraints with the agents' attributes.
  examples:
    - Constraints for app [/web] not satisfied.

- key: mesos.offer.none-taken
  family: offer
  cause: awaiting-resources
  fault: none
  pattern: Initial job has not accepted any resources|Waiting for resource offers
  meaning: The framework has taken no offer, and the text does not say why.
  next_step: Compare what a task asks for with what the agents have free for its role.
  examples:
    - Initial job has not accepted any resources
