# The first rule that matches decides. Messages come before endings, since a pasted one says more than FAILED does.

- key: slurm.message.out-of-memory
  family: message
  cause: memory-limit
  fault: user
  pattern: '(?i)Detected \d+ oom.kill events?|task \S+: Out Of Memory|Exceeded (?:job|step) memory limit|exceeded (?:virtual
    )?memory limit \('
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)', 'memory limit \((?P<used_memory_bytes>\d{10,})
      > (?P<limit_memory_bytes>\d{10,})\)']
  meaning: A process of it was killed for passing its memory limit.
  next_step: Submit it again with a larger --mem or --mem-per-cpu. MaxRSS is sampled, and can miss the peak.
  examples: [Detected 1 oom_kill event in StepId=7.batch.]

- key: slurm.message.time-limit
  family: message
  cause: time-limit
  fault: user
  pattern: (?i)DUE TO TIME LIMIT|has exceeded its time limit
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)']
  meaning: It reached its time limit.
  next_step: Submit it again with a larger --time.
  examples: ['*** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 DUE TO TIME LIMIT ***']

- key: slurm.message.preemption
  family: message
  cause: preempted
  fault: contention
  pattern: (?i)DUE TO PREEMPTION
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)']
  retry_helps: true
  meaning: It was preempted for a job of a higher QOS or partition.
  next_step: Submit it again, or use a QOS or partition that is not preempted.
  examples: ['*** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 DUE TO PREEMPTION ***']

- key: slurm.message.node-failure
  family: message
  cause: node-lost
  fault: cluster
  pattern: (?i)DUE TO NODE FAILURE|Node failure on \S+
  captures: ['Node failure on (?P<node>[\w.-]+)']
  retry_helps: true
  meaning: A node failed under it.
  next_step: Submit it again, and check the node with sinfo -R.
  examples: ['*** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***']

- key: slurm.message.requeue
  family: message
  cause: killed
  pattern: (?i)DUE TO JOB REQUEUE
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)']
  meaning: This run was ended, and the job was put back in the queue.
  next_step: sacct -D -j ID says why.
  examples: ['*** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 DUE TO JOB REQUEUE ***']

- key: slurm.message.no-program
  family: message
  cause: launch-failure
  fault: user
  pattern: '(?i)execve\(\): .{1,300}?: (?:No such file|Permission denied|Exec format)'
  meaning: Its program could not be started on the node.
  next_step: Check its path, its execute bit and its first line.
  examples: ['execve(): ./run: No such file or directory']

- key: slurm.message.output-file
  family: message
  cause: launch-failure
  fault: user
  pattern: (?i)Could not open std(?:out|err|in) file|IO setup failed
  meaning: Its output file could not be opened.
  next_step: Make the folders of --output and --error before you submit.
  examples: ['Could not open stdout file /x/y.out: No such file or directory']

- key: slurm.message.launch
  family: message
  cause: launch-failure
  fault: cluster
  pattern: (?i)Task launch for \S+ failed|Application launch failed|prolog failed|Prolog error|Failed to invoke spank
  captures: ['failed on node (?P<node>[\w.-]+)']
  retry_helps: true
  meaning: A node failed to launch it.
  next_step: Read that node's slurmd log.
  examples: ['Task launch for StepId=7.0 failed on node n1: Invalid job credential']

- key: slurm.message.segfault
  family: message
  cause: application-error
  fault: user
  pattern: '(?i)tasks? \S+: Segmentation fault'
  captures: ['error: (?P<node>[\w.-]+): task']
  facts: {signal: 11}
  meaning: A task crashed with a segmentation fault.
  next_step: Read the end of its output file.
  examples: ['srun: error: n1: task 0: Segmentation fault (core dumped)']

- key: slurm.message.crash
  family: message
  cause: application-error
  fault: user
  pattern: '(?i)tasks? \S+: (?:Aborted|Bus error|Illegal instruction|Floating point exception)'
  captures: ['error: (?P<node>[\w.-]+): task']
  meaning: A task crashed.
  next_step: Read the end of its output file.
  examples: ['srun: error: n1: task 0: Aborted']

- key: slurm.message.task-exit
  family: message
  cause: application-error
  fault: user
  pattern: '(?i)(?P<node>[\w.-]+): tasks? \S+: Exited with exit code (?P<exit_code>\d+)'
  meaning: A task ended with an error.
  summary: A task on {node} exited with {exit_code}.
  next_step: Read the lines above this message.
  examples: ['srun: error: n1: task 0: Exited with exit code 7']

- key: slurm.message.cancelled
  family: message
  cause: killed
  pattern: (?i)\* (?:JOB|STEP) \S+ ON \S+ CANCELLED
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)']
  meaning: It was cancelled.
  next_step: sacct -j ID -o State%30 says by whom.
  examples: ['*** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 ***']

- key: slurm.message.unkillable
  family: message
  cause: killed
  fault: cluster
  pattern: (?i)DUE TO JOB NOT ENDING WITH SIGNALS
  captures: ['\* (?:JOB|STEP) \S+ (?:STEPD TERMINATED )?ON (?P<node>[\w.-]+)']
  meaning: It was ended, and its processes would not die, which often means a hung file system.
  next_step: Check the node, which Slurm has probably drained.
  examples: ['*** STEP 7.0 STEPD TERMINATED ON n1 AT 2026-01-01T10:00:00 DUE TO JOB NOT ENDING WITH SIGNALS ***']

- key: slurm.message.task-killed
  family: message
  cause: killed
  pattern: '(?i)tasks? \S+: (?:Killed|Terminated)'
  meaning: A signal ended a task.
  next_step: Look for the kernel's out-of-memory killer in the node's dmesg.
  examples: ['srun: error: n1: task 0: Killed']

- key: slurm.message.submit-limit
  family: message
  cause: rejected
  fault: configuration
  pattern: (?i)(?P<rule>(?:QOS|Assoc)(?:Max|Grp)Submit\w+|MaxSubmitJobsPerAccount)
  meaning: It was refused, since as many jobs are submitted as a limit allows.
  summary: It was refused, since as many jobs are submitted as {rule} allows.
  next_step: Wait for some to end. Each task of an array counts.
  examples: ['sbatch: error: QOSMaxSubmitJobPerUserLimit']

- key: slurm.message.request-limit
  family: message
  cause: invalid-request
  fault: user
  pattern: '(?i)error: (?P<rule>(?:QOS|Assoc)(?:Max|Min|Grp)\w+)'
  meaning: It was refused for breaking a limit of its QOS or association.
  summary: It was refused for breaking the limit {rule}.
  next_step: sacctmgr show qos lists the limits; ask for less, or use another QOS.
  examples: ['sbatch: error: QOSMaxWallDurationPerJobLimit']

- key: slurm.message.policy
  family: message
  cause: rejected
  fault: configuration
  pattern: (?i)Job violates accounting/QOS policy
  meaning: A limit of its QOS or association refused it.
  next_step: Compare its size, its time and your number of jobs with sacctmgr show qos.
  examples: ['Job violates accounting/QOS policy (job submit limit, user''s size and/or time limits)']

- key: slurm.message.account
  family: message
  cause: access-denied
  fault: user
  pattern: (?i)Invalid account or account/partition|Invalid wckey
  meaning: Its owner may not use that account, or not in that partition.
  next_step: sacctmgr show assoc user=$USER lists those that may be used.
  examples: [Invalid account or account/partition combination specified]

- key: slurm.message.qos
  family: message
  cause: access-denied
  fault: user
  pattern: (?i)Invalid qos specification
  meaning: That QOS does not exist, or its owner or its partition may not use it.
  next_step: sacctmgr show assoc user=$USER format=account,qos lists those that may be used.
  examples: [Invalid qos specification]

- key: slurm.message.access
  family: message
  cause: access-denied
  fault: configuration
  pattern: (?i)not permitted to use this partition|Access/permission denied|Access denied to requested reservation
  meaning: Its owner may not use that partition or reservation.
  next_step: See AllowGroups and AllowAccounts in scontrol show partition.
  examples: [User's group not permitted to use this partition]

- key: slurm.message.partition
  family: message
  cause: rejected
  fault: user
  pattern: (?i)invalid partition (?:name )?specified|No partition specified or system default
  captures: ['partition specified: (?P<partition>[\w.-]+)']
  meaning: It names no partition that exists, and there may be no default one.
  next_step: Name one of those that sinfo -s lists, with -p.
  examples: ['invalid partition specified: nosuch']

- key: slurm.message.partition-closed
  family: message
  cause: rejected
  fault: cluster
  pattern: (?i)Required partition not available
  meaning: Its partition is drained or inactive, and takes no job.
  next_step: Use another, or set it UP.
  examples: [Required partition not available (inactive or drain)]

- key: slurm.message.reservation
  family: message
  cause: rejected
  fault: user
  pattern: (?i)Requested reservation is (?:invalid|not)
  meaning: Its reservation does not exist or cannot be used now.
  next_step: See scontrol show reservation.
  examples: [Requested reservation is invalid]

- key: slurm.message.memory
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)Memory specification can ?not be satisfied|Memory required by task is not available
  meaning: It asks for more memory than a node of its partition, or its allocation, has.
  next_step: 'Compare the request with: sinfo -N -o "%N %P %c %m %G %f"'
  examples: [Memory specification can not be satisfied]

- key: slurm.message.cpus
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)More processors requested than permitted|CPU count per node can ?not be satisfied
  meaning: It asks for more CPUs than its partition, its nodes or its allocation has.
  next_step: 'Compare the request with: sinfo -N -o "%N %P %c %m %G %f"'
  examples: [More processors requested than permitted]

- key: slurm.message.nodes
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)Node count specification invalid|Invalid node name specified
  meaning: It asks for nodes that its partition does not have or allow.
  next_step: See Nodes, MinNodes and MaxNodes in scontrol show partition.
  examples: [Node count specification invalid]

- key: slurm.message.configuration
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)Requested (?:node|partition) configuration (?:is )?not available
  meaning: No node of its partition has all that it asks for.
  next_step: 'Compare the request with: sinfo -N -o "%N %P %c %m %G %f"'
  examples: [Requested node configuration is not available]

- key: slurm.message.time
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)Requested time limit is invalid
  meaning: Its time limit is missing, or above its partition's.
  next_step: Give --time within the MaxTime that sinfo shows.
  examples: [Requested time limit is invalid (missing or exceeds some limit)]

- key: slurm.message.script
  family: message
  cause: invalid-request
  fault: user
  pattern: (?i)does not look like a batch script|Batch script (?:contains DOS line|is empty)|Unable to open file
  meaning: sbatch cannot use the script.
  next_step: 'It must exist, begin with #!/bin/bash, and have Unix line ends.'
  examples: [This does not look like a batch script.]

- key: slurm.message.option
  family: message
  cause: invalid-request
  fault: user
  pattern: '(?i)Invalid (?:license|feature|job array|generic resource \(gres\)|Trackable RESource \(TRES\)|--[\w-]+) specification|Job
    dependency problem|(?:sbatch|srun|salloc): (?:unrecognized|invalid) option|Invalid directive found|Invalid numeric value|are
    mutually exclusive'
  meaning: An option is malformed, or names something that the cluster does not have.
  next_step: Mend that option.
  examples: [Invalid --time specification]

- key: slurm.message.controller
  family: message
  cause: other
  fault: cluster
  pattern: (?i)Socket timed out on send/recv|Unable to contact slurm controller|Zero Bytes were transmitted|Slurm temporarily
    unable to accept job
  retry_helps: true
  meaning: slurmctld timed out or could not be reached. The job may have been taken all the same.
  next_step: Check scontrol ping and sdiag, and look in squeue before you submit again.
  examples: [Socket timed out on send/recv operation]

- key: slurm.message.state-folder
  family: message
  cause: other
  fault: cluster
  pattern: (?i)I/O error writing script/environment
  meaning: slurmctld had an I/O error while saving the job.
  next_step: Check that its StateSaveLocation has room and can be written.
  examples: [I/O error writing script/environment to file]

- key: slurm.message.authentication
  family: message
  cause: other
  fault: cluster
  pattern: (?i)Munge (?:encode|decode) failed|Protocol authentication error|Invalid authentication credential
  meaning: MUNGE did not authenticate the request.
  next_step: Check that munged runs, with the same key and time on every host.
  examples: ['Munge encode failed: Failed to access "/run/munge/munge.socket.2"']

- key: slurm.message.refused
  family: message
  cause: rejected
  pattern: (?i)Batch job submission failed|Unable to allocate resources|Job submit/allocate failed
  meaning: Slurm refused the job.
  next_step: 'Read the lines above it: a site''s own rules write their reasons there.'
  examples: ['Batch job submission failed: Unspecified error']

- key: slurm.message.step-waits
  family: message
  cause: other
  fault: user
  pattern: (?i)step creation (?:temporarily|still) disabled
  meaning: A step waits, since other steps hold the job's CPUs, memory or GPUs.
  next_step: Give each srun --exact and its own --mem, or use --overlap.
  examples: ['Job 7 step creation temporarily disabled, retrying (Requested nodes are busy)']

- key: slurm.message.nodes-down
  family: message
  cause: node-unavailable
  fault: cluster
  pattern: (?i)Required node not available \(down, drained or reserved\)
  meaning: Nodes that it needs are down, drained or reserved.
  next_step: sinfo -R says why.
  examples: ['srun: Required node not available (down, drained or reserved)']

- key: slurm.message.queued
  family: message
  cause: awaiting-resources
  pattern: (?i)queued and waiting for resources
  blocks: false
  meaning: It waits, and the text does not say why.
  next_step: Paste scontrol show job ID.
  examples: ['srun: job 7 queued and waiting for resources']

- key: slurm.message.drained
  family: message
  cause: node-unavailable
  fault: cluster
  pattern: REASON USER TIMESTAMP (?:STATE )?NODELIST (?P<drain_reason>.{1,80}?) \S+ (?:\d{4}-\S+|Unknown) (?:(?:down|drain|fail)\S*
    )?(?P<node>\S+)
  meaning: Nodes are out of service.
  summary: '{node} is out of service: {drain_reason}.'
  next_step: 'Mend the cause, and run: scontrol update NodeName=NODE State=RESUME'
  examples: ['REASON USER TIMESTAMP NODELIST Kill task failed root 2026-01-01T10:00:00 n1']

- key: slurm.ending.record-late
  family: ending
  cause: other
  when: [state = RECORD_LATE]
  blocks: false
  meaning: It has left the queue, and slurmdbd has no record of its end yet.
  next_step: Look again in a minute. If slurmdbd is down, the record comes when it is back.

- key: slurm.ending.prolog
  family: ending
  cause: launch-failure
  fault: cluster
  when: [prolog_failed = 1]
  retry_helps: true
  meaning: Its node failed to launch it, and was drained.
  summary: '{node} could not launch it, and was drained: {drain_reason}.'
  next_step: Read that node's slurmd log, mend the cause, and resume the node.

- key: slurm.ending.failed-step
  family: ending
  cause: succeeded
  when: [state = COMPLETED, failed_step != none]
  meaning: Its script succeeded, but a step in it failed.
  summary: Its script succeeded, but step {failed_step} in it failed ({step_ending}).
  next_step: Check its results. With set -e, a script stops at a failed step.

- key: slurm.ending.completed
  family: ending
  cause: succeeded
  when: [state = COMPLETED]
  meaning: It succeeded.

- key: slurm.ending.out-of-memory
  family: ending
  cause: memory-limit
  fault: user
  when: [state = OUT_OF_MEMORY]
  meaning: The kernel killed a process of it for passing its memory limit.
  summary: The kernel killed a process of it for passing its limit of {limit_memory_mb}.
  next_step: Submit it again with a larger --mem or --mem-per-cpu. MaxRSS is sampled, and can miss the peak.

- key: slurm.ending.step-out-of-memory
  family: ending
  cause: memory-limit
  fault: user
  when: [state = FAILED, step_out_of_memory = 1]
  meaning: A step of it was killed for passing its memory limit.
  summary: A step of it was killed for passing its limit of {limit_memory_mb}.
  next_step: Submit it again with a larger --mem or --mem-per-cpu. MaxRSS is sampled, and can miss the peak.

- key: slurm.ending.timeout
  family: ending
  cause: time-limit
  fault: user
  when: [state = TIMEOUT]
  meaning: It reached its time limit.
  summary: It reached its time limit of {requested_runtime_s}, and was ended after {wallclock_s}.
  next_step: Submit it again with a larger --time, or have it save its work and go on from there.

- key: slurm.ending.deadline
  family: ending
  cause: time-limit
  fault: contention
  when: [state = DEADLINE]
  meaning: It could no longer end by its deadline, so Slurm gave it up.
  next_step: Submit it again with a later --deadline, or a shorter --time.

- key: slurm.ending.node-fail
  family: ending
  cause: node-lost
  fault: cluster
  when: [state = NODE_FAIL]
  retry_helps: true
  meaning: A node failed under it.
  summary: '{node} failed under it.'
  next_step: Submit it again, and check the node with sinfo -R.

- key: slurm.ending.boot-fail
  family: ending
  cause: launch-failure
  fault: cluster
  when: [state = BOOT_FAIL]
  retry_helps: true
  meaning: A node that was started for it did not come up.
  next_step: Check ResumeProgram's log and ResumeTimeout.

- key: slurm.ending.preempted
  family: ending
  cause: preempted
  fault: contention
  when: [state = PREEMPTED]
  retry_helps: true
  meaning: It was preempted for a job of a higher QOS or partition.
  next_step: Submit it again, or use a QOS or partition that is not preempted.

- key: slurm.ending.requeued
  family: ending
  cause: killed
  when: [state = REQUEUED]
  retry_helps: true
  meaning: This run was ended, and the job was put back in the queue.

- key: slurm.ending.resized
  family: ending
  cause: none
  when: [state = RESIZING]
  meaning: The job changed its size, and went on under a new record.

- key: slurm.ending.revoked
  family: ending
  cause: killed
  when: [state = REVOKED]
  meaning: Another cluster of the federation has started it.

- key: slurm.ending.cancelled-waiting
  family: ending
  cause: killed
  when: [state = CANCELLED, never_started = 1]
  meaning: It was cancelled while it waited.
  summary: '{deleted_by} cancelled it while it waited.'

- key: slurm.ending.cancelled
  family: ending
  cause: killed
  when: [state = CANCELLED]
  meaning: It was cancelled.
  summary: '{deleted_by} cancelled it.'

- key: slurm.ending.refused
  family: ending
  cause: invalid-request
  fault: user
  when: [state = FAILED, never_started = 1]
  meaning: 'It never ran: Slurm refused it, since no node has what it asks for.'
  next_step: 'Compare its memory, GPUs and features with: sinfo -N -o "%N %c %m %G %f"'

- key: slurm.ending.output-file
  family: ending
  cause: launch-failure
  fault: user
  when: [state = FAILED, signal = 53]
  meaning: It was never launched, since its output file could not be opened.
  next_step: Make the folders of --output, --error and --chdir before you submit, and check that the job may write there.

- key: slurm.ending.segfault
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, signal = 11]
  meaning: Its program crashed with a segmentation fault (signal 11).
  next_step: Read the end of its output file.

- key: slurm.ending.abort
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, signal = 6]
  meaning: Its program aborted (signal 6).
  next_step: Read the end of its output file.

- key: slurm.ending.bus-error
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, signal = 7]
  meaning: Its program crashed with a bus error (signal 7).
  next_step: Check for a mapped file that changed, or a full /dev/shm.

- key: slurm.ending.illegal-instruction
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, signal = 4]
  meaning: Its program used an instruction that the CPU does not have (signal 4).
  next_step: Build it for the oldest nodes, or pick newer ones with --constraint.

- key: slurm.ending.floating-point
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, signal = 8]
  meaning: Its program crashed with an arithmetic fault (signal 8).
  next_step: Read the end of its output file.

- key: slurm.ending.sigkill
  family: ending
  cause: killed
  when: [state = FAILED, signal = 9]
  meaning: It was killed with SIGKILL, and Slurm did not record doing so.
  next_step: Look for the kernel's out-of-memory killer in the node's dmesg.

- key: slurm.ending.signal
  family: ending
  cause: killed
  when: [state = FAILED, signal > 0]
  meaning: A signal ended it.
  summary: Signal {signal} ended it.
  next_step: Read the end of its output file.

- key: slurm.ending.not-found
  family: ending
  cause: application-error
  fault: user
  exit_codes: [126, 127]
  when: [state = FAILED]
  meaning: A command in its script was not found or could not be run.
  summary: A command in its script was not found or could not be run (exit {exit_code}).
  next_step: Check its modules and PATH on the node.

- key: slurm.ending.step
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED, failed_step != none]
  meaning: A step of it failed.
  summary: Step {failed_step} failed ({step_ending}), and its script exited with {exit_code}.
  next_step: Read the end of its output file.

- key: slurm.ending.failed
  family: ending
  cause: application-error
  fault: user
  when: [state = FAILED]
  meaning: Its script ended with an error.
  summary: Its script exited with {exit_code}.
  next_step: Read the end of its output file.

- key: slurm.reason.launch-failed
  family: reason
  cause: launch-failure
  fault: cluster
  pattern: (?i)requeued.held|JobHoldMaxRequeue
  meaning: It could not be launched, so Slurm requeued and held it.
  next_step: Read the slurmd log of its BatchHost, drain that node if need be, and run scontrol release.
  examples: [launch failed requeued held]

- key: slurm.reason.held-by-user
  family: reason
  cause: held
  fault: user
  pattern: JobHeldUser
  facts: {hold: user}
  meaning: Its owner has held it.
  next_step: Release it with scontrol release.
  examples: [JobHeldUser]

- key: slurm.reason.held-by-operator
  family: reason
  cause: held
  pattern: JobHeldAdmin|(?i:job requeued in (?:held|special exit) state)|ReservationDeleted
  facts: {hold: operator}
  meaning: An operator or Slurm has held it.
  next_step: An operator can release it with scontrol release.
  examples: [JobHeldAdmin]

- key: slurm.reason.dependency-never
  family: reason
  cause: held
  fault: user
  pattern: DependencyNeverSatisfied
  facts: {hold: dependency}
  meaning: A job that it depends on ended the wrong way, so it will never start.
  next_step: 'Cancel it, or drop the dependency: scontrol update JobId=ID Dependency='
  examples: [DependencyNeverSatisfied]

- key: slurm.reason.dependency
  family: reason
  cause: held
  pattern: ^Dependency
  facts: {hold: dependency}
  meaning: It waits for another job.
  examples: [Dependency]

- key: slurm.reason.begin-time
  family: reason
  cause: held
  pattern: BeginTime
  facts: {hold: start-time}
  meaning: Its start time has not come. That also holds for two minutes after a requeue.
  examples: [BeginTime]

- key: slurm.reason.own-reservation
  family: reason
  cause: held
  pattern: ^Reservation$
  meaning: It waits for its reservation.
  next_step: Check its start and nodes with scontrol show reservation.
  examples: [Reservation]

- key: slurm.reason.array-throttle
  family: reason
  cause: app-count-limit
  fault: user
  pattern: JobArrayTaskLimit
  meaning: As many tasks of its array run as its % allows.
  next_step: 'Raise it: scontrol update JobId=ID ArrayTaskThrottle=N'
  examples: [JobArrayTaskLimit]

- key: slurm.reason.partition-time
  family: reason
  cause: never-fits
  fault: user
  pattern: PartitionTimeLimit
  meaning: Its time limit is above its partition's MaxTime.
  next_step: Shorten it with scontrol update TimeLimit=, or use another partition.
  examples: [PartitionTimeLimit]

- key: slurm.reason.partition-nodes
  family: reason
  cause: never-fits
  fault: user
  pattern: PartitionNodeLimit
  meaning: It asks for more or fewer nodes than its partition allows.
  next_step: Compare NumNodes with the partition's MinNodes and MaxNodes.
  examples: [PartitionNodeLimit]

- key: slurm.reason.no-such-nodes
  family: reason
  cause: never-fits
  fault: user
  pattern: PartitionConfig|BadConstraints|MaxMemPerLimit
  meaning: Its partition has no nodes that meet its request.
  next_step: 'Compare the request with: sinfo -N -o "%N %c %m %G %f"'
  examples: [PartitionConfig, BadConstraints]

- key: slurm.reason.per-job
  family: reason
  cause: never-fits
  fault: user
  pattern: (?:QOS|Assoc)(?:Max\w*Per(?:Job|Node)|Min)
  meaning: It breaks a limit that its QOS or association sets for each job.
  next_step: Ask for less with scontrol update, or have the limit raised.
  examples: [QOSMaxWallDurationPerJobLimit, AssocMaxCpuPerJobLimit, QOSMinGRES]

- key: slurm.reason.job-count
  family: reason
  cause: app-count-limit
  fault: configuration
  pattern: (?:QOS|Assoc\w*?)(?:Grp|Max)?(?:Submit)?Jobs?(?:Per\w+)?Limit|MaxJobsPerAccount
  meaning: As many jobs run as its QOS or association allows.
  next_step: sacctmgr show qos lists the limit, and scontrol show assoc_mgr its use.
  examples: [QOSMaxJobsPerUserLimit, AssocMaxJobsLimit, AssocGrpJobsLimit]

- key: slurm.reason.per-user
  family: reason
  cause: user-limit
  fault: configuration
  pattern: QOSMax\w+PerUser
  meaning: Its owner's jobs use as much as its QOS allows for one user.
  next_step: sacctmgr show qos lists the limit, and scontrol show assoc_mgr its use.
  examples: [QOSMaxCpuPerUserLimit, QOSMaxGRESPerUser]

- key: slurm.reason.qos-group
  family: reason
  cause: queue-limit
  fault: configuration
  pattern: QOSGrp|Max\w+PerAccount|QOS(?:Resource|Time|UsageThreshold)
  meaning: The jobs of its QOS, or of its account there, use as much as is allowed.
  next_step: sacctmgr show qos lists the limit, and scontrol show assoc_mgr its use.
  examples: [QOSGrpCpuLimit, MaxCpuPerAccount]

- key: slurm.reason.association-group
  family: reason
  cause: queue-limit
  fault: configuration
  pattern: AssocGrp|Association(?:Resource|Time)Limit
  meaning: 'A group limit is used up: that of its user, its account or an account above.'
  next_step: scontrol show assoc_mgr flags=assoc lists the limits and their use.
  examples: [AssocGrpCpuLimit, AssocGrpBillingMinutes]

- key: slurm.reason.not-allowed
  family: reason
  cause: access-denied
  fault: configuration
  pattern: Invalid(?:Account|QOS)|(?:Account|QOS)NotAllowed|not permitted to use this partition
  meaning: Its account or QOS is not valid, or not allowed in its partition.
  next_step: Change it with scontrol update Account= or QOS=.
  examples: [InvalidAccount, QOSNotAllowed]

- key: slurm.reason.partition-closed
  family: reason
  cause: node-unavailable
  fault: cluster
  pattern: Partition(?:Down|Inactive)
  meaning: Its partition is closed.
  next_step: Set it UP with scontrol update, or move the job.
  examples: [PartitionDown]

- key: slurm.reason.maintenance
  family: reason
  cause: outranked
  fault: contention
  pattern: ReqNodeNotAvail, ?(?:Reserved for maint|May be reserved)
  meaning: It would run into a reservation, or into nodes that are kept for another job.
  next_step: A shorter time limit may let it end before then; see scontrol show reservation.
  examples: ['ReqNodeNotAvail, Reserved for maintenance']

- key: slurm.reason.nodes-unavailable
  family: reason
  cause: node-unavailable
  fault: cluster
  pattern: ReqNodeNotAvail|^NodeDown|FrontEndDown
  captures: ['UnavailableNodes:(?P<node>[\w.-]+)$']
  meaning: Nodes that it needs are down, drained or reserved.
  next_step: sinfo -R says why.
  examples: ['ReqNodeNotAvail, UnavailableNodes:big01']

- key: slurm.reason.licences
  family: reason
  cause: no-node-fits
  fault: contention
  pattern: ^Licenses
  meaning: A licence that it asks for was in use when Slurm last looked.
  next_step: scontrol show licenses gives the count.
  examples: [Licenses]

- key: slurm.reason.starting
  family: reason
  cause: launching
  pattern: ^(?:Prolog|Cleaning|BurstBufferStageIn)
  meaning: Its nodes or its data are being made ready.
  examples: [Prolog]

- key: slurm.reason.burst-buffer
  family: reason
  cause: no-node-fits
  fault: contention
  pattern: BurstBufferResources
  meaning: The burst buffer has no room for it.
  examples: [BurstBufferResources]

- key: slurm.reason.nodes-required
  family: reason
  cause: awaiting-resources
  pattern: Nodes required for job are DOWN
  blocks: false
  meaning: The nodes that it needs are down, drained, or kept for a partition of a higher tier. The Reason does not say
    which.
  next_step: Run sinfo -R, or connect the cluster for the numbers.
  examples: ['Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions']

- key: slurm.reason.resources
  family: reason
  cause: awaiting-resources
  pattern: ^Resources
  blocks: false
  meaning: It is first in line, and waits for room. The Reason does not say what is short.
  next_step: Connect the cluster to see what is short and who holds it.
  examples: [Resources]

- key: slurm.reason.priority
  family: reason
  cause: awaiting-resources
  pattern: ^Priority
  blocks: false
  meaning: A job ahead of it waits. That does not say whether there would be room for this one.
  next_step: squeue --start gives its planned start, and sprio its priority.
  examples: [Priority]
