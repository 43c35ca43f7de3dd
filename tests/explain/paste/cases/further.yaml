# Pastes in the forms that people bring. A model wrote and labelled them. Without `scheduler`, nothing is recognised.

- id: spark-above-threshold
  scheduler: yarn
  cause: invalid-request
  facts: {requested_memory_mb: 9011, maximum_memory_mb: 8192}
  text: |
    Exception in thread "main" java.lang.IllegalArgumentException: Required executor memory (8192+819 MB) is above the max threshold (8192 MB) of this cluster! Please check the values of 'yarn.scheduler.maximum-allocation-mb'.
    	at org.apache.spark.deploy.yarn.Client.verifyClusterResources(Client.scala:318)
- id: spark-3-above-threshold
  scheduler: yarn
  cause: invalid-request
  facts: {requested_memory_mb: 4505, maximum_memory_mb: 3072}
  text: "java.lang.IllegalArgumentException: Required executor memory (4096 MB), offHeap memory (0) MB, overhead (409 MB), and PySpark memory (0 MB) is above the max threshold (3072 MB) of this cluster!"
- id: map-too-large
  scheduler: yarn
  cause: invalid-request
  state: killed
  facts: {requested_memory_mb: 4096, maximum_memory_mb: 2048}
  text: |
    21/03/02 10:01:44 INFO mapreduce.Job: Job job_1614670000123_0009 failed with state KILLED due to: MAP capability required is more than the supported max container capability in the cluster. Killing the Job. mapResourceRequest: <memory:4096, vCores:1> maxContainerCapability:<memory:2048, vCores:4>
    Job received Kill while in RUNNING state.
- id: nodes-set-the-maximum
  scheduler: yarn
  cause: invalid-request
  rule: yarn.request.above-node-or-queue.memory
  text: "Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[memory-mb], Requested resource=<memory:9000, vCores:1>, maximum allowed allocation=<memory:8192, vCores:4>, please note that maximum allowed allocation is calculated by scheduler based on maximum resource of registered NodeManagers, which might be less than configured maximum allocation=<memory:32768, vCores:4>"
- id: the-setting-is-the-maximum
  scheduler: yarn
  cause: invalid-request
  rule: yarn.request.above-maximum.memory
  text: "Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[memory-mb], Requested resource=&lt;memory:9000, vCores:1&gt;, maximum allowed allocation=&lt;memory:8192, vCores:4&gt;, please note that maximum allowed allocation is calculated by scheduler based on maximum resource of registered NodeManagers, which might be less than configured maximum allocation=&lt;memory:8192, vCores:4&gt;"
- id: virtual-memory-before-143
  scheduler: yarn
  cause: memory-limit
  facts: {memory_kind: virtual, used_memory_mb: 2457.6, limit_memory_mb: 2150.4, exit_code: 143}
  text: |
    Container [pid=4021,containerID=container_1614670000123_0011_01_000004] is running beyond virtual memory limits. Current usage: 310.5 MB of 1 GB physical memory used; 2.4 GB of 2.1 GB virtual memory used. Killing container.
    Dump of the process-tree for container_1614670000123_0011_01_000004 :
    	|- 4021 4019 4021 4021 (bash) 0 0 108650496 301 /bin/bash -c java -Xmx820m -XX:OnOutOfMemoryError='kill %p' YarnChild
    Container killed on request. Exit code is 143
    Container exited with a non-zero exit code 143
- id: output-does-not-decide
  scheduler: yarn
  cause: application-error
  facts: {exit_code: 1, attempts: 2}
  text: |
    Application application_1614670000123_0012 failed 2 times due to AM Container for appattempt_1614670000123_0012_000002 exited with  exitCode: 1
    Failing this attempt.Diagnostics: [2021-03-02 10:11:02.120]Exception from container-launch.
    Container id: container_1614670000123_0012_02_000001
    Exit code: 1
    [2021-03-02 10:11:02.123]Container exited with a non-zero exit code 1. Error file: prelaunch.err.
    Last 4096 bytes of stderr :
    test failed: expected "Container preempted by scheduler" for application_1614670000123_0001
    For more detailed output, check the application tracking page: http://rm:8088/cluster/app/application_1614670000123_0012
- id: name-does-not-decide
  scheduler: yarn
  cause: none
  state: running
  text: |
    Application Report :
    	Application-Id : application_1614670000123_0013
    	Application-Name : Container preempted by scheduler application_1614670000123_0002 State : KILLED
    	Application-Type : SPARK
    	User : etl
    	Queue : root.etl
    	State : RUNNING
    	Final-State : UNDEFINED
    	Diagnostics :
- id: declared-words-do-not-decide
  scheduler: yarn
  cause: application-error
  state: failed
  text: |
    Application Report :
    	Application-Id : application_1614670000123_0014
    	Application-Name : audit
    	User : etl
    	Queue : root.etl
    	State : FINISHED
    	Final-State : FAILED
    	Diagnostics : row 7 says State : SUCCEEDED and Queue root.x is STOPPED
    	Unmanaged Application : false
- id: service-ended
  scheduler: yarn
  cause: succeeded
  state: succeeded
  text: "Application-Id : application_1614670000123_0015 State : FINISHED Final-State : ENDED"
- id: outcome-not-declared
  scheduler: yarn
  cause: other
  state: unknown
  text: "Application-Id : application_1614670000123_0015 State : FINISHED Final-State : UNDEFINED"
- id: stale-wait-of-a-running-job
  scheduler: yarn
  cause: none
  state: running
  text: |
    21/03/02 10:20:01 INFO Client: Application report for application_1614670000123_0016 (state: ACCEPTED)
    	 diagnostics: [Tue Mar 02 10:20:00 +0000 2021] Application is added to the scheduler and is not yet activated. Queue's AM resource limit exceeded.
    21/03/02 10:24:09 INFO Client: Application report for application_1614670000123_0016 (state: RUNNING)
- id: spark-loses-a-node
  scheduler: yarn
  cause: node-lost
  facts: {exit_code: -100}
  text: |
    21/03/02 11:00:01 INFO Client: Application report for application_1614670000123_0017 (state: FINISHED)
    	 diagnostics: User class threw exception: org.apache.spark.SparkException: Job aborted due to stage failure: ExecutorLostFailure (executor 3 exited caused by one of the running tasks) Reason: Container from a bad node: container_1614670000123_0017_01_000004 on host: w3. Exit status: -100. Diagnostics: Container released on a *lost* node.
    	 final status: FAILED
- id: rest-reply
  scheduler: yarn
  cause: time-limit
  state: killed
  facts: {queue: root.adhoc, final_state: KILLED}
  text: '{"app":{"id":"application_1614670000123_0018","user":"bob","name":"state: FAILED","queue":"root.adhoc","state":"KILLED","finalStatus":"KILLED","diagnostics":"Application is killed by ResourceManager as it has exceeded the lifetime period."}}'
- id: web-page
  scheduler: yarn
  cause: user-limit
  state: waiting
  facts: {queue_used_percent: 62.5, partition_memory_mb: 65536}
  text: |
    YarnApplicationState:	ACCEPTED: waiting for AM container to be allocated, launched and register with RM.
    Queue:	etl
    FinalStatus Reported by AM:	Application has not completed yet.
    Diagnostics:	[Tue Mar 02 12:00:00 +0000 2021] Application is Activated, waiting for resources to be assigned for AM. User capacity has reached its maximum limit. Details : AM Partition = <DEFAULT_PARTITION> ; Partition Resource = <memory:65536, vCores:32> ; Queue's Absolute capacity = 50.0 % ; Queue's Absolute used capacity = 62.5 % ; Queue's Absolute max capacity = 100.0 % ;
- id: fair-am-share
  scheduler: yarn
  cause: am-limit
  facts: {requested_memory_mb: 2048}
  text: "[Tue Mar 02 12:00:00 +0000 2021] Application is added to the scheduler and is not yet activated.  (Resource request: <memory:2048, vCores:1> exceeds maximum AM resource allowed)."
- id: acl
  scheduler: yarn
  cause: access-denied
  facts: {queue: root.finance}
  text: "Job Submission failed with exception 'java.io.IOException(org.apache.hadoop.yarn.exceptions.YarnException: Failed to submit application_1614670000123_0019 to YARN : User carol cannot submit applications to queue root.finance)'"
- id: task-heap
  scheduler: yarn
  cause: memory-limit
  text: |
    Task Id : attempt_1614670000123_0020_r_000000_1, Status : FAILED
    Error: Java heap space
    Container killed by the ApplicationMaster.
    Container killed on request. Exit code is 143
- id: killed-by-master
  scheduler: yarn
  cause: killed
  facts: {exit_code: 143}
  text: "Container killed by the ApplicationMaster. Container killed on request. Exit code is 143"
- id: disk-full
  scheduler: yarn
  cause: node-unavailable
  text: "1/1 local-dirs usable space is below configured utilization percentage/no more usable space [ /data/nm-local-dir : used space above threshold of 90.0% ]"
- id: unknown-application
  scheduler: yarn
  cause: vanished
  text: "Application with id 'application_1614670000123_0999' doesn't exist in RM or Timeline Server."
- id: executor-exit
  scheduler: yarn
  cause: application-error
  facts: {exit_code: 50}
  text: "WARN YarnAllocator: Container marked as failed: container_e04_1614670000123_0021_01_000003 on host: w1. Exit status: 50. Diagnostics: Exception from container-launch."
- id: activity-in-json
  scheduler: yarn
  cause: no-node-fits
  facts: {requested_memory_mb: 8192, resource: memory-mb}
  text: '{"nodeId":"w1:8041","allocationState":"SKIPPED","diagnostic":"Node does not have sufficient resource for request\ninsufficient resources=[memory-mb], required=<memory:8192, vCores:1>, available=<memory:1024, vCores:3>"}'

- id: qacct-memory
  scheduler: gridengine
  cause: memory-limit
  state: killed
  facts: {failed_code: 37, used_memory_mb: 4198.4, limit_memory_mb: 4096, host: n07, queue: all.q}
  text: |
    ==============================================================
    qname        all.q
    hostname     n07
    owner        alice
    jobname      failed
    jobnumber    5120
    taskid       3
    slots        2
    failed       37  : qmaster enforced h_rt, h_cpu, or h_vmem limit
    exit_status  137                  (Killed)
    ru_wallclock 92s
    cpu          170.200s
    maxvmem      4.100GB
    category     -l h_rt=3600,h_vmem=2G -pe smp 2
- id: qacct-limit-not-shown
  scheduler: gridengine
  cause: other
  rule: gridengine.failed.37
  text: "failed       37  : qmaster enforced h_rt, h_cpu, or h_vmem limit\nexit_status  137"
- id: qacct-last-run-decides
  scheduler: gridengine
  cause: succeeded
  text: |
    qname all.q
    hostname n01
    jobnumber 77
    taskid undefined
    failed 25 : rescheduling
    exit_status 99
    ==============================================================
    qname all.q
    hostname n02
    jobnumber 77
    taskid undefined
    failed 0
    exit_status 0
    ru_wallclock 12s
- id: qacct-crash
  scheduler: gridengine
  cause: application-error
  facts: {signal: 11, exit_code: 139}
  text: "failed       0\nexit_status  139\nru_wallclock 4\nmaxvmem      88.1M"
- id: univa-deleted
  scheduler: gridengine
  cause: killed
  facts: {deleted_by: bob, wallclock_s: 31.5}
  text: "jobnumber    88\nfailed       100 : assumedly after job\ndeleted_by   bob@login1\nexit_status  137\nru_wallclock 31.500"
- id: univa-runtime
  scheduler: gridengine
  cause: time-limit
  text: "failed       44  : execd enforced h_rt limit\nexit_status  137"
- id: accounting-line
  scheduler: gridengine
  cause: time-limit
  facts: {requested_runtime_s: 600, wallclock_s: 601}
  text: "all.q:n01:users:alice:fit:31:sge:0:1700000000:1700000010:1700000611:37:137:601:1:1:1:0:0:0:0:1:0:0:0:0:0:0:0:1:1:NONE:defaultdepartment:NONE:1:0:590.1:0.2:0.0:-l h_rt=0:10:0,h_vmem=1G:0.000000:NONE:1048576.000000:0:0"
- id: mail-aborted
  scheduler: gridengine
  cause: killed
  facts: {failed_code: 100, exit_code: 137, wallclock_s: 3725}
  text: |
    Job 9001 (align.sh) Aborted
     Exit Status      = 137
     Signal           = KILL
     User             = alice
     Queue            = long.q@n03
     Host             = n03
     Wallclock Time   = 01:02:05
     CPU              = 00:58:11
     Max vmem         = 1.204G
    failed assumedly after job because:
    job 9001.1 died through signal KILL (9)
- id: mail-complete
  scheduler: gridengine
  cause: application-error
  facts: {exit_code: 2}
  text: "Job-array task 9002.4 (scan) Complete\n User = bob\n Queue = all.q@n01\n Wallclock Time = 00:00:03\n Exit Status = 2"
- id: error-reason
  scheduler: gridengine
  cause: launch-failure
  text: |
    job_number:                 412
    owner:                      alice
    job_name:                   align
    error reason    1:          03/02/2021 10:00:44 [2001:26]: error: can't open output file "/home/alice/logs/align.out": No such file or directory
    scheduling info:            queue instance "all.q@n02" dropped because it is full
                                Job is in error state
- id: environment-does-not-decide
  scheduler: gridengine
  cause: held
  text: |
    job_number:                 413
    job_args:                   --grep,Unable to run job: Job 7 dropped because it is full
    env_list:                   NOTE=exit_status 137
    scheduling info:            job dropped because of job dependencies
- id: running-job-with-global-messages
  scheduler: gridengine
  cause: none
  state: running
  text: |
    job_number:                 414
    usage    1:                 cpu=00:10:02, mem=3.1 GBs, io=0.1, vmem=1.2G, maxvmem=1.3G
    scheduling info:            queue instance "all.q@n02" dropped because it is full
- id: only-its-own-queue-counts
  scheduler: gridengine
  cause: node-unavailable
  text: |
    job_number:                 415
    hard_queue_list:            gpu.q
    scheduling info:            queue instance "all.q@n02" dropped because it is full
                                queue instance "gpu.q@g01" dropped because it is disabled
- id: memory-on-offer
  scheduler: gridengine
  cause: no-node-fits
  facts: {resource: h_vmem, requested_memory_mb: 8192, offered_memory_mb: 6144}
  text: |
    (-l h_vmem=8G) cannot run at host "n01" because it offers only hc:h_vmem=2.000G
    (-l h_vmem=8G) cannot run at host "n02" because it offers only hc:h_vmem=6.000G
- id: quota
  scheduler: gridengine
  cause: user-limit
  facts: {rule: per_user/1}
  text: 'cannot run because it exceeds limit "alice/////" in rule "per_user/1"'
- id: row-in-error
  scheduler: gridengine
  cause: launch-failure
  facts: {state: Eqw}
  text: "    416 0.55500 align      alice        Eqw   03/02/2021 10:00:00                                    1"
- id: instance-silent
  scheduler: gridengine
  cause: node-unavailable
  facts: {queue_state: au}
  text: "all.q@n01                      BIP   0/0/4          -NA-     lx-amd64      au"
- id: execd-log
  scheduler: gridengine
  cause: memory-limit
  facts: {used_memory_mb: 310.53, limit_memory_mb: 256}
  text: '03/02/2021 10:00:44|  main|n01|W|job 417.1 exceeds job hard limit "h_vmem" of queue "all.q@n01" (325611520.00000 > limit:268435456.00000) - sending SIGKILL'
- id: no-suitable-queue
  scheduler: gridengine
  cause: never-fits
  text: "Unable to run job: error: no suitable queues.\nExiting."
- id: drmaa
  scheduler: gridengine
  cause: rejected
  facts: {parallel_environment: smp}
  text: 'drmaa.errors.DeniedByDrmException: code 17: job rejected: the requested parallel environment "smp" does not exist'

- id: sorter-short
  scheduler: mesos
  cause: ledger-violation
  facts: {resource: mem, short_by: 256}
  text: "F0302 10:00:05.118207 30412 sorter.hpp:369] Check failed: scalarQuantities.contains(quantitiesToRemove) cpus:2; mem:100 does not contain cpus:2; mem:356\n*** Check failure stack trace: ***"
- id: sorter-with-roles
  scheduler: mesos
  cause: ledger-violation
  facts: {resource: cpus, short_by: 0.5, held: 2}
  text: "F0302 10:00:05.118207 30412 sorter.hpp:349] Check failed: resources.at(slaveId).contains(toRemove) Resources cpus(allocated: etl):1.5; cpus(allocated: etl)(reservations: [(STATIC,etl)]):0.5; mem(allocated: etl):64 at agent a1-S3 does not contain mem(allocated: etl):32; cpus(allocated: etl):2.5"
- id: agent-removed
  scheduler: mesos
  cause: node-lost
  facts: {state: TASK_LOST}
  text: "I0302 11:19:45.004689 28203 master.cpp:3175] Sending status update TASK_LOST for task web.1 of framework 20210302-171202-755316746-5050-7011-0005 'Agent n4 removed: health check timed out'"
- id: protobuf-status
  scheduler: mesos
  cause: disk-limit
  facts: {reason: REASON_CONTAINER_LIMITATION_DISK, limit_disk_mb: 10}
  text: "task_id {\n  value: \"etl-7\"\n}\nstate: TASK_FAILED\nmessage: \"Disk usage (29308KB) exceeds quota (10MB)\"\nsource: SOURCE_AGENT\nreason: REASON_CONTAINER_LIMITATION_DISK"
- id: mesos-execute
  scheduler: mesos
  cause: application-error
  facts: {exit_code: 3}
  text: "Received status update TASK_RUNNING for task 'demo'\n  source: SOURCE_EXECUTOR\nReceived status update TASK_FAILED for task 'demo'\n  message: 'Command exited with status 3'"
- id: fetch-failed
  scheduler: mesos
  cause: launch-failure
  text: "State: TASK_FAILED\nMessage: Failed to launch container: Failed to fetch all URIs for container 'c1': exited with status 1"
- id: killed-by-framework
  scheduler: mesos
  cause: killed
  text: "Status update TASK_KILLED for task web.2: Container exited with status 137"
- id: task-name-does-not-decide
  scheduler: mesos
  cause: succeeded
  text: '{"name": "Memory limit exceeded TASK_FAILED", "state": "TASK_FINISHED", "task_id": {"value": "REASON_TASK_INVALID"}}'
- id: drained
  scheduler: mesos
  cause: node-lost
  text: '{"state": "TASK_KILLED", "reason": "REASON_AGENT_DRAINING", "message": "Command terminated with signal Terminated"}'

- {id: empty, cause: none, text: ""}
- {id: prose, cause: none, text: "The job failed 3 times last night. Priority skipped the meeting, and the queue is full of tickets."}
- {id: slurm, scheduler: slurm, cause: time-limit, text: "slurmstepd: error: *** JOB 123 ON n1 CANCELLED DUE TO TIME LIMIT ***\nState: FAILED (exit code 1)"}
- {id: docker, cause: none, text: "Container web exited with status 137\nstate: FAILED"}
- {id: jvm, cause: memory-limit, text: "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space"}
- {id: malloc, cause: other, text: "cuda error: Fail to allocate 512 MB of device memory"}
- {id: terraform, cause: other, text: "Error: resource 'aws_instance.web' config: unknown resource \"aws_subnet.private_network\""}
- {id: kernel, cause: none, text: "kernel: do not call blocking ops when !TASK_RUNNING; state=1"}
- {id: glog, cause: other, text: "F0302 10:00:05.118207 30412 syncedmem.cpp:71] Check failed: error == cudaSuccess (2 vs. 0)"}
- {id: pbs, cause: none, text: "PBS: job killed: walltime 3630 exceeded limit 3600\nExit_status=271"}
- {id: spark-standalone, cause: none, text: "WARN TaskSchedulerImpl: Initial job has not accepted any resources; check your cluster UI"}

- id: submission-refused-in-other-words
  scheduler: yarn
  cause: rejected
  text: "YarnException: Failed to submit application_1614670000123_0030 to YARN : Failed to renew token: Kind: kms-dt"
- id: failed-and-no-more
  scheduler: yarn
  cause: other
  state: failed
  text: "org.apache.spark.SparkException: Application application_1614670000123_0031 finished with failed status"
- id: old-qmaster-names-the-limit
  scheduler: gridengine
  cause: time-limit
  text: "failed       37  : qmaster enforced h_rt limit\nexit_status  137"
- id: failed-line-alone
  scheduler: gridengine
  cause: launch-failure
  facts: {failed_code: 26}
  text: "failed: 26 : opening input/output file"
- id: suspend-alarm
  scheduler: gridengine
  cause: node-unavailable
  text: 'queue instance "main.q@n4" is in suspend alarm: np_load_avg=2.100000 (no load adjustment) >= 1.0'
- id: role-unknown
  scheduler: mesos
  cause: rejected
  text: "Scheduler received error: Role 'etl' is not present in the master's --roles"
