# YARN's built-in rules. Within a family the first match decides, so the specific stand before the general.
# A paste is tried on several families at once, so root causes also stand before what wraps them.

- key: yarn.request.above-node-or-queue.memory
  family: request
  cause: invalid-request
  fault: user
  pattern: greater than maximum allowed allocation
  when:
    - resource = memory-mb
    - requested_memory_mb > maximum_memory_mb
    - maximum_memory_mb < configured_maximum_memory_mb
  captures: &sizes
    - '[Rr]equested resource type=\[(?P<resource>[^\]]+)\]'
    - 'Requested resource=<memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
    - 'maximum allowed allocation=<memory:(?P<maximum_memory_mb>-?\d+), vCores:(?P<maximum_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<maximum_gpus>-?\d+))?'
    - 'configured maximum allocation=<memory:(?P<configured_maximum_memory_mb>-?\d+), vCores:(?P<configured_maximum_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<configured_maximum_gpus>-?\d+))?'
  meaning: It asked for more memory than the largest node or its queue allows, though the configured maximum is higher.
  summary: It asked for a container of {requested_memory_mb}, and the largest node or its queue allows {maximum_memory_mb}, though {configured_maximum_memory_mb} is configured.
  next_step: Ask for less. Or raise the queue's maximum-allocation, or add a larger node; raising yarn.scheduler.maximum-allocation will not help.
  examples:
    - Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[memory-mb], Requested resource=<memory:6144, vCores:6>, maximum allowed allocation=<memory:4096, vCores:4>, which might be less than configured maximum allocation=<memory:8192, vCores:8>

- key: yarn.request.above-node-or-queue.vcores
  family: request
  cause: invalid-request
  fault: user
  pattern: greater than maximum allowed allocation
  when:
    - resource = vcores
    - requested_vcores > maximum_vcores
    - maximum_vcores < configured_maximum_vcores
  captures: *sizes
  meaning: It asked for more vcores than the largest node or its queue allows, though the configured maximum is higher.
  summary: It asked for {requested_vcores} vcores in a container, and the largest node or its queue allows {maximum_vcores}, though {configured_maximum_vcores} are configured.
  next_step: Ask for less. Or raise the queue's maximum-allocation, or add a larger node; raising yarn.scheduler.maximum-allocation will not help.
  examples:
    - Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[vcores], Requested resource=<memory:6144, vCores:6>, maximum allowed allocation=<memory:4096, vCores:4>, which might be less than configured maximum allocation=<memory:8192, vCores:8>

- key: yarn.request.above-maximum.memory
  family: request
  cause: invalid-request
  fault: user
  pattern: greater than maximum allowed allocation\. Requested resource type=\[memory-mb\]
  captures: *sizes
  meaning: It asked for a container with more memory than is allowed.
  summary: It asked for a container of {requested_memory_mb}, and at most {maximum_memory_mb} is allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb or -vcores. A node and the queue's maximum-allocation must allow that much too.
  examples:
    - Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[memory-mb], Requested resource=<memory:6144, vCores:1>, maximum allowed allocation=<memory:4096, vCores:8>

- key: yarn.request.above-maximum
  family: request
  cause: invalid-request
  fault: user
  pattern: requested resource is greater than maximum allowed allocation
  captures: *sizes
  meaning: It asked for a container that is larger than is allowed.
  summary: It asked for a container with more {resource} than is allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb or -vcores. A node and the queue's maximum-allocation must allow that much too.
  examples:
    - Invalid resource request! Cannot allocate containers as requested resource is greater than maximum allowed allocation. Requested resource type=[vcores], Requested resource=<memory:6144, vCores:1>, maximum allowed allocation=<memory:4096, vCores:8>

- key: yarn.request.below-zero
  family: request
  cause: invalid-request
  fault: user
  pattern: requested resource is less than 0
  captures: *sizes
  meaning: It asked for a negative amount of a resource.
  summary: It asked for a negative amount of {resource}.
  next_step: Look for an overflow or a wrong unit in the job's memory and core settings.
  examples:
    - Invalid resource request! Cannot allocate containers as requested resource is less than 0! Requested resource type=[memory-mb], Requested resource=<memory:-1024, vCores:1>

- key: yarn.request.unknown-reason
  family: request
  cause: invalid-request
  fault: user
  pattern: Cannot allocate containers for an unknown reason
  captures: *sizes
  meaning: Its request was refused as invalid, with no reason given.
  summary: Its request for {resource} was refused as invalid, with no reason given.
  next_step: Check that the resource type is defined on the ResourceManager, and the amount asked for.
  examples:
    - 'Invalid resource request! Cannot allocate containers for an unknown reason! Requested resource type=[yarn.io/gpu], Requested resource=<memory:4096, vCores:1, yarn.io/gpu: 2>'

- key: yarn.request.out-of-range
  family: request
  cause: invalid-request
  fault: user
  pattern: Invalid resource request, requested resource type=\[[^\]]+\] < 0 or greater than
  captures: *sizes
  meaning: It asked for an amount that is negative or above the maximum.
  summary: It asked for an amount of {resource} that is negative or above the maximum.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb or -vcores. A node and the queue's maximum-allocation must allow that much too.
  examples:
    - Invalid resource request, requested resource type=[memory-mb] < 0 or greater than maximum allowed allocation. Requested resource=<memory:9216, vCores:1>, maximum allowed allocation=<memory:8192, vCores:4>

- key: yarn.request.out-of-range.memory
  family: request
  cause: invalid-request
  fault: user
  pattern: requestedMemory=(?P<requested_memory_mb>-?\d+), maxMemory=(?P<maximum_memory_mb>\d+)
  facts:
    resource: memory-mb
  meaning: It asked for an amount of memory that is not allowed.
  summary: It asked for a container of {requested_memory_mb}, and from 0 to {maximum_memory_mb} is allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb or -vcores. A node and the queue's maximum-allocation must allow that much too.
  examples:
    - Invalid resource request, requested memory < 0, or requested memory > max configured, requestedMemory=9216, maxMemory=8192

- key: yarn.request.out-of-range.vcores
  family: request
  cause: invalid-request
  fault: user
  pattern: requestedVirtualCores=(?P<requested_vcores>-?\d+), maxVirtualCores=(?P<maximum_vcores>\d+)
  facts:
    resource: vcores
  meaning: It asked for a number of vcores that is not allowed.
  summary: It asked for {requested_vcores} vcores in a container, and from 0 to {maximum_vcores} are allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb or -vcores. A node and the queue's maximum-allocation must allow that much too.
  examples:
    - Invalid resource request, requested virtual cores < 0, or requested virtual cores > max configured, requestedVirtualCores=8, maxVirtualCores=4

- key: yarn.request.label-not-accessible
  family: request
  cause: invalid-request
  fault: configuration
  pattern: queue=(?P<queue>\S+) doesn't have permission to access all labels
  captures:
    - labelExpression of resource request=(?P<partition>[\w-]+)
  meaning: It asked for a partition that its queue may not use.
  summary: It asked for partition {partition}, which {queue} may not use.
  next_step: Use another queue, or add the label to the queue's accessible-node-labels and give it a capacity there.
  examples:
    - Invalid resource request, queue=etl doesn't have permission to access all labels in resource request. labelExpression of resource request=gpu. Queue labels=ssd

- key: yarn.request.label-unknown
  family: request
  cause: invalid-request
  fault: user
  pattern: cluster do not contain , label= (?P<partition>[\w-]+)
  meaning: It asked for a partition that does not exist.
  summary: It asked for partition {partition}, which does not exist.
  next_step: Correct the label; yarn cluster --list-node-labels shows those that exist.
  examples:
    - Invalid label resource request, cluster do not contain , label= gpu

- key: yarn.request.unknown-resource
  family: request
  cause: invalid-request
  fault: configuration
  pattern: Unknown resource '(?P<resource>[^']+)'\. Known resources
  meaning: It asked for a type of resource that is not defined.
  summary: It asked for {resource}, which is not defined as a resource.
  next_step: Define it in resource-types.xml, on the ResourceManager and on the client.
  examples:
    - 'Unknown resource ''yarn.io/gpu''. Known resources are [name: memory-mb]'

- key: yarn.request.above-configured
  family: request
  cause: invalid-request
  fault: user
  pattern: Requested more (?:memory|cores) than configured max
  meaning: It was submitted over REST with a master that is larger than is allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb and the nodes' yarn.nodemanager.resource.memory-mb.
  examples:
    - Requested more memory than configured max

- key: yarn.request.malformed
  family: request
  cause: invalid-request
  fault: user
  pattern: Invalid (?:label )?resource request
  meaning: Its request was refused as malformed.
  next_step: 'Read the refusal: it names the label or the part of the request that is wrong.'
  examples:
    - Invalid resource request, node label not enabled but request contains label expression

- key: yarn.client.spark-above-maximum
  family: client
  cause: invalid-request
  fault: user
  pattern: is above the max threshold \((?P<maximum_memory_mb>\d+) ?MB\)
  meaning: 'Spark did not submit it: a container with its overhead is larger than the cluster allows.'
  summary: Spark needs a container of {requested_memory_mb} with its overhead, and at most {maximum_memory_mb} is allowed.
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb and the nodes' yarn.nodemanager.resource.memory-mb.
  examples:
    - Required executor memory (8192+819 MB) is above the max threshold (8192 MB) of this cluster!

- key: yarn.client.task-above-maximum
  family: client
  cause: invalid-request
  fault: user
  pattern: capability required is more than the supported max container capability|resource is beyond the cluster container capability|The cluster does not have the requested resources for the|per node were configured with \d+ but Yarn only has
  captures:
    - 'ResourceRe\w+: ?<memory:(?P<requested_memory_mb>\d+), vCores:(?P<requested_vcores>\d+)'
    - 'maxContainerCapability: ?<memory:(?P<maximum_memory_mb>\d+), vCores:(?P<maximum_vcores>\d+)'
    - 'ResourceRe\w+: ?(?P<requested_memory_mb>\d+) maxContainerCapability: ?(?P<maximum_memory_mb>\d+)'
  meaning: 'Its framework gave up: a task needs a larger container than the cluster allows.'
  next_step: Ask for less, or raise yarn.scheduler.maximum-allocation-mb and the nodes' yarn.nodemanager.resource.memory-mb.
  examples:
    - MAP capability required is more than the supported max container capability in the cluster.

- key: yarn.refusal.unknown-queue
  family: refusal
  cause: rejected
  fault: user
  pattern: 'to unknown queue: (?P<queue>[\w.@$-]*[\w$-])'
  meaning: It was submitted to a queue that does not exist.
  summary: It was submitted to {queue}, and there is no such queue.
  next_step: Correct the queue's name and submit it again.
  examples:
    - 'Application application_1_0001 submitted by user alice to unknown queue: elt'

- key: yarn.refusal.ambiguous-queue
  family: refusal
  cause: rejected
  fault: user
  pattern: 'to ambiguous queue: (?P<queue>[\w.@$-]*[\w$-])'
  meaning: More than one queue has the name that it was submitted to.
  summary: More than one queue is called {queue}.
  next_step: Submit it with the queue's full path.
  examples:
    - 'Application application_1_0001 submitted by user alice to ambiguous queue: etl please use full queue path instead.'

- key: yarn.refusal.parent-queue
  family: refusal
  cause: rejected
  fault: user
  pattern: 'to non-leaf queue ?: (?P<queue>[\w.@$-]*[\w$-])'
  meaning: It was submitted to a parent queue.
  summary: It was submitted to {queue}, which is a parent queue.
  next_step: Submit it to one of that queue's leaves.
  examples:
    - 'Application application_1_0001 submitted by user : dave to non-leaf queue : root.analytics'

- key: yarn.refusal.parent-queue.fair
  family: refusal
  cause: rejected
  fault: user
  pattern: (?P<queue>\S+) is not a leaf queue
  meaning: It was submitted to a parent queue.
  summary: It was submitted to {queue}, which is a parent queue.
  next_step: Submit it to one of that queue's leaves.
  examples:
    - root.analytics is not a leaf queue

- key: yarn.refusal.queue-not-created
  family: refusal
  cause: rejected
  fault: configuration
  pattern: 'submission by user : \S+ to +queue : (?P<queue>\S+) failed'
  meaning: Its queue could not be created automatically.
  summary: The queue {queue} could not be created automatically.
  next_step: Check the parent's settings for automatic queues, and its cap on their number.
  examples:
    - 'Application application_1_0001 submission by user : bob to queue : root.users.bob failed : too many queues'

- key: yarn.refusal.system-full
  family: refusal
  cause: rejected
  fault: contention
  pattern: Maximum system application limit reached
  retry_helps: true
  meaning: The cluster holds as many applications as it may.
  next_step: Submit it later, or raise yarn.scheduler.capacity.maximum-applications.
  examples:
    - 'Maximum system application limit reached,cannot accept submission of application: application_1_0001'

- key: yarn.refusal.queue-stopped
  family: refusal
  cause: rejected
  fault: configuration
  pattern: Queue (?P<queue>\S+) is STOPPED
  meaning: Its queue is stopped.
  summary: '{queue} is stopped, and takes no applications.'
  next_step: Use another queue, or set the queue's state to RUNNING.
  examples:
    - 'Queue root.etl is STOPPED. Cannot accept submission of application: application_1_0001'

- key: yarn.refusal.user-full
  family: refusal
  cause: rejected
  fault: configuration
  pattern: Queue (?P<queue>\S+) already has (?P<application_count>\d+) applications from user (?P<user>\S+)
  retry_helps: true
  meaning: The queue holds as many of this user's applications as it may.
  summary: '{queue} takes no more applications from {user}, who has {application_count} there.'
  next_step: Submit it later, or raise the queue's maximum-applications or user-limit-factor.
  examples:
    - 'Queue root.etl already has 5 applications from user bob cannot accept submission of application: application_1_0001'

- key: yarn.refusal.queue-full
  family: refusal
  cause: rejected
  fault: configuration
  pattern: Queue (?P<queue>\S+) already has (?P<application_count>\d+) applications
  retry_helps: true
  meaning: The queue holds as many applications as it may.
  summary: '{queue} takes no more applications: it has {application_count}.'
  next_step: Submit it later, or raise the queue's maximum-applications. A queue without capacity takes none by default.
  examples:
    - 'Queue root.etl already has 2 applications, cannot accept submission of application: application_1_0001'

- key: yarn.refusal.not-permitted
  family: refusal
  cause: access-denied
  fault: user
  pattern: User (?P<user>\S+) (?:does not have permission to submit \S+|cannot submit applications) to queue (?P<queue>[\w.-]*[\w-])
  meaning: The user may not submit to the queue.
  summary: '{user} may not submit to {queue}.'
  next_step: Use another queue, or add the user to the queue's submit ACL.
  examples:
    - User bob does not have permission to submit application_1_0001 to queue etl

- key: yarn.refusal.placement-rules
  family: refusal
  cause: rejected
  fault: configuration
  pattern: rejected by (?:placement rules|queue placement policy)
  meaning: No placement rule gave it a queue.
  next_step: Name a queue that the rules accept for this user, or extend the rules.
  examples:
    - Application rejected by queue placement policy

- key: yarn.refusal.queue-without-resource
  family: refusal
  cause: rejected
  fault: configuration
  pattern: to queue (?P<queue>\S+) because it has zero amount of resource
  meaning: Its queue may use none of a resource that its master needs.
  summary: '{queue} may use none of a resource that its master needs.'
  next_step: Use another queue, or raise the queue's maxResources.
  examples:
    - Cannot submit application application_1_0001 to queue root.etl because it has zero amount of resource for a requested resource!

- key: yarn.kill.user
  family: kill
  cause: killed
  fault: none
  pattern: was killed by user (?P<deleted_by>[\w.@/$-]*[\w$])
  meaning: It was killed on request.
  summary: '{deleted_by} killed it.'
  examples:
    - Application application_1_0001 was killed by user olga at 10.0.0.1

- key: yarn.kill.user.2-7
  family: kill
  cause: killed
  fault: none
  pattern: Kill application \S+ received from (?P<deleted_by>\S+)|Application killed by user
  meaning: It was killed on request.
  summary: '{deleted_by} killed it.'
  examples:
    - Kill application application_1_0001 received from olga at 10.0.0.1
    - Application killed by user.

- key: yarn.kill.lifetime
  family: kill
  cause: time-limit
  fault: configuration
  pattern: killed by ResourceManager as it has exceeded the lifetime period
  meaning: The ResourceManager killed it for outliving its allowed lifetime.
  next_step: Raise its own timeout or the queue's maximum-application-lifetime, or make it shorter.
  examples:
    - Application is killed by ResourceManager as it has exceeded the lifetime period.

- key: yarn.client.spark-virtual-memory
  family: client
  cause: memory-limit
  fault: configuration
  pattern: killed by YARN for exceeding (?:virtual )?memory limits\. (?P<used_memory_mb>[\d.,]+ ?[KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ ?[KMGT]?B) virtual|killed by YARN for exceeding virtual memory
  facts:
    memory_kind: virtual
  meaning: A Spark container was killed for reserving too much virtual memory.
  summary: A Spark container was killed for reserving {used_memory_mb} of virtual memory, with a limit of {limit_memory_mb}.
  next_step: Raise yarn.nodemanager.vmem-pmem-ratio or turn vmem-check-enabled off.
  examples:
    - Container killed by YARN for exceeding memory limits. 7.2 GB of 4.2 GB virtual memory used.

- key: yarn.client.spark-memory
  family: client
  cause: memory-limit
  fault: user
  pattern: killed by YARN for exceeding (?:physical )?memory limits
  captures:
    - (?P<used_memory_mb>[\d.,]+ ?[KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ ?[KMGT]?B) (?P<memory_kind>physical) memory used
  meaning: A Spark container was killed for using more memory than it had asked for.
  summary: A Spark container was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Raise spark.executor.memoryOverhead, or use smaller partitions.
  examples:
    - Container killed by YARN for exceeding memory limits. 9.0 GB of 9 GB physical memory used.

- key: yarn.exit.physical-memory
  family: exit
  cause: memory-limit
  fault: user
  exit_codes: [-104]
  captures:
    - 'Current usage: (?P<used_memory_mb>[\d.,]+ [KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ [KMGT]?B) physical'
  facts:
    memory_kind: physical
  meaning: Its container was killed for using more memory than it had asked for.
  summary: Its container was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for a larger container, or for more overhead beside the heap.

- key: yarn.exit.virtual-memory
  family: exit
  cause: memory-limit
  fault: configuration
  exit_codes: [-103]
  captures:
    - (?P<used_memory_mb>[\d.,]+ [KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ [KMGT]?B) virtual memory used
  facts:
    memory_kind: virtual
  meaning: Its container was killed for reserving too much virtual memory.
  summary: Its container was killed for reserving {used_memory_mb} of virtual memory, with a limit of {limit_memory_mb}.
  next_step: Raise yarn.nodemanager.vmem-pmem-ratio or turn vmem-check-enabled off; a larger container helps too.

- key: yarn.exit.not-started
  family: exit
  cause: launch-failure
  fault: user
  exit_codes: [-1000]
  captures:
    - File (?P<file>\S+) does not exist
    - 'File does not exist: (?P<file>\S+)'
  meaning: Its container never started, usually because a file could not be fetched to the node.
  summary: 'Its container never started: {file} does not exist.'
  next_step: Check that the files named in the scheduler's words exist, are readable and did not change after it was submitted.

- key: yarn.exit.unused
  family: exit
  cause: launch-failure
  fault: cluster
  exit_codes: [-100]
  pattern: ^[^\n]*\n?[^\n]*Container expired since it was unused
  retry_helps: true
  meaning: Its container was granted and expired before it was started.
  next_step: Check that the ResourceManager can reach the node.
  examples:
    - Container expired since it was unused

- key: yarn.exit.released
  family: exit
  cause: other
  fault: none
  exit_codes: [-100]
  pattern: Container released by application|Container of a completed application
  meaning: Its container was given back, which is no fault in itself.
  examples:
    - Container released by application

- key: yarn.exit.node-lost
  family: exit
  cause: node-lost
  fault: cluster
  exit_codes: [-100]
  retry_helps: true
  meaning: Its node was lost, drained or went unhealthy under it.
  summary: Its node {node} was lost, drained or went unhealthy under it.
  next_step: Run it again, with more than one attempt allowed, and look at the node.

- key: yarn.exit.disks-failed
  family: exit
  cause: node-lost
  fault: cluster
  exit_codes: [-101]
  retry_helps: true
  meaning: Most disks of its node had failed or were full.
  summary: Most disks of its node {node} had failed or were full.
  next_step: Run it again, and look at the node's local and log directories.

- key: yarn.exit.preempted
  family: exit
  cause: preempted
  fault: contention
  exit_codes: [-102]
  retry_helps: true
  meaning: Its container was preempted, to give another queue its share.
  next_step: Allow more attempts, or run it within its queue's guarantee.

- key: yarn.client.heap
  family: client
  cause: application-error
  fault: user
  pattern: OutOfMemoryError|Java heap space|GC overhead limit exceeded
  meaning: Its JVM ran out of memory by itself; YARN did not kill it for that.
  next_step: Raise the heap, and the container with it.
  examples:
    - 'Error: Java heap space'

- key: yarn.client.task-timed-out
  family: client
  cause: time-limit
  fault: user
  pattern: AttemptID:\S+ Timed out after \d+ secs
  meaning: A task reported no progress for too long, and its master ended it.
  next_step: Report progress from the task, or raise mapreduce.task.timeout.
  examples:
    - AttemptID:attempt_1_0001_m_000000_0 Timed out after 600 secs

- key: yarn.exit.by-master
  family: exit
  cause: killed
  fault: none
  exit_codes: [-105]
  meaning: Its own master stopped the container, which is usually routine.

- key: yarn.exit.by-manager
  family: exit
  cause: killed
  fault: cluster
  exit_codes: [-106]
  retry_helps: true
  meaning: The ResourceManager stopped its container.
  next_step: Look for a restart or a resync of the node at that time.

- key: yarn.exit.after-completion
  family: exit
  cause: killed
  fault: none
  exit_codes: [-107]
  meaning: The container was stopped because its application had ended.

- key: yarn.exit.opportunistic
  family: exit
  cause: preempted
  fault: contention
  exit_codes: [-108]
  retry_helps: true
  meaning: Its opportunistic container had to make way on the node.
  next_step: Ask for guaranteed containers if it must not be interrupted.

- key: yarn.exit.excess-logs
  family: exit
  cause: disk-limit
  fault: user
  exit_codes: [-109]
  meaning: Its container was killed for writing too much log.
  next_step: Log less, or raise the limits under yarn.nodemanager.container-log-monitor.

- key: yarn.exit.physical-memory.text
  family: exit
  cause: memory-limit
  fault: user
  pattern: is running (?:\d+B )?beyond (?:the 'PHYSICAL'|physical) memory limit
  captures:
    - 'Current usage: (?P<used_memory_mb>[\d.,]+ [KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ [KMGT]?B) physical'
  facts:
    memory_kind: physical
  meaning: Its container was killed for using more memory than it had asked for.
  summary: Its container was killed for using {used_memory_mb} of memory, with a limit of {limit_memory_mb}.
  next_step: Ask for a larger container, or for more overhead beside the heap.
  examples:
    - 'Container [pid=1,containerID=c] is running beyond physical memory limits. Current usage: 1.3 GB of 1 GB physical memory used; 2.4 GB of 2.1 GB virtual memory used. Killing container.'

- key: yarn.exit.virtual-memory.text
  family: exit
  cause: memory-limit
  fault: configuration
  pattern: is running (?:\d+B )?beyond (?:the 'VIRTUAL'|virtual) memory limit
  captures:
    - (?P<used_memory_mb>[\d.,]+ [KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ [KMGT]?B) virtual memory used
  facts:
    memory_kind: virtual
  meaning: Its container was killed for reserving too much virtual memory.
  summary: Its container was killed for reserving {used_memory_mb} of virtual memory, with a limit of {limit_memory_mb}.
  next_step: Raise yarn.nodemanager.vmem-pmem-ratio or turn vmem-check-enabled off; a larger container helps too.
  examples:
    - 'Container [pid=1,containerID=c] is running 4096B beyond the ''VIRTUAL'' memory limit. Current usage: 1.3 GB of 1 GB physical memory used; 2.4 GB of 2.1 GB virtual memory used. Killing container.'

- key: yarn.exit.not-runnable
  family: exit
  cause: launch-failure
  fault: cluster
  exit_codes: [126, 127]
  meaning: Its command was not found, or could not be run.
  summary: Its command was not found or could not be run on {node} (exit {exit_code}).
  next_step: Check the path in its output, such as JAVA_HOME, on that node. If only one node fails so, the node is at fault.

- key: yarn.exit.sigkill
  family: exit
  cause: killed
  fault: none
  exit_codes: [137]
  retry_helps: true
  meaning: Its process got SIGKILL, and YARN gives no reason.
  next_step: Look for the kernel's or a cgroup's out-of-memory killer in the node's log.

- key: yarn.exit.sigterm
  family: exit
  cause: killed
  fault: none
  exit_codes: [143]
  retry_helps: true
  meaning: Its process got SIGTERM, and YARN gives no reason.
  next_step: Look in the NodeManager's log for who stopped it.

- key: yarn.exit.status-lost
  family: exit
  cause: node-lost
  fault: cluster
  exit_codes: [154]
  retry_helps: true
  meaning: Its exit status was lost while the NodeManager restarted.
  next_step: Run it again.

- key: yarn.exit.without-unregistering
  family: exit
  cause: application-error
  fault: user
  exit_codes: [0]
  meaning: Its master exited with 0 without telling the ResourceManager that it was done.
  next_step: Check that the program runs on YARN and not locally, and does not call exit before it unregisters.

- key: yarn.exit.code
  family: exit
  cause: application-error
  fault: user
  pattern: 'exited with +exitCode: \d'
  meaning: Its program failed by itself.
  summary: Its program exited with {exit_code}.
  next_step: Read its last words and its master's log; the cluster did not stop it.
  examples:
    - 'AM Container for appattempt_1_0001_000001 exited with  exitCode: 13'

- key: yarn.exit.master-timed-out
  family: exit
  cause: other
  fault: user
  pattern: ApplicationMaster for attempt \S+ timed out
  retry_helps: true
  meaning: Its master did not register, or stopped answering, until the ResourceManager gave up on it.
  next_step: Read the master's log for a hang or a long pause; the wait is yarn.am.liveness-monitor.expiry-interval-ms.
  examples:
    - ApplicationMaster for attempt appattempt_1_0001_000001 timed out

- key: yarn.exit.launch-error
  family: exit
  cause: launch-failure
  fault: cluster
  pattern: Error launching appattempt_
  retry_helps: true
  meaning: The ResourceManager could not start its master on the node.
  next_step: Check that the node is reachable and its clock is right.
  examples:
    - 'Error launching appattempt_1_0001_000001. Got exception: java.net.ConnectException'

- key: yarn.exit.truncated
  family: exit
  cause: other
  fault: none
  pattern: Diagnostic messages truncated
  blocks: false
  meaning: It failed, and YARN cut off the part of its text that says how.
  next_step: Read the master's log, or raise yarn.app.attempt.diagnostics.limit.kc.
  examples:
    - 'Diagnostic messages truncated, showing last 65536 chars out of 70000:'

- key: yarn.client.container-not-started
  family: client
  cause: launch-failure
  fault: cluster
  pattern: Unauthorized request to start container|The auxService:\S+ does not exist|Container launch failed for container_|Application \S+ initialization failed|changed on src filesystem|No space available in any of the local directories
  meaning: A container could not be started on its node.
  next_step: 'Read the exception: check the node''s clock, disks and aux-services, and that the job''s files did not change.'
  examples:
    - The auxService:mapreduce_shuffle does not exist

- key: yarn.client.not-permitted
  family: client
  cause: access-denied
  fault: user
  pattern: User (?P<user>\S+) cannot perform operation \w+ on application_
  meaning: The user may not do that to another's application.
  next_step: Do it as the owner, or add the user to the queue's acl_administer_queue.
  examples:
    - User bob cannot perform operation MODIFY_APP on application_1_0001

- key: yarn.client.not-submitted
  family: client
  cause: rejected
  fault: none
  pattern: Failed to submit application_\S+ to YARN
  meaning: The ResourceManager refused the submission.
  next_step: Read the reason that follows these words.
  examples:
    - 'Failed to submit application_1_0001 to YARN : Failed to renew token'

- key: yarn.client.user-code
  family: client
  cause: application-error
  fault: user
  pattern: User class threw exception|User application exited with status|Max number of executor failures|Job failed as tasks failed
  meaning: The application itself reported that it failed.
  next_step: Read the exception and its master's log; the cluster did not stop it.
  examples:
    - 'User class threw exception: java.lang.IllegalStateException'

- key: yarn.client.exit-code
  family: client
  cause: application-error
  fault: user
  when:
    - exit_code > 0
  meaning: A container's program failed by itself.
  summary: A container's program exited with {exit_code}.
  next_step: Read that container's log; the cluster did not stop it.

- key: yarn.declared-failure
  family: declared
  cause: application-error
  fault: user
  meaning: The application itself reported that it failed.
  next_step: Read its last words and its master's log; the cluster did not stop it.

- key: yarn.client.killed
  family: client
  cause: killed
  fault: none
  pattern: Killed application application_|Application \S+ is killed|Kill job job_\S+ received from (?P<deleted_by>\S+)
  meaning: It was killed on request.
  examples:
    - Killed application application_1_0001

- key: yarn.client.unknown-application
  family: client
  cause: vanished
  fault: none
  pattern: Application with id \S+ doesn't exist in RM
  meaning: The ResourceManager does not know the application, so its outcome cannot be told.
  next_step: Check the id and the cluster, or look in the history server.
  examples:
    - Application with id 'application_1_0001' doesn't exist in RM or Timeline Server.

- key: yarn.health.disks-full
  family: health
  cause: node-unavailable
  fault: cluster
  pattern: (?:local|log)-dirs usable space is below|used space above threshold of
  meaning: The node's disks are too full, so it is unhealthy and takes no container.
  next_step: Free space there, or raise max-disk-utilization-per-disk-percentage under yarn.nodemanager.disk-health-checker.
  examples:
    - 1/1 local-dirs usable space is below configured utilization percentage/no more usable space

- key: yarn.health.disks-bad
  family: health
  cause: node-unavailable
  fault: cluster
  pattern: \d+/\d+ (?:local|log)-dirs (?:are bad|have errors|turned bad)
  meaning: The node's directories are full or unusable; with too few left it takes no container.
  next_step: Check the space and the permissions of the directories that are named.
  examples:
    - '1/1 local-dirs are bad: /srv/yarn/local'

- key: yarn.health.script
  family: health
  cause: node-unavailable
  fault: cluster
  pattern: Node health script timed out
  meaning: The node's health script did not finish, so the node is unhealthy.
  next_step: Run the script by hand on that node.
  examples:
    - Node health script timed out

- key: yarn.health.node-gone
  family: health
  cause: node-unavailable
  fault: cluster
  pattern: 'Deactivating Node (?P<node>[\w.-]+)\S* as it is now (?:LOST|UNHEALTHY|DECOMMISSIONED)|doesn''t satisfy minimum allocations|Total Nodes: ?0\b'
  meaning: A node is out of service, or the cluster has none.
  next_step: Read the NodeManager's log; yarn node -list -all shows each node's state.
  examples:
    - Deactivating Node node1:8041 as it is now LOST

- key: yarn.client.am-limit
  family: client
  cause: am-limit
  fault: configuration
  pattern: '[Nn]ot starting application as amIfStarted exceeds|Not activating application \S+ (?:for user: \S+ )?as +(?:user)?[aA]mIfStarted'
  meaning: Its queue's or its user's share for application masters is used up.
  next_step: Raise the queue's maximum-am-resource-percent.
  examples:
    - not starting application as amIfStarted exceeds amLimit

- key: yarn.am-limit.queue
  family: wait
  cause: am-limit
  fault: configuration
  pattern: Queue's AM resource limit exceeded
  captures:
    - AM Partition = (?P<partition>[\w-]+)
    - 'AM Resource Request = <memory:(?P<requested_memory_mb>-?\d+)(?:[^>]*?, vCores:(?P<requested_vcores>-?\d+))?(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
    - Queue Resource Limit for AM = <memory:(?P<am_limit_mb>\d+)
    - Queue AM Resource Usage = <memory:(?P<am_used_mb>\d+)
  meaning: Its queue's share for application masters is used up.
  summary: The queue allows {am_limit_mb} for application masters; {am_used_mb} is in use and this one needs {requested_memory_mb}.
  next_step: Raise the queue's maximum-am-resource-percent, or wait for an application of the queue to end.
  examples:
    - 'Queue''s AM resource limit exceeded.  Details : AM Partition = <DEFAULT_PARTITION>; AM Resource Request = <memory:2048, vCores:1>; Queue Resource Limit for AM = <memory:4096, vCores:1>; User AM Resource Limit of the queue = <memory:2048, vCores:1>; Queue AM Resource Usage = <memory:4096, vCores:2>; '

- key: yarn.am-limit.user
  family: wait
  cause: am-limit
  fault: configuration
  pattern: User's AM resource limit exceeded
  captures:
    - AM Partition = (?P<partition>[\w-]+)
    - 'AM Resource Request = <memory:(?P<requested_memory_mb>-?\d+)(?:[^>]*?, vCores:(?P<requested_vcores>-?\d+))?(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
    - User AM Resource Limit of the queue = <memory:(?P<am_limit_mb>\d+)
  meaning: Its user's share for application masters is used up.
  summary: The queue allows one user {am_limit_mb} for application masters, which leaves no room for {requested_memory_mb} more.
  next_step: Raise the queue's user-limit-factor or maximum-am-resource-percent, or wait for one of the user's applications to end.
  examples:
    - 'User''s AM resource limit exceeded.  Details : AM Partition = <DEFAULT_PARTITION>; AM Resource Request = <memory:2048, vCores:1>; Queue Resource Limit for AM = <memory:4096, vCores:1>; User AM Resource Limit of the queue = <memory:2048, vCores:1>; Queue AM Resource Usage = <memory:4096, vCores:2>; '

- key: yarn.no-nodes
  family: wait
  cause: node-unavailable
  fault: cluster
  pattern: Skipping AM assignment as cluster resource is empty
  captures:
    - AM Partition = (?P<partition>[\w-]+)
    - 'AM Resource Request = <memory:(?P<requested_memory_mb>-?\d+)(?:[^>]*?, vCores:(?P<requested_vcores>-?\d+))?(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: The cluster has no node that is up.
  next_step: Start or repair the NodeManagers.
  examples:
    - 'Skipping AM assignment as cluster resource is empty.  Details : AM Partition = <DEFAULT_PARTITION>; AM Resource Request = <memory:2048, vCores:1>; Queue Resource Limit for AM = <memory:4096, vCores:1>; User AM Resource Limit of the queue = <memory:2048, vCores:1>; Queue AM Resource Usage = <memory:4096, vCores:2>; '

- key: yarn.user-limit.master
  family: wait
  cause: user-limit
  fault: configuration
  pattern: User capacity has reached its maximum limit
  captures:
    - AM Partition = (?P<partition>[\w-]+)
    - Partition Resource = <memory:(?P<partition_memory_mb>\d+)
    - Absolute used capacity = (?P<queue_used_percent>[\d.]+)
    - Absolute max capacity = (?P<queue_max_percent>[\d.]+)
    - user limit is <memory:(?P<limit_memory_mb>\d+)
    - resource used by \S+ is <memory:(?P<used_memory_mb>\d+)
  meaning: Its user holds more of the queue than one user may.
  next_step: Raise the queue's user-limit-factor or minimum-user-limit-percent.
  examples:
    - User capacity has reached its maximum limit, user limit is <memory:6144, vCores:1>, resource used by bob is <memory:7168, vCores:4>.

- key: yarn.am-limit.fair
  family: wait
  cause: am-limit
  fault: configuration
  pattern: exceeds maximum AM resource allowed
  captures:
    - 'Resource request: <memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: Its queue's share for application masters is used up.
  next_step: Raise the queue's maxAMShare.
  examples:
    - '(Resource request: <memory:2048, vCores:1> exceeds maximum AM resource allowed).'

- key: yarn.queue-limit.fair
  family: wait
  cause: queue-limit
  fault: configuration
  pattern: exceeds current queue or its parents maximum resource allowed
  captures:
    - 'Resource request: <memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: Its queue, or one above it, is at its maximum.
  next_step: Raise that queue's maxResources.
  examples:
    - '(Resource request: <memory:1024, vCores:1> exceeds current queue or its parents maximum resource allowed). Max share of queue: <memory:6144, vCores:8>'

- key: yarn.node-full.fair
  family: wait
  cause: no-node-fits
  fault: contention
  pattern: exceeds the available resources of the node
  captures:
    - 'Resource request: <memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: The last node that was tried had no room for its master.
  next_step: Wait for room, or ask for a smaller master.
  examples:
    - '(Resource request: <memory:1024, vCores:1> exceeds the available resources of the node and the request cannot be reserved)'

- key: yarn.running-cap.user
  family: wait
  cause: app-count-limit
  fault: configuration
  pattern: The user "(?P<user>[^"]+)" has reached the maximum limit of runnable
  meaning: Its user runs as many applications as one may.
  next_step: Raise the user's maxRunningApps.
  examples:
    - The user "bob" has reached the maximum limit of runnable applications.

- key: yarn.running-cap.queue
  family: wait
  cause: app-count-limit
  fault: configuration
  pattern: The queue "(?P<queue>[^"]+)" has reached the maximum limit of runnable
  meaning: Its queue, or one above it, runs as many applications as it may.
  next_step: Raise that queue's maxRunningApps.
  examples:
    - The queue "root.etl" has reached the maximum limit of runnable applications.

- key: yarn.launching.assigned
  family: wait
  cause: launching
  fault: none
  pattern: Scheduler has assigned a container for AM
  meaning: Its master has a container, which the node is being asked to start.
  next_step: If it lasts, check that the ResourceManager can reach the node.
  examples:
    - Scheduler has assigned a container for AM, waiting for AM container to be launched

- key: yarn.launching.registering
  family: wait
  cause: launching
  fault: none
  pattern: AM container is launched, waiting for AM container to Register
  meaning: Its master is starting, and has not registered yet.
  examples:
    - AM container is launched, waiting for AM container to Register with RM

- key: yarn.activated
  family: wait
  cause: awaiting-resources
  fault: none
  pattern: Application is Activated, waiting for resources to be assigned for AM
  captures:
    - AM Partition = (?P<partition>[\w-]+)
    - Partition Resource = <memory:(?P<partition_memory_mb>\d+)
    - Absolute used capacity = (?P<queue_used_percent>[\d.]+)
    - Absolute max capacity = (?P<queue_max_percent>[\d.]+)
  meaning: It may start, and its master has no container yet.
  summary: It may start, and its master has no container yet in the partition {partition}.
  next_step: Look at its queue and the free room on nodes.
  examples:
    - 'Application is Activated, waiting for resources to be assigned for AM. '

- key: yarn.not-activated
  family: wait
  cause: awaiting-resources
  fault: none
  pattern: Application is added to the scheduler and is not yet activated
  meaning: It has not been let into its queue's line yet.
  next_step: Look at its queue's limits.
  examples:
    - 'Application is added to the scheduler and is not yet activated. '

- key: yarn.client.no-executors
  family: client
  cause: awaiting-resources
  fault: none
  pattern: Initial job has not accepted any resources|Deployment took more than \d+ seconds
  meaning: It has been given no container, and the text does not say why.
  next_step: Look at its queue's limits and the free room on nodes.
  examples:
    - Initial job has not accepted any resources

- key: yarn.client.manager-unreachable
  family: client
  cause: other
  fault: cluster
  pattern: 'Retrying connect to server: \S+:803[0-3]\b'
  retry_helps: true
  meaning: The ResourceManager does not answer at that address.
  next_step: Check that it runs, and yarn.resourcemanager.hostname in this host's yarn-site.xml.
  examples:
    - 'Retrying connect to server: 0.0.0.0/0.0.0.0:8032. Already tried 3 time(s)'

- key: yarn.client.already-ended
  family: client
  cause: other
  fault: none
  pattern: Yarn application has already (?:ended|exited)
  blocks: false
  meaning: The application ended before Spark could use it, and the text does not say why.
  next_step: Paste the output of yarn application -status for it.
  examples:
    - Yarn application has already ended!

- key: yarn.attempt.node-removed
  family: attempt
  cause: none
  fault: none
  level: queue
  pattern: 'Initial check: node has been removed from scheduler'
  blocks: false
  meaning: The node left while it was being looked at.
  examples:
    - 'Initial check: node has been removed from scheduler'

- key: yarn.attempt.node-full
  family: attempt
  cause: no-node-fits
  fault: contention
  level: node
  pattern: 'Initial check: node resource is insufficient for minimum allocation'
  meaning: The node has no room for even the smallest container.
  next_step: If all nodes say so, the cluster is full.
  examples:
    - 'Initial check: node resource is insufficient for minimum allocation'

- key: yarn.attempt.partition-full
  family: attempt
  cause: cluster-full
  fault: contention
  level: queue
  pattern: 'Initial check: insufficient resource in partition'
  meaning: The partition is full.
  next_step: Wait, add nodes, or turn preemption on.
  examples:
    - 'Initial check: insufficient resource in partition'

- key: yarn.attempt.partition-closed
  family: attempt
  cause: placement
  fault: none
  level: queue
  pattern: Queue is not able to access partition|Not able to access partition|Resource request can not access the label
  blocks: false
  meaning: The queue may not use this node's partition.
  next_step: 'That matters only to a request for that partition: see the queue''s accessible-node-labels.'
  examples:
    - Queue is not able to access partition
    - Not able to access partition
    - Resource request can not access the label

- key: yarn.attempt.queue-idle
  family: attempt
  cause: none
  fault: none
  level: queue
  pattern: Queue does not need more resource
  blocks: false
  meaning: Nothing in the queue waits for this partition.
  examples:
    - Queue does not need more resource

- key: yarn.attempt.node-reserved
  family: attempt
  cause: outranked
  fault: contention
  level: node
  pattern: Queue skipped because node has been reserved|Node has been reserved
  meaning: The node is being held for a reservation.
  next_step: It passes when the reservation is met or given up.
  examples:
    - Queue skipped because node has been reserved
    - Node has been reserved

- key: yarn.attempt.queue-skipped-node-full
  family: attempt
  cause: no-node-fits
  fault: contention
  level: node
  pattern: Queue skipped because node resource is insufficient
  meaning: The node has no room for even the smallest container.
  next_step: If all nodes say so, the cluster is full.
  examples:
    - Queue skipped because node resource is insufficient

- key: yarn.attempt.queue-maximum
  family: attempt
  cause: queue-limit
  fault: configuration
  level: queue
  pattern: Queue hits max-capacity limit|Hit queue max-capacity limit
  meaning: The queue has all that it may have, or all that its parent has left.
  next_step: Raise the maximum-capacity of the queue or of an ancestor.
  examples:
    - Queue hits max-capacity limit
    - Hit queue max-capacity limit

- key: yarn.attempt.user-limit
  family: attempt
  cause: user-limit
  fault: configuration
  level: application
  pattern: Queue hits user max-capacity limit|Hit user capacity maximum limit
  meaning: The user holds more of the queue than one user may.
  next_step: Raise the queue's user-limit-factor or minimum-user-limit-percent.
  examples:
    - Queue hits user max-capacity limit
    - Hit user capacity maximum limit

- key: yarn.attempt.application-idle
  family: attempt
  cause: none
  fault: none
  level: application
  pattern: Application does not need more resource|All priorities are skipped of the app
  blocks: false
  meaning: The application asks for nothing in this partition.
  examples:
    - Application does not need more resource
    - All priorities are skipped of the app

- key: yarn.attempt.request-withdrawn
  family: attempt
  cause: none
  fault: none
  level: request
  pattern: Request skipped because off-switch request is null|Priority skipped because off-switch request is null
  blocks: false
  meaning: The request was withdrawn meanwhile.
  examples:
    - Request skipped because off-switch request is null
    - Priority skipped because off-switch request is null

- key: yarn.attempt.request-met
  family: attempt
  cause: none
  fault: none
  level: request
  pattern: Request does not need more resource|Application priority does not need more resource
  blocks: false
  meaning: The request has been met.
  examples:
    - Request does not need more resource
    - Application priority does not need more resource

- key: yarn.attempt.master-may-not-borrow
  family: attempt
  cause: placement
  fault: none
  level: request
  pattern: Request skipped in Ignore Exclusivity mode for AM allocation|Skipping assigning to Node in Ignore Exclusivity mode
  blocks: false
  meaning: A master may not borrow a node of a shared partition.
  next_step: If the default partition is full, give the master that partition's label.
  examples:
    - Request skipped in Ignore Exclusivity mode for AM allocation
    - Skipping assigning to Node in Ignore Exclusivity mode

- key: yarn.attempt.constraint
  family: attempt
  cause: placement
  fault: user
  level: node
  pattern: Node does not match partition or placement constraints|Priority skipped because partition of node doesn't match request
  captures:
    - required-partition=(?P<partition>[\w-]+)
  meaning: The node is in another partition, or a placement constraint rules it out.
  next_step: If all nodes say so, change the label or the constraint.
  examples:
    - Node does not match partition or placement constraints
    - Priority skipped because partition of node doesn't match request

- key: yarn.attempt.enough-reservations
  family: attempt
  cause: outranked
  fault: contention
  level: request
  pattern: Request skipped based on reservation algo|Doesn't need containers based on reservation algo
  meaning: The request holds as many reservations as it may, and waits for those nodes.
  next_step: Set reservations-continue-look-all-nodes to true.
  examples:
    - Request skipped based on reservation algo
    - Doesn't need containers based on reservation algo

- key: yarn.attempt.headroom
  family: attempt
  cause: queue-limit
  fault: configuration
  level: request
  pattern: Queue does not have enough headroom for inner highest-priority request|Queue skipped because of headroom
  meaning: One more container is more than the queue or the partition has left; those behind it wait too.
  next_step: Ask for smaller containers. Raise the maximum-capacity of the queue or of an ancestor.
  examples:
    - Queue does not have enough headroom for inner highest-priority request
    - Queue skipped because of headroom

- key: yarn.attempt.own-partition-first
  family: attempt
  cause: placement
  fault: none
  level: request
  pattern: Request skipped because non-partitioned resource request should be scheduled to non-partitioned partition first|Non-partitioned resource request should be scheduled to non-partitioned partition first
  blocks: false
  meaning: It tries its own partition before it borrows from a shared one.
  examples:
    - Request skipped because non-partitioned resource request should be scheduled to non-partitioned partition first
    - Non-partitioned resource request should be scheduled to non-partitioned partition first

- key: yarn.attempt.blacklisted
  family: attempt
  cause: placement
  fault: user
  level: node
  pattern: Node is blacklisted|Skip black listed node
  meaning: The application or the ResourceManager has blacklisted the node.
  next_step: If all nodes that fit say so, find what failed on them.
  examples:
    - Node is blacklisted
    - Skip black listed node

- key: yarn.attempt.pinned
  family: attempt
  cause: placement
  fault: user
  level: node
  pattern: Node skipped because relax locality is not allowed|Priority skipped because of relax locality is not allowed
  meaning: The request is pinned to other nodes.
  next_step: If those are full or gone, let it run anywhere.
  examples:
    - Node skipped because relax locality is not allowed
    - Priority skipped because of relax locality is not allowed

- key: yarn.attempt.locality-delay
  family: attempt
  cause: placement
  fault: none
  level: node
  pattern: Node skipped because of off-switch delay|Skip node-local request|Skip rack-local request|Skip offswitch request
  blocks: false
  meaning: It holds out a little longer for a node near its data.
  next_step: node-locality-delay sets for how long.
  examples:
    - Node skipped because of off-switch delay
    - Skip node-local request
    - Skip rack-local request
    - Skip offswitch request

- key: yarn.attempt.node-too-small
  family: attempt
  cause: never-fits
  fault: user
  level: node
  pattern: Node's total resource is insufficient for request
  captures:
    - insufficient resources=\[(?P<resource>[^\],]+)
    - 'required=<memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: The container is larger than the whole node.
  next_step: If all nodes say so, ask for less or add a larger node.
  examples:
    - Node's total resource is insufficient for request

- key: yarn.attempt.nothing-to-unreserve
  family: attempt
  cause: queue-limit
  fault: configuration
  level: node
  pattern: Node can't find a container to be unreserved when needed
  meaning: The node has room, but a limit allows the container only in place of a reservation.
  next_step: Look at the queue's and the user's limits.
  examples:
    - Node can't find a container to be unreserved when needed

- key: yarn.attempt.node-short
  family: attempt
  cause: no-node-fits
  fault: contention
  level: node
  pattern: Node does not have sufficient resource for request|Locality skipped
  captures:
    - insufficient resources=\[(?P<resource>[^\],]+)
    - 'required=<memory:(?P<requested_memory_mb>-?\d+), vCores:(?P<requested_vcores>-?\d+)(?:[^>]*?yarn\.io/gpu: (?P<requested_gpus>-?\d+))?'
  meaning: The node has too little free for the container.
  next_step: Wait, or ask for smaller containers.
  examples:
    - Node does not have sufficient resource for request
    - Locality skipped

- key: yarn.attempt.locality-unmet
  family: attempt
  cause: placement
  fault: none
  level: node
  pattern: Node skipped because node/rack locality cannot be satisfied|Priority skipped
  blocks: false
  meaning: The node is not one that the request prefers.
  examples:
    - Node skipped because node/rack locality cannot be satisfied
    - Priority skipped

- key: yarn.attempt.no-container
  family: attempt
  cause: other
  fault: none
  level: application
  pattern: Application couldn't get container for allocation|Couldn't get container for allocation
  blocks: false
  meaning: The scheduler could not make the container.
  next_step: If it repeats, read the ResourceManager's log.
  examples:
    - Application couldn't get container for allocation
    - Couldn't get container for allocation

- key: yarn.attempt.not-committed
  family: attempt
  cause: other
  fault: none
  level: application
  pattern: Application fails to allocate|Fail to allocate
  blocks: false
  meaning: The last step of the allocation gave nothing.
  next_step: If it repeats, read the ResourceManager's log.
  examples:
    - Application fails to allocate
    - Fail to allocate

- key: yarn.attempt.first-in-line
  family: attempt
  cause: outranked
  fault: contention
  level: queue
  pattern: Queue skipped to respect FIFO of applications|To respect FIFO of applications
  meaning: An application ahead in line got nothing, so those behind it were not tried.
  next_step: Set the queue's ordering-policy to fair, or end the one ahead.
  examples:
    - Queue skipped to respect FIFO of applications
    - To respect FIFO of applications
