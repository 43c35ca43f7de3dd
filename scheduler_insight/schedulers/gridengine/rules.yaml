# Grid Engine's built-in rules. The first match decides, so the specific stand before the general,
# and what waiting cannot cure before what it can.
#
# How a Statement is formed for each family:
#
#   failed, exit  An accounting record. Call `exit_states.statement_of`, which gives families ("error", "failed", "exit"),
#                 the text "failed 28 : changing into working directory, exit_status 0", `exit_code` (the exit status)
#                 and the facts failed_code, exit_code and signal. Pass it these facts where they are known:
#                   wallclock_s, elapsed_s (end_time less start_time), used_cpu_s, used_memory_mb (maxvmem),
#                   requested_runtime_s (h_rt), soft_runtime_s (s_rt), deleted_by, host,
#                   limit_cpu_s, limit_memory_mb, soft_memory_mb (h_cpu, h_vmem, s_vmem, times the slots on the host),
#                   host_lost (1 if its host was silent when it was rescheduled).
#   attempt       One scheduling message of `qstat -j`, job's own or global, as it stands:
#                 Statement(families=("attempt",), text=message). `level` is "application" or "request" where the
#                 message holds for the whole job, and "queue" or "node" where it speaks of one place.
#   error         An error reason (QIM_message) of a job or an instance, or a line of a daemon's messages file:
#                 Statement(families=("error",), text=reason).
#   refusal       What qsub, qrsh or DRMAA printed: Statement(families=("refusal",), text=printed).
#   state         A pasted row of qstat's listing.

- key: gridengine.refusal.unknown-queue
  family: refusal
  cause: rejected
  fault: user
  pattern: job requests unknown queue "(?P<queue>[^"]+)"
  meaning: It was submitted to a queue that does not exist.
  summary: It was submitted to {queue}, and there is no such queue.
  next_step: Correct the name; qconf -sql lists the queues.
  examples:
    - Job was rejected because job requests unknown queue "gpu.q"

- key: gridengine.refusal.unknown-resource
  family: refusal
  cause: invalid-request
  fault: user
  pattern: '(?:run job|qalter|code \d+): unknown resource "(?P<resource>[^"]+)"'
  meaning: It asks for a resource that the cluster does not define.
  summary: It asks for {resource}, which the cluster does not define.
  next_step: Correct the name; qconf -sc lists the resources.
  examples:
    - 'Unable to run job: unknown resource "tpu"'

- key: gridengine.refusal.not-requestable
  family: refusal
  cause: invalid-request
  fault: user
  pattern: resource "(?P<resource>[^"]+)" configured as non requestable
  meaning: It asks for a resource that jobs may not ask for.
  next_step: Leave it out, or make it requestable with qconf -mc.
  examples:
    - resource "arch" configured as non requestable

- key: gridengine.refusal.bad-value
  family: refusal
  cause: invalid-request
  fault: user
  pattern: attribute "(?P<resource>[^"]+)" is not an? \w+ value
  meaning: A requested amount is not of the resource's type.
  summary: The amount given for {resource} is not of that resource's type.
  next_step: Write memory like 4G and time like 2:00:00.
  examples:
    - attribute "h_vmem" is not a memory value

- key: gridengine.refusal.slots-requested
  family: refusal
  cause: invalid-request
  fault: user
  pattern: use parallel environments instead of requesting slots
  meaning: It asks for slots with -l, which is not allowed.
  next_step: Use -pe NAME N; qconf -spl lists the parallel environments.
  examples:
    - use parallel environments instead of requesting slots

- key: gridengine.refusal.unknown-pe
  family: refusal
  cause: rejected
  fault: user
  pattern: the requested parallel environment "(?P<parallel_environment>[^"]+)" does not exist
  meaning: It asks for a parallel environment that does not exist.
  summary: It asks for the parallel environment {parallel_environment}, which does not exist.
  next_step: Correct the name; qconf -spl lists them.
  examples:
    - 'job rejected: the requested parallel environment "openmpi" does not exist'

- key: gridengine.refusal.unknown-project
  family: refusal
  cause: rejected
  fault: user
  pattern: 'the requested project "(?P<project>[^"]+)" does not exist|job rejected: no project assigned to job'
  meaning: It names no project that exists.
  summary: It names the project {project}, which does not exist.
  next_step: Give one with -P; qconf -sprjl lists them.
  examples:
    - 'job rejected: the requested project "nosuch" does not exist'

- key: gridengine.refusal.project-closed
  family: refusal
  cause: access-denied
  fault: user
  pattern: no access to project "(?P<project>[^"]+)" for user "(?P<user>[^"]+)"
  meaning: The user may not use the project.
  summary: '{user} may not use the project {project}.'
  next_step: Use another project, or add the user to its access list.
  examples:
    - 'job rejected: no access to project "catalysis" for user "alice"'

- key: gridengine.refusal.priority
  family: refusal
  cause: access-denied
  fault: user
  pattern: positive submission priority requires operator privileges
  meaning: Only an operator may raise a job's priority.
  next_step: Submit it with -p 0 or less.
  examples:
    - positive submission priority requires operator privileges

- key: gridengine.refusal.no-queue-allowed
  family: refusal
  cause: access-denied
  fault: configuration
  pattern: job is not allowed to run in any queue
  meaning: No queue admits this user's job.
  next_step: Check that queues exist and have hosts, and their user_lists and projects.
  examples:
    - 'warning: alice''s job is not allowed to run in any queue'

- key: gridengine.refusal.not-submit-host
  family: refusal
  cause: access-denied
  fault: configuration
  pattern: host "(?P<host>[^"]+)" is (?:no|not an?|neither) (?:submit|admin)
  meaning: The command was run on a host that may not do this.
  summary: '{host} may not send this command to the qmaster.'
  next_step: Use a submit host, or add this one with qconf -as (qconf -ah for an admin host).
  examples:
    - 'denied: host "node01" is no submit host'

- key: gridengine.refusal.low-id
  family: refusal
  cause: access-denied
  fault: configuration
  pattern: 'job rejected: your (?:user|group) id \d+ is lower than minimum'
  meaning: The user's or the group's id is below the least that may submit.
  next_step: Submit as an ordinary user, or lower min_uid and min_gid with qconf -mconf.
  examples:
    - 'job rejected: your user id 0 is lower than minimum user id 1000 of cluster configuration'

- key: gridengine.refusal.too-many-tasks
  family: refusal
  cause: invalid-request
  fault: user
  pattern: submit a job with more than (?P<limit_jobs>\d+) tasks
  meaning: The array has more tasks than max_aj_tasks allows.
  summary: The array has more than the {limit_jobs} tasks that one job may have.
  next_step: Split the array, or raise max_aj_tasks.
  examples:
    - 'job rejected: you tried to submit a job with more than 75000 tasks'

- key: gridengine.refusal.too-many-jobs
  family: refusal
  cause: rejected
  fault: configuration
  pattern: '[Oo]nly (?P<limit_jobs>\d+) jobs are allowed per (?:user|cluster)'
  captures:
    - 'current job count: (?P<application_count>\d+)'
  retry_helps: true
  meaning: As many jobs are submitted as max_u_jobs or max_jobs allows.
  summary: Only {limit_jobs} jobs may be submitted at one time.
  next_step: Submit it when some have ended, or use an array job.
  examples:
    - 'job rejected: only 100 jobs are allowed per user (current job count: 100)'

- key: gridengine.refusal.bad-name
  family: refusal
  cause: invalid-request
  fault: user
  pattern: is not a valid object name|not allowed in objectname|argument to -N option must not contain
  meaning: The job's name is not allowed.
  next_step: Give a name with -N that starts with a letter and has no slash, colon, @ or space.
  examples:
    - is not a valid object name

- key: gridengine.refusal.bad-option
  family: refusal
  cause: invalid-request
  fault: user
  pattern: 'q(?:sub|rsh|login|alter): (?:Unknown option|invalid option argument|ERROR! |Numerical value invalid)|Unable to read script file because of error'
  meaning: qsub could not read its options or its script.
  next_step: 'Check the command line, the script''s path and its #$ lines.'
  examples:
    - 'qsub: Unknown option -z'

- key: gridengine.refusal.no-suitable-queue
  family: refusal
  cause: never-fits
  fault: user
  pattern: '(?:run job|error):(?: warning:)? no suitable queues'
  meaning: No queue could ever run it as it was requested.
  next_step: Ask for less or for another queue; qsub -w v names what each queue lacks.
  examples:
    - 'Unable to run job: error: no suitable queues'

- key: gridengine.refusal.not-now
  family: refusal
  cause: awaiting-resources
  fault: none
  pattern: Your "\w+" request could not be scheduled, try again later
  retry_helps: true
  meaning: An interactive job could not start at once, and the text does not say why.
  next_step: Add -now no, so that it waits and qstat -j can give the reason.
  examples:
    - Your "qrsh" request could not be scheduled, try again later.

- key: gridengine.refusal.qmaster-down
  family: refusal
  cause: other
  fault: cluster
  pattern: unable to (?:contact|send message to) qmaster|failed receiving gdi request
  retry_helps: true
  meaning: The qmaster did not answer.
  next_step: Check that sge_qmaster runs, and that this host can reach its port.
  examples:
    - unable to send message to qmaster using port 6444

- key: gridengine.refusal.no-environment
  family: refusal
  cause: other
  fault: user
  pattern: Please set the environment variable SGE_ROOT|cell directory "[^"]*" doesn't exist|\bq(?:sub|stat):? (?:command )?not found
  meaning: This shell is not set up for Grid Engine.
  next_step: 'Load the cell''s settings: . $SGE_ROOT/default/common/settings.sh'
  examples:
    - 'Unable to initialize environment because of error: Please set the environment variable SGE_ROOT.'

- key: gridengine.refusal.no-such-job
  family: refusal
  cause: vanished
  pattern: 'Following jobs do not exist(?: or permissions are not sufficient)?: (?P<job>\d+)'
  meaning: The job has left the queue, and qstat no longer knows it.
  summary: Job {job} has left the queue, and qstat no longer knows it.
  next_step: '"qacct -j" with its number says how it ended.'
  examples:
    - 'Following jobs do not exist: 4711'

- key: gridengine.refusal.other
  family: refusal
  cause: rejected
  fault: user
  pattern: 'Unable to run job:'
  meaning: The qmaster refused the job.
  next_step: Read the rest of the refusal; a site's submission verifier (JSV) may have written it.
  examples:
    - 'Unable to run job:'

- key: gridengine.error.memory-limit
  family: error
  cause: memory-limit
  fault: user
  pattern: exceeds job (?:master )?(?:hard|soft) limit "[hs]_(?:vmem|rss|data)"
  captures:
    - '\( ?(?P<used_memory_bytes>[\d.]+) > limit: ?(?P<limit_memory_bytes>[\d.]+)\)'
  meaning: The execd ended it for passing its memory limit.
  summary: It was ended for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for more memory, or use less.
  examples:
    - job 7.1 exceeds job hard limit "h_vmem" of queue "all.q@node01" (325611520.00000 > limit:268435456.00000) - sending SIGKILL

- key: gridengine.error.cpu-limit
  family: error
  cause: time-limit
  fault: user
  pattern: exceeds job (?:master )?(?:hard|soft) limit "[hs]_cpu"
  captures:
    - 'limit: ?(?P<limit_cpu_s>[\d.]+)\)'
  meaning: The execd ended it for passing its limit on CPU time.
  next_step: Ask for more h_cpu.
  examples:
    - 'job 7.1 exceeds job hard limit "h_cpu" of queue "all.q@node01" ( 4.86000 > limit: 4.00000) - sending SIGKILL'

- key: gridengine.error.wallclock-limit
  family: error
  cause: time-limit
  fault: user
  pattern: exceeded (?:hard|soft) wallclock time
  meaning: The execd ended it for running past its time limit.
  next_step: Ask for more h_rt, or use a queue that allows more.
  examples:
    - job 7.1 exceeded hard wallclock time - initiate terminate method

- key: gridengine.error.working-directory
  family: error
  cause: launch-failure
  fault: user
  pattern: can't chdir to (?P<path>[^:\s]+)
  meaning: Its working directory is missing or closed on the host.
  summary: It could not enter its working directory, {path}.
  next_step: Make the directory reachable on every host, or change it with qalter -wd. Then clear the error with qmod -cj.
  examples:
    - 'error: can''t chdir to /home/alice/run-42: No such file or directory'

- key: gridengine.error.output-file
  family: error
  cause: launch-failure
  fault: user
  pattern: can't (?:open (?:output|input) file|stat\(\)|make directory|create directory) "(?P<path>[^"]+)"|can't open (?P<file>\S+) as dummy input file
  meaning: Its input or output file could not be opened on the host.
  summary: It could not open {path} for its input or output.
  next_step: Create the directory or correct its permissions, or change the path with qalter -o, -e or -i. Then clear the error with qmod -cj.
  examples:
    - 'error: can''t open output file "/home/bob/align.out": Permission denied'

- key: gridengine.error.shell
  family: error
  cause: launch-failure
  fault: user
  pattern: unable to find shell "(?P<path>[^"]+)"
  meaning: Its shell does not exist on the host.
  summary: Its shell, {path}, does not exist on the host.
  next_step: Name another with qalter -S, and check the script for Windows line ends. Then clear the error with qmod -cj.
  examples:
    - unable to find shell "/opt/local/bin/zsh"

- key: gridengine.error.unknown-user
  family: error
  cause: launch-failure
  fault: cluster
  pattern: can't get password entry for user "(?P<user>[^"]+)"
  meaning: The host does not know the job's owner.
  summary: The host does not know the user {user}.
  next_step: Repair the host's user directory (LDAP, NIS or passwd). Then clear the error with qmod -cj.
  examples:
    - can't get password entry for user "alice". Either the user does not exist or NIS error!

- key: gridengine.error.not-executed
  family: error
  cause: launch-failure
  fault: user
  pattern: execv[pe]*\(.{1,400}?\) failed|unable to find job file
  meaning: Its program could not be started.
  next_step: 'Check the path, the #! line and the line ends of the script. Then clear the error with qmod -cj.'
  examples:
    - 'execvp(/spool/job_scripts/7, "/spool/job_scripts/7") failed: No such file or directory'

- key: gridengine.error.group-ids
  family: error
  cause: launch-failure
  fault: configuration
  pattern: can not find an unused add_grp_id
  retry_helps: true
  meaning: The host has no free group id to track the job with.
  next_step: Widen gid_range with qconf -mconf, then clear the instance with qmod -cq.
  examples:
    - can not find an unused add_grp_id

- key: gridengine.error.prolog
  family: error
  cause: launch-failure
  fault: cluster
  pattern: exit_status of prolog = \d+
  retry_helps: true
  meaning: The queue's prolog failed, so the job never ran.
  next_step: Repair the prolog, then clear the instance with qmod -cq.
  examples:
    - exit_status of prolog = 1

- key: gridengine.error.pe-start
  family: error
  cause: launch-failure
  fault: cluster
  pattern: exit_status of pe_start = \d+
  retry_helps: true
  meaning: The parallel environment's start script failed, so the job never ran.
  next_step: Repair start_proc_args, then clear the instance with qmod -cq.
  examples:
    - exit_status of pe_start = 1

- key: gridengine.error.clean-up
  family: error
  cause: other
  fault: cluster
  pattern: exit_status of (?:epilog|pe_stop) = \d+
  meaning: The job ran, and the script that cleans up after it failed.
  next_step: Repair the epilog or stop_proc_args, then clear the instance with qmod -cq.
  examples:
    - exit_status of epilog = 1

- key: gridengine.error.exit-100
  family: error
  cause: application-error
  fault: user
  pattern: exit_status of job start = 100
  facts:
    exit_code: 100
  meaning: Its program exited with 100, which asks Grid Engine to hold it in error.
  next_step: Read its error output. Then clear the error with qmod -cj.
  examples:
    - exit_status of job start = 100

- key: gridengine.error.instance
  family: error
  cause: node-unavailable
  fault: cluster
  pattern: 'queue (?P<queue>\S+) marked QERROR as result of job \S+ failure(?: at host (?P<host>[\w.-]*\w))?'
  meaning: A job's failure put the queue instance into error.
  summary: A job's failure put {queue} on {host} into error.
  next_step: Find that job's reason with qacct -j, repair it, and clear the instance with qmod -cq.
  examples:
    - queue all.q marked QERROR as result of job 18689's failure at host node01

- key: gridengine.error.host-silent
  family: error
  cause: node-unavailable
  fault: cluster
  pattern: because execd is in unknown state
  meaning: The host's execd does not report.
  next_step: Check that the host is up and that sge_execd runs on it.
  examples:
    - because execd is in unknown state

- key: gridengine.error.deleted
  family: error
  cause: killed
  fault: none
  pattern: (?P<deleted_by>[\w.-]+) (?:has (?:registered the job(?:-array task)? [\d.]+ for deletion|deleted job \d+)|forced the deletion of job \d+)
  meaning: It was deleted on request.
  summary: '{deleted_by} deleted it.'
  examples:
    - bob has deleted job 46367
    - root has registered the job 46368 for deletion

- key: gridengine.failed.1
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 1
  retry_helps: true
  meaning: The execd could not start it, for instance for want of a group id or of the owner's account.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.2
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 2
  retry_helps: true
  meaning: The shepherd, which starts the job, could not be run.
  next_step: Check the Grid Engine installation on that host.

- key: gridengine.failed.3
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 3
  retry_helps: true
  meaning: The job's settings could not be written to the host's spool.
  next_step: Check that the spool directory is writable and not full.

- key: gridengine.failed.4
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 4
  retry_helps: true
  meaning: The shepherd ended before it noted its process id.
  next_step: Check that the spool directory is writable and not full.

- key: gridengine.failed.5
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 5
  retry_helps: true
  meaning: The shepherd could not read the job's settings.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.6
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 6
  retry_helps: true
  meaning: The job's processor set could not be made.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.7
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 7
  retry_helps: true
  meaning: The shepherd died before the prolog.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.8
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 8
  retry_helps: true
  meaning: The queue's prolog failed, so the job never ran.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.9
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 9
  retry_helps: true
  meaning: The shepherd failed between the prolog and the start of the parallel environment.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.10
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 10
  retry_helps: true
  meaning: The parallel environment's start script failed, so the job never ran.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.11
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 11
  retry_helps: true
  meaning: The last steps before the program failed, or its binary is missing.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.12
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 12
  meaning: The program ran, and the shepherd failed before the parallel environment was stopped.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.13
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 13
  meaning: The program ran, and the parallel environment's stop script failed.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.14
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 14
  meaning: The program ran, and the shepherd failed before the epilog.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.15
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 15
  meaning: The program ran, and the queue's epilog failed; the job may be run again.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.16
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 16
  meaning: The program ran, and its processor set could not be released.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.17
  family: failed
  cause: killed
  fault: cluster
  when:
    - failed_code = 17
  retry_helps: true
  meaning: Its shepherd got a signal.
  next_step: Look on the host for who sent it, or for a shutdown.

- key: gridengine.failed.18
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 18
  retry_helps: true
  meaning: Its shepherd failed; whether the program ran is not known.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.19
  family: failed
  cause: node-lost
  fault: cluster
  when:
    - failed_code = 19
  retry_helps: true
  meaning: 'No exit status was written: the host crashed, or the shepherd was killed.'
  next_step: Run it again, and look at the host's uptime and spool.

- key: gridengine.failed.20
  family: failed
  cause: other
  fault: cluster
  when:
    - failed_code = 20
  meaning: The shepherd noted an error and still ended well.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.21
  family: failed
  cause: node-lost
  fault: cluster
  when:
    - failed_code = 21
  retry_helps: true
  meaning: The execd no longer knew the job, as after a restart that lost its spool.
  next_step: Run it again, and look at the host.

- key: gridengine.failed.22
  family: failed
  cause: other
  fault: none
  when:
    - failed_code = 22
  meaning: It was removed by hand.

- key: gridengine.failed.24
  family: failed
  cause: preempted
  fault: contention
  when:
    - failed_code = 24
  retry_helps: true
  meaning: It was checkpointed in order to move to another host.
  next_step: See how its next run ended.

- key: gridengine.failed.25.host-lost
  family: failed
  cause: node-lost
  fault: cluster
  when:
    - failed_code = 25
    - host_lost = 1
  retry_helps: true
  meaning: Its host went silent, so it was put back to wait.
  next_step: Look at the host.

- key: gridengine.failed.25
  family: failed
  cause: other
  fault: none
  when:
    - failed_code = 25
  retry_helps: true
  meaning: 'It was put back to wait: by exit status 99, by qmod -rj, or because its host went silent.'
  next_step: See how its next run ended.

- key: gridengine.failed.26
  family: failed
  cause: launch-failure
  fault: user
  when:
    - failed_code = 26
  meaning: Its input or output file could not be opened, so it never ran.
  next_step: Check the paths of -o, -e and -i on that host. Then clear the error with qmod -cj.

- key: gridengine.failed.27
  family: failed
  cause: launch-failure
  fault: user
  when:
    - failed_code = 27
  meaning: Its shell was not found, so it never ran.
  next_step: 'Check -S, the #! line and the queue''s shell. Then clear the error with qmod -cj.'

- key: gridengine.failed.28
  family: failed
  cause: launch-failure
  fault: user
  when:
    - failed_code = 28
  meaning: It could not enter its working directory, so it never ran.
  next_step: Check that the directory of -wd or -cwd exists on that host. Then clear the error with qmod -cj.

- key: gridengine.failed.29
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 29
  meaning: No AFS token could be obtained for it.
  next_step: Renew the token. Then clear the error with qmod -cj.

- key: gridengine.failed.30
  family: failed
  cause: application-error
  fault: user
  when:
    - failed_code = 30
  meaning: Its program exited with 100, which asks Grid Engine to hold it in error.
  next_step: Read its error output. Then clear the error with qmod -cj.

- key: gridengine.failed.31
  family: failed
  cause: launch-failure
  fault: configuration
  when:
    - failed_code = 31
  meaning: The Windows host could not read the sgepasswd file.
  next_step: Check that the file exists and is readable.

- key: gridengine.failed.32
  family: failed
  cause: launch-failure
  fault: user
  when:
    - failed_code = 32
  meaning: Its owner has no entry in the sgepasswd file.
  next_step: Have the owner run sgepasswd. Then clear the error with qmod -cj.

- key: gridengine.failed.33
  family: failed
  cause: launch-failure
  fault: user
  when:
    - failed_code = 33
  meaning: Its owner's password in the sgepasswd file is wrong.
  next_step: Have the owner run sgepasswd. Then clear the error with qmod -cj.

- key: gridengine.failed.34
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 34
  retry_helps: true
  meaning: The helper service of the Windows host did not answer.
  next_step: Repair it, then clear the instance with qmod -cq.

- key: gridengine.failed.35
  family: failed
  cause: launch-failure
  fault: cluster
  when:
    - failed_code = 35
  meaning: The helper service of the Windows host could not start it.
  next_step: Read the execd's messages file on that host.

- key: gridengine.failed.36
  family: failed
  cause: launch-failure
  fault: configuration
  when:
    - failed_code = 36
  meaning: The daemon for interactive jobs is set up wrongly on the host.
  next_step: Correct rsh_daemon, rlogin_daemon or qlogin_daemon, then clear the instance with qmod -cq.

- key: gridengine.failed.37.h_rt
  family: failed
  cause: time-limit
  fault: user
  when:
    - failed_code = 37
    - wallclock_s >= requested_runtime_s
  meaning: It was killed for running past its time limit.
  summary: It was killed after {wallclock_s}, with a limit of {requested_runtime_s}.
  next_step: Ask for more h_rt, or make it shorter.

- key: gridengine.failed.37.h_cpu
  family: failed
  cause: time-limit
  fault: user
  when:
    - failed_code = 37
    - used_cpu_s >= limit_cpu_s
  meaning: It was killed for passing its limit on CPU time.
  summary: It was killed after {used_cpu_s} of CPU time, with a limit of {limit_cpu_s}.
  next_step: Ask for more h_cpu.

- key: gridengine.failed.37.h_vmem
  family: failed
  cause: memory-limit
  fault: user
  when:
    - failed_code = 37
    - used_memory_mb >= limit_memory_mb
  facts:
    memory_kind: virtual
  meaning: It was killed for passing its memory limit.
  summary: It was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for more memory, or use less.

- key: gridengine.failed.37.named
  family: failed
  cause: time-limit
  fault: user
  pattern: qmaster enforced h_rt limit
  meaning: It was killed for running past its time limit.
  next_step: Ask for more h_rt, or make it shorter.
  examples:
    - qmaster enforced h_rt limit

- key: gridengine.failed.37
  family: failed
  cause: other
  fault: user
  when:
    - failed_code = 37
  meaning: It was killed for passing h_rt, h_cpu or h_vmem, and the record does not show which.
  next_step: Compare its run time, cpu and maxvmem with its queue's limits (qconf -sq). The execd's messages file names the limit.

- key: gridengine.failed.38
  family: failed
  cause: launch-failure
  fault: configuration
  when:
    - failed_code = 38
  meaning: The group that tracks its processes could not be set.
  next_step: Check gid_range, and that the owner is not in too many groups. Then clear the error with qmod -cj.

- key: gridengine.failed.44
  family: failed
  cause: time-limit
  fault: user
  when:
    - failed_code = 44
  meaning: It was killed for running past its time limit.
  summary: It was killed after {wallclock_s}, with a limit of {requested_runtime_s}.
  next_step: Ask for more h_rt, or make it shorter.

- key: gridengine.failed.46
  family: failed
  cause: memory-limit
  fault: user
  when:
    - failed_code = 46
  meaning: It was killed for passing its memory limit.
  summary: It was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for more memory, or use less.

- key: gridengine.failed.52
  family: failed
  cause: memory-limit
  fault: user
  when:
    - failed_code = 52
  meaning: It was killed for passing its memory limit.
  summary: It was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for more memory, or use less.

- key: gridengine.failed.invalid
  family: failed
  cause: other
  fault: none
  pattern: invalid execution state
  blocks: false
  meaning: Its failed code is none that Grid Engine defines.
  summary: Its failed code, {failed_code}, is an invalid execution state.
  next_step: Look the number up in the manual of this Grid Engine; others add codes.
  examples:
    - invalid execution state

- key: gridengine.exit.hard-runtime
  family: exit
  cause: time-limit
  fault: user
  exit_codes: [137]
  when:
    - wallclock_s >= requested_runtime_s
  meaning: It was killed for running past its time limit.
  summary: It was killed after {wallclock_s}, with a limit of {requested_runtime_s}.
  next_step: Ask for more h_rt, or make it shorter.

- key: gridengine.exit.soft-runtime
  family: exit
  cause: time-limit
  fault: user
  exit_codes: [138]
  when:
    - wallclock_s >= soft_runtime_s
  meaning: It was warned that it had passed s_rt, and the warning ended it.
  next_step: Ask for more s_rt, or catch SIGUSR1.

- key: gridengine.exit.soft-memory
  family: exit
  cause: memory-limit
  fault: user
  exit_codes: [152]
  when:
    - used_memory_mb >= soft_memory_mb
  meaning: It was warned that it had passed s_vmem, and the warning ended it.
  next_step: Ask for more s_vmem.

- key: gridengine.exit.sigxcpu
  family: exit
  cause: time-limit
  fault: user
  exit_codes: [152]
  meaning: It got SIGXCPU, which is sent for passing s_cpu, and also for s_vmem.
  next_step: Compare its cpu and maxvmem with s_cpu and s_vmem.

- key: gridengine.exit.sigxfsz
  family: exit
  cause: disk-limit
  fault: user
  exit_codes: [153]
  meaning: It wrote a file larger than h_fsize allows.
  next_step: Ask for more h_fsize, or write less.

- key: gridengine.exit.crash
  family: exit
  cause: application-error
  fault: user
  exit_codes: [132, 133, 134, 135, 136, 139]
  meaning: Its program crashed.
  summary: Its program crashed with signal {signal}.
  next_step: Read its error output. A tight h_vmem or h_stack can cause this too.

- key: gridengine.exit.deleted
  family: exit
  cause: killed
  fault: none
  when:
    - deleted_by != NONE
  meaning: It was deleted on request.
  summary: '{deleted_by} deleted it.'

- key: gridengine.exit.sigkill
  family: exit
  cause: killed
  fault: none
  exit_codes: [137]
  retry_helps: true
  meaning: It got SIGKILL, and the record does not say from whom.
  next_step: Usually qdel or the kernel's out-of-memory killer. The qmaster's messages file names who deleted a job.

- key: gridengine.exit.signal
  family: exit
  cause: killed
  fault: none
  when:
    - signal > 0
  retry_helps: true
  meaning: A signal ended it.
  summary: Signal {signal} ended it.
  next_step: Look in the execd's messages file for who sent it.

- key: gridengine.failed.100
  family: exit
  cause: killed
  fault: none
  when:
    - failed_code = 100
  meaning: Its top process died of a signal.
  next_step: Look in the execd's messages file for who sent it.

- key: gridengine.exit.not-runnable
  family: exit
  cause: application-error
  fault: user
  exit_codes: [126, 127]
  meaning: A command in it was not found, or could not be run.
  summary: A command in it was not found or could not be run (exit {exit_code}).
  next_step: Check PATH and modules in the job's environment, and the file's permissions.

- key: gridengine.exit.code
  family: exit
  cause: application-error
  fault: user
  when:
    - exit_code != 0
  meaning: Its program failed by itself.
  summary: Its program exited with {exit_code}.
  next_step: Read its error output. If maxvmem is near h_vmem, an allocation may have been refused.

- key: gridengine.exit.nothing-reported
  family: exit
  cause: node-lost
  fault: cluster
  exit_codes: [0]
  when:
    - wallclock_s = 0
    - used_cpu_s = 0
    - elapsed_s > 2
  retry_helps: true
  meaning: 'Its host reported nothing: the qmaster closed the record, after qdel -f or its own limit.'
  next_step: Look at the host. Exit status 0 does not mean success here.

- key: gridengine.exit.success
  family: exit
  cause: succeeded
  fault: none
  exit_codes: [0]
  meaning: It succeeded.

- key: gridengine.attempt.in-error
  family: attempt
  cause: launch-failure
  fault: user
  level: application
  pattern: Job is in error state
  meaning: It is held in error, and is not scheduled until that is cleared.
  next_step: Read its error reason in qstat -j, and repair it. Then clear the error with qmod -cj.
  examples:
    - Job is in error state

- key: gridengine.attempt.dependency
  family: attempt
  cause: held
  fault: user
  level: application
  pattern: job dropped because of job dependencies
  facts:
    hold: dependency
  meaning: It waits for the jobs that it depends on.
  next_step: Look at those jobs; one in error holds it until it is cleared or deleted.
  examples:
    - job dropped because of job dependencies

- key: gridengine.attempt.hold
  family: attempt
  cause: held
  fault: user
  level: application
  pattern: Job is in hold state|job dropped because of hold
  meaning: It is on hold.
  next_step: Release it with qrls.
  examples:
    - Job is in hold state

- key: gridengine.attempt.start-time
  family: attempt
  cause: held
  fault: user
  level: application
  pattern: execution time not reached
  facts:
    hold: start-time
  meaning: Its start time is still to come.
  next_step: Wait, or change it with qalter -a.
  examples:
    - execution time not reached

- key: gridengine.attempt.user-job-cap
  family: attempt
  cause: app-count-limit
  fault: configuration
  level: application
  pattern: job dropped because of user limitations
  facts:
    rule: maxujobs
  meaning: Its user runs as many jobs as maxujobs allows.
  next_step: Wait for one to end, or raise maxujobs with qconf -msconf.
  examples:
    - job dropped because of user limitations

- key: gridengine.attempt.array-cap
  family: attempt
  cause: app-count-limit
  fault: configuration
  level: application
  pattern: not all array tasks may be started due to|task concurrency limit
  meaning: As many of its tasks run as its own -tc or max_aj_instances allows.
  next_step: Raise the cap with qalter -tc, or max_aj_instances with qconf -mconf.
  examples:
    - not all array tasks may be started due to 'max_aj_instances'

- key: gridengine.attempt.quota.user
  family: attempt
  cause: user-limit
  fault: configuration
  level: request
  pattern: exceeds limit "(?P<user>[^"/]+)/[^"]*" in rule "(?P<rule>[^"]+)"
  meaning: A quota rule caps what its user may hold.
  summary: The quota rule {rule} allows {user} no more.
  next_step: Wait, or raise the rule with qconf -mrqs; qquota shows its use.
  examples:
    - cannot run because it exceeds limit "alice/////" in rule "per_user/1"

- key: gridengine.attempt.quota
  family: attempt
  cause: queue-limit
  fault: configuration
  level: request
  pattern: exceeds limit "[^"]*" in rule "(?P<rule>[^"]+)"
  meaning: A quota rule allows no more.
  summary: The quota rule {rule} allows no more.
  next_step: Wait, or raise the rule with qconf -mrqs; qquota shows its use.
  examples:
    - cannot run because it exceeds limit "/////" in rule "caps/long_jobs"

- key: gridengine.attempt.reservation
  family: attempt
  cause: outranked
  fault: contention
  level: node
  pattern: offers only \S+ due to a reservation
  meaning: The room is booked for another job's reservation.
  next_step: Give a short h_rt, so that it can end before the reservation starts.
  examples:
    - cannot run in queue "all.q@node02" because it offers only qc:slots=0.000000 due to a reservation

- key: gridengine.attempt.cluster-resource
  family: attempt
  cause: no-node-fits
  fault: contention
  level: request
  pattern: cannot run globally because it offers only g\w:(?P<resource>[\w.-]+)=(?P<offered>[^\s,]+)
  meaning: A resource of the whole cluster, such as a licence, is used up or too small.
  summary: The whole cluster has only {offered} of {resource} left.
  next_step: Wait for a holder to end, or ask for less.
  examples:
    - (-l matlab=1) cannot run globally because it offers only gc:matlab=0.000000

- key: gridengine.attempt.host-resource
  family: attempt
  cause: no-node-fits
  fault: contention
  level: node
  pattern: because it offers only [ghq][clL]:(?P<resource>[\w.-]+)=(?P<offered>[^\s,]+)
  when:
    - resource != slots
  meaning: Too little of a resource is left there. The words are the same if there never is enough.
  summary: Only {offered} of {resource} is on offer there, which is too little.
  next_step: Compare the request with qhost -F; if no host ever has that much, ask for less.
  examples:
    - (-l h_vmem=8G) cannot run at host "node01" because it offers only hc:h_vmem=6.000G

- key: gridengine.attempt.pe-access
  family: attempt
  cause: access-denied
  fault: configuration
  level: request
  pattern: no access to parallel environment "?(?P<parallel_environment>[\w.-]+)
  meaning: Its user may not use the parallel environment.
  next_step: Add the user to its user_lists with qconf -mp.
  examples:
    - job dropped because user has no access to parallel environment "mpi"

- key: gridengine.attempt.pe-slots
  family: attempt
  cause: placement
  fault: contention
  level: request
  pattern: cannot run in PE "(?P<parallel_environment>[^"]+)" because it only offers (?P<offered_slots>\d+) slots
  meaning: 'The parallel environment cannot gather the slots: they are busy or scattered, or no queue offers it.'
  summary: 'The parallel environment {parallel_environment} cannot gather the slots: they are busy or scattered, or no queue offers it.'
  next_step: Check its allocation_rule and slots (qconf -sp) and the queues' pe_list; ask for fewer slots, or reserve with -R y.
  examples:
    - cannot run in PE "smp" because it only offers 0 slots

- key: gridengine.attempt.pe-range
  family: attempt
  cause: placement
  fault: contention
  level: request
  pattern: cannot run because (?:available slots combined under PE "(?P<parallel_environment>[^"]+)" are not in range|total slots of pe "[^"]+" not in range|resources requested are not available for parallel job)|no matching pe found
  meaning: The parallel environment does not offer as many slots as it asks for.
  next_step: Check the parallel environment's slots and allocation_rule (qconf -sp), or ask for fewer.
  examples:
    - cannot run because available slots combined under PE "mpi" are not in range of job

- key: gridengine.attempt.slots-used
  family: attempt
  cause: cluster-full
  fault: contention
  level: node
  pattern: because it offers only [ghq]c:(?P<resource>slots)=(?P<offered_slots>[\d.]+)
  meaning: Too few slots are free there.
  next_step: Wait for a job to end.
  examples:
    - cannot run in queue "all.q@node01" because it offers only qc:slots=0.000000

- key: gridengine.attempt.fixed-value
  family: attempt
  cause: never-fits
  fault: user
  level: node
  pattern: because it offers only [ghq]f:(?P<resource>[\w.-]+)=(?P<offered>[^\s,]+)
  meaning: It asks for more, or other, than a fixed value there allows.
  summary: '{resource} is fixed at {offered} there, which does not meet its request.'
  next_step: If all places say so, change the request.
  examples:
    - (-l h_rt=90000) cannot run in queue "all.q@node01" because it offers only qf:h_rt=12:00:00

- key: gridengine.attempt.no-permission
  family: attempt
  cause: access-denied
  fault: configuration
  level: queue
  pattern: has no permission for (?:cluster queue|queue instance|queue|host) "
  captures:
    - has no permission for (?:cluster )?queue "(?P<queue>[^"@]+)
  meaning: Its user may not use the queue or the host.
  summary: Its user may not use {queue}.
  next_step: Use another, or add the user to its user_lists.
  examples:
    - has no permission for cluster queue "chem.q"

- key: gridengine.attempt.wrong-project
  family: attempt
  cause: access-denied
  fault: user
  level: queue
  pattern: does not have the correct project to run in|based on the excluded project list
  meaning: The queue or the host is closed to its project.
  next_step: Submit it with a -P that is admitted there.
  examples:
    - (no project) does not have the correct project to run in cluster queue "chem.q"

- key: gridengine.attempt.pe-not-offered
  family: attempt
  cause: placement
  fault: configuration
  level: queue
  pattern: because PE "(?P<parallel_environment>[^"]+)" is not in (?:PE|pe) list
  captures:
    - queue "(?P<queue>[^"@]+)[^"]*" because PE
  meaning: The queue does not offer its parallel environment.
  summary: '{queue} does not offer the parallel environment {parallel_environment}.'
  next_step: Use another queue, or add it to the queue's pe_list.
  examples:
    - cannot run in queue "long.q" because PE "mpi" is not in PE list

- key: gridengine.attempt.full
  family: attempt
  cause: cluster-full
  fault: contention
  level: node
  pattern: dropped because it is full
  meaning: The queue instance has no free slot.
  next_step: If all that it may use say so, wait for a job to end.
  examples:
    - queue instance "all.q@node01" dropped because it is full

- key: gridengine.attempt.queue-limit
  family: attempt
  cause: never-fits
  fault: user
  level: queue
  pattern: cannot run in queue "(?P<queue>[^"]+)" because of cluster queue
  meaning: It asks for more than a limit of the queue, such as h_rt, allows.
  next_step: If all queues say so, ask for less; qconf -sq shows the limits.
  examples:
    - (-l h_rt=259200) cannot run in queue "long.q" because of cluster queue

- key: gridengine.attempt.overloaded
  family: attempt
  cause: node-unavailable
  fault: contention
  level: node
  pattern: dropped because it is overloaded|is in (?:suspend|load) alarm
  captures:
    - 'dropped because it is overloaded: (?P<threshold>\w+)='
  meaning: The host's load is past the queue's threshold, so it takes no job.
  next_step: Find what loads the host, or raise load_thresholds.
  examples:
    - 'queue instance "all.q@node01" dropped because it is overloaded: np_load_avg=2.400000 (no load adjustment) >= 1.75'

- key: gridengine.attempt.unavailable
  family: attempt
  cause: node-unavailable
  fault: cluster
  level: node
  pattern: dropped because it is temporarily not available
  meaning: The queue instance is in error, or its host is silent.
  next_step: qstat -f -explain aE says which. Start the execd, or repair it and run qmod -cq.
  examples:
    - dropped because it is temporarily not available

- key: gridengine.attempt.disabled
  family: attempt
  cause: node-unavailable
  fault: configuration
  level: node
  pattern: dropped because it is (?:disabled|suspended)
  meaning: The queue instance is disabled or suspended.
  next_step: Enable it with qmod -e, or wait for its calendar.
  examples:
    - dropped because it is disabled

- key: gridengine.attempt.all-dropped
  family: attempt
  cause: node-unavailable
  fault: none
  level: queue
  pattern: All queues dropped because of overload or full
  blocks: false
  meaning: 'No queue instance takes jobs: each is full, overloaded, disabled or in error.'
  next_step: qstat -f shows which.
  examples:
    - All queues dropped because of overload or full

- key: gridengine.attempt.resource-absent
  family: attempt
  cause: placement
  fault: user
  level: node
  pattern: because job requests unknown resource \((?P<resource>[^)]+)\)
  blocks: false
  meaning: The resource is not set up there.
  summary: '{resource} is not set up there.'
  next_step: If all places say so, add it to a host's complex_values or leave it out.
  examples:
    - cannot run in queue "all.q@node02" because job requests unknown resource (gpu)

- key: gridengine.attempt.forced
  family: attempt
  cause: placement
  fault: user
  level: node
  pattern: does not request 'forced' resource "(?P<resource>[^"]+)"
  blocks: false
  meaning: That place takes only jobs that ask for a certain resource.
  next_step: Ask for it with -l, if the job is meant to run there.
  examples:
    - does not request 'forced' resource "gpu" of queue instance gpu.q@node03

- key: gridengine.attempt.queue-type
  family: attempt
  cause: placement
  fault: none
  level: queue
  pattern: because it is not (?:of type \w+|an? (?:parallel|interactive|checkpointing|serial|batch)\b)
  blocks: false
  meaning: The queue does not take this type of job.
  next_step: See the queue's qtype.
  examples:
    - cannot run in queue instance "inter.q@node01" because it is not of type batch

- key: gridengine.attempt.other-queue
  family: attempt
  cause: placement
  fault: none
  level: queue
  pattern: cannot run in queue (?:instance )?"(?P<queue>[^"@]+)[^"]*" because it is not contained in its hard queue list
  blocks: false
  meaning: It did not ask for that queue.
  summary: It did not ask for {queue}, so that queue is passed over.
  next_step: Look for what the queues that it did ask for say.
  examples:
    - cannot run in queue "all.q" because it is not contained in its hard queue list (-q)

- key: gridengine.attempt.cleaning-up
  family: attempt
  cause: placement
  fault: none
  level: node
  pattern: cannot run on host "(?P<host>[^"]+)" until clean up of an? previous run has finished
  blocks: false
  meaning: It may not return to a host that still has its earlier run.
  examples:
    - cannot run on host "node01" until clean up of a previous run has finished

- key: gridengine.attempt.no-suitable-queue
  family: attempt
  cause: awaiting-resources
  fault: none
  level: application
  pattern: 'verification: no suitable queues'
  meaning: No queue can take it, and the text does not say why.
  next_step: Paste the lines above it too.
  examples:
    - 'verification: no suitable queues'

- key: gridengine.attempt.not-collected
  family: attempt
  cause: awaiting-resources
  fault: none
  level: application
  pattern: Collecting of scheduler job information is turned off
  blocks: false
  meaning: The scheduler keeps no reasons for waiting jobs.
  next_step: Run qalter -w p on the job, or set schedd_job_info to true with qconf -msconf.
  examples:
    - Collecting of scheduler job information is turned off

- key: gridengine.attempt.nothing-to-say
  family: attempt
  cause: none
  fault: none
  level: application
  pattern: 'There are no messages available|verification: found (?:suitable queue|possible assignment)'
  blocks: false
  meaning: The scheduler names no obstacle.
  examples:
    - There are no messages available

- key: gridengine.state.error
  family: state
  cause: launch-failure
  fault: user
  pattern: '\d [\d.]{7} \S+ \S+ Eh?R?qw '
  meaning: It is held in error, and is not scheduled until that is cleared.
  next_step: qstat -j gives the error reason.
  examples:
    - 12 0.55500 align alice Eqw 12/25/2026

- key: gridengine.state.held
  family: state
  cause: held
  fault: user
  pattern: '\d [\d.]{7} \S+ \S+ hR?qw? '
  meaning: It is on hold, or waits for jobs that it depends on.
  next_step: qstat -j says which; qrls releases a hold.
  examples:
    - 12 0.00000 align alice hqw 12/25/2026

- key: gridengine.state.instance
  family: state
  cause: node-unavailable
  fault: cluster
  pattern: \S@\S+ B?I?P?C? \d+/\d+(?:/\d+)? \S+ [a-z]+\d*-\S+ (?P<queue_state>[aAcCdDEosu]{1,5})\b
  meaning: 'A queue instance takes no job: a is load, u a silent host, d disabled and E an error.'
  next_step: qstat -f -explain aE gives the reason.
  examples:
    - all.q@node01 BIP 0/0/4 -NA- lx-amd64 au
