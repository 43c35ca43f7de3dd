# Errors of the frameworks that run on YARN. They are tried before those that any job can print.

- key: yarn.log.task-above-maximum
  family: log
  cause: invalid-request
  fault: user
  pattern: '(?P<task_kind>MAP|REDUCE) capability required is more than the supported max container capability'
  captures:
    - 'ResourceRequest: ?<memory:(?P<requested_memory_mb>\d+)'
    - 'maxContainerCapability: ?<memory:(?P<maximum_memory_mb>\d+)'
  meaning: Its master killed it, as its tasks ask for more than one container may have.
  summary: Its master killed it, as its {task_kind} tasks ask for {requested_memory_mb}, and a container may have {maximum_memory_mb}.
  next_step: Lower mapreduce.map.memory.mb or mapreduce.reduce.memory.mb, or the vcores beside them.
  examples:
    - 'REDUCE capability required is more than the supported max container capability in the cluster. Killing the Job. reduceResourceRequest: <memory:20480, vCores:1> maxContainerCapability:<memory:16384, vCores:8>'

- key: yarn.log.executor-virtual-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: '^(?:ExecutorLostFailure .*)?Container killed by YARN for exceeding (?:virtual )?memory limits\. (?P<used_memory_mb>[\d.,]+ ?[KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ ?[KMGT]?B) virtual'
  facts:
    memory_kind: virtual
  meaning: An executor was killed for its virtual memory.
  summary: An executor was killed for using {used_memory_mb} of virtual memory, with a limit of {limit_memory_mb}.
  next_step: Raise spark.executor.memoryOverhead, or have the operator raise yarn.nodemanager.vmem-pmem-ratio.
  examples:
    - 'Container killed by YARN for exceeding virtual memory limits. 2.3 GB of 2.1 GB virtual memory used.'

- key: yarn.log.executor-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: '^(?:ExecutorLostFailure .*|Requesting driver to remove .*)?Container killed by YARN for exceeding (?:physical )?memory limits'
  captures:
    - '(?P<used_memory_mb>[\d.,]+ ?[KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ ?[KMGT]?B) physical'
  facts:
    memory_kind: physical
  meaning: An executor was killed for using more physical memory than its container has.
  summary: An executor was killed for using {used_memory_mb} of physical memory, with a limit of {limit_memory_mb}.
  next_step: Raise spark.executor.memoryOverhead, which holds Python and all else beside the heap. A larger heap does not help.
  examples:
    - 'Container killed by YARN for exceeding physical memory limits. 1.4 GB of 1 GB physical memory used.'

- key: yarn.log.task-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: 'Container \[pid=\d+,containerID=\w+\] is running (?:\d+B )?beyond (?:the .)?(?P<memory_kind>(?i:physical|virtual))'
  when:
    - process != program
  captures:
    - 'Current usage: (?P<used_memory_mb>[\d.,]+ [KMGT]?B) of (?P<limit_memory_mb>[\d.,]+ [KMGT]?B) physical'
  meaning: A task's container was killed for its memory.
  summary: A task was killed for its {memory_kind} memory, having used {used_memory_mb} of {limit_memory_mb}.
  next_step: Raise mapreduce.map.memory.mb or mapreduce.reduce.memory.mb, or hive.tez.container.size on Tez.
  examples:
    - "Container [pid=7,containerID=container_1_0001_01_000002] is running 4096B beyond the 'PHYSICAL' memory limit. Current usage: 1.1 GB of 1 GB physical memory used;"

- key: yarn.log.driver-heap
  family: log
  cause: memory-limit
  fault: user
  pattern: '^OutOfMemoryError(?:: (?:Java heap space|GC overhead|Requested array|Not enough memory to build)|$)'
  when:
    - process = driver
  meaning: The driver ran out of heap.
  summary: 'The driver ran out of heap: {error}.'
  next_step: Raise spark.driver.memory, or collect and broadcast less.
  examples:
    - 'OutOfMemoryError: Java heap space'

- key: yarn.log.executor-heap
  family: log
  cause: memory-limit
  fault: user
  pattern: '^(?:Spark)?OutOfMemoryError(?:: (?:Java heap space|GC overhead|Requested array|Unable to acquire|\[UNABLE_TO_ACQUIRE)|$)|Exit status: 52\b'
  when:
    - process = executor
  meaning: An executor ran out of heap.
  summary: 'An executor ran out of heap: {error}.'
  next_step: Raise spark.executor.memory, or use more and smaller partitions.
  examples:
    - 'OutOfMemoryError: GC overhead limit exceeded'

- key: yarn.log.task-heap
  family: log
  cause: memory-limit
  fault: user
  pattern: '^OutOfMemoryError: (?:Java heap space|GC overhead)|Error: (?:Java heap space|GC overhead limit exceeded)'
  when:
    - process = task
  meaning: A task ran out of heap.
  summary: 'A task ran out of heap: {error}.'
  next_step: Raise mapreduce.map.memory.mb or mapreduce.reduce.memory.mb with their java.opts, or hive.tez.container.size on Tez.
  examples:
    - 'Error: Java heap space'

- key: yarn.log.python-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: '^_?(?:Array)?MemoryError\b'
  when:
    - process = executor
  meaning: Python ran out of memory in an executor.
  summary: 'Python ran out of memory in an executor: {error}.'
  next_step: Raise spark.executor.pyspark.memory if it is set, and otherwise spark.executor.memoryOverhead.
  examples:
    - 'MemoryError'

- key: yarn.log.result-size
  family: log
  cause: application-error
  fault: user
  pattern: 'is bigger than spark\.driver\.maxResultSize'
  meaning: It collects more than the driver may take.
  next_step: Write the result out and do not collect it, or raise spark.driver.maxResultSize.
  examples:
    - 'Total size of serialized results of 9 tasks (1.1 GiB) is bigger than spark.driver.maxResultSize (1024.0 MiB)'

- key: yarn.log.python-version
  family: log
  cause: application-error
  fault: user
  pattern: 'Python in worker has different version|PYTHON_VERSION_MISMATCH'
  meaning: The executors have another Python than the driver.
  next_step: Point spark.pyspark.python at the same Python for both.
  examples:
    - 'RuntimeError: Python in worker has different version 3.9 than that in driver 3.11'

- key: yarn.log.python-worker
  family: log
  cause: application-error
  fault: user
  pattern: 'Python worker exited unexpectedly'
  meaning: An executor's Python process died without an error of its own.
  next_step: A crash in a native library or a kill for memory does that. Try more spark.executor.memoryOverhead.
  examples:
    - 'SparkException: Python worker exited unexpectedly (crashed)'

- key: yarn.log.no-context
  family: log
  cause: application-error
  fault: user
  pattern: 'User did not initialize spark context|SparkContext did not initialize after waiting'
  meaning: The program never started Spark on YARN.
  next_step: Take any master("local") out of the code, and make the session before other long work.
  examples:
    - 'IllegalStateException: User did not initialize spark context!'

- key: yarn.log.shuffle
  family: log
  cause: application-error
  fault: user
  retry_helps: true
  pattern: 'FetchFailedException|Missing an output location for shuffle|Executor heartbeat timed out'
  meaning: An executor stopped answering, and its shuffle data was lost.
  next_step: Look at why that executor ended, which is most often its memory. An external shuffle service keeps the data.
  examples:
    - 'MetadataFetchFailedException: Missing an output location for shuffle 0'

- key: yarn.log.task-timeout
  family: log
  cause: time-limit
  fault: user
  pattern: 'AttemptID:\S+ (?:task timeout set: \d+s, taskTimedOut: true|Timed out after \d+ secs)'
  meaning: A task reported no progress for too long.
  summary: 'A task reported no progress for too long, and timed out: {error}.'
  next_step: Have the task report progress, or raise mapreduce.task.timeout.
  examples:
    - 'AttemptID:attempt_1_0001_m_000000_0 Timed out after 600 secs'

- key: yarn.log.timeline-server
  family: log
  cause: other
  fault: configuration
  retry_helps: true
  pattern: 'Failed to connect to timeline server'
  meaning: The client cannot reach the timeline server.
  summary: The client cannot reach the timeline server, and so submitted nothing.
  next_step: Start the timeline server, or set yarn.timeline-service.enabled=false for the client.
  examples:
    - 'RuntimeException: Failed to connect to timeline server. Connection retries limit exceeded.'

- key: yarn.log.no-configuration
  family: log
  cause: other
  fault: user
  pattern: 'either HADOOP_CONF_DIR or YARN_CONF_DIR must be set|Cannot initialize Cluster\. Please check your configuration'
  meaning: The client does not know where the cluster is.
  next_step: 'Point it at the configuration: export HADOOP_CONF_DIR=/etc/hadoop/conf'
  examples:
    - "When running with master 'yarn' either HADOOP_CONF_DIR or YARN_CONF_DIR must be set in the environment."

- key: yarn.log.safe-mode
  family: log
  cause: other
  fault: configuration
  retry_helps: true
  pattern: 'SafeModeException|Name node is in safe mode|Operation category \w+ is not supported in state standby'
  meaning: HDFS takes no writes at the moment.
  next_step: See "hdfs dfsadmin -safemode get" and "hdfs haadmin -getAllServiceState".
  examples:
    - 'SafeModeException: Cannot create directory /user/ada. Name node is in safe mode.'

- key: yarn.log.executor-killed
  family: log
  cause: killed
  fault: user
  pattern: '^(?:ExecutorLostFailure|Container (?:from a bad node|marked as failed)).*Exit status: 137\b'
  meaning: An executor was killed from outside YARN.
  summary: An executor was killed with exit status 137, most often by the kernel for its memory.
  next_step: On its node, "dmesg -T | grep -i oom" shows that. If so, raise spark.executor.memoryOverhead.
  examples:
    - 'Container from a bad node: container_1_0001_01_000002 on host: n1. Exit status: 137.'

- key: yarn.log.executor-failures
  family: log
  cause: application-error
  blocks: false
  pattern: 'Max number of executor failures \(\d+\) reached|^ExecutorLostFailure|^Container (?:from a bad node|marked as failed)'
  meaning: Executors kept failing.
  summary: 'Executors kept failing: {error}.'
  next_step: Their own logs say why, and "yarn logs -applicationId ID" prints them.
  examples:
    - 'Max number of executor failures (6) reached'

- key: yarn.log.task-failed
  family: log
  cause: application-error
  blocks: false
  pattern: 'PipeMapRed\.waitOutputThreads\(\): subprocess failed with code|Job failed as tasks failed|Task failed task_|Vertex did not succeed due to'
  meaning: A task failed in each of its attempts.
  summary: 'A task failed in each of its attempts: {error}.'
  next_step: The task's stderr says why, and "yarn logs -applicationId ID" prints it.
  examples:
    - 'RuntimeException: PipeMapRed.waitOutputThreads(): subprocess failed with code 1'

- key: yarn.log.framework-wrapper
  family: log
  cause: application-error
  blocks: false
  pattern: '^(?:Py4J\w*Error|PythonException:?$|SparkUserAppException|ExitCodeException|YarnRuntimeException$)|User application exited with|User class threw exception:?$|Uncaught exception:?$|Exception thrown in awaitResult|finished with failed status|(?i:SparkContext (?:was|has been) shut ?down)|stopped SparkContext|Could not find CoarseGrainedScheduler|Yarn application has already|; aborting job|Job aborted\.?$|Exception in task \S+ in stage|Job not [sS]uccessful|FAILED: Execution Error, return code -?\d+ from \S+$|Main [Cc]lass \[\S+\], (?:exit code|main\(\) threw)|JobExecutionException|Recovery is suppressed by|YarnDeploymentException|Error initializing SparkContext|Exception from container-launch|Container exited with a non-zero|Application \S+ failed \d+ times|Child process exited with code|spark-submit start failed|Failed to connect to context|Session \S+ (?:is in state|unexpectedly reached final status) .?dead|Failing th(?:is attempt|e application)'
  meaning: A framework says only that something inside it failed.
  examples:
    - 'User application exited with status 1'
