# Errors that any job can print. Each scheduler has them under its own kind, as KIND.log.NAME.
# `blocks: false` marks a wrapper, which only says that something else failed. `cause: none` marks noise.

- key: log.noise
  family: log
  cause: none
  blocks: false
  pattern: '^(?:Error: )?(?:0 errors?|no errors?)\b|StatusLogger|^SLF4J:|^log4j:|Unable to load native-hadoop|RECEIVED SIGNAL|^BrokenPipeError|stty: |tput: |cannot set terminal process group|Unable to register cu[A-Z]|Could not load dynamic library|^ld\.so: object'
  meaning: A message that programs print whether or not they fail.
  examples:
    - 'SLF4J: Failed to load class "org.slf4j.impl.StaticLoggerBinder".'

- key: log.wrapper
  family: log
  cause: application-error
  blocks: false
  pattern: '^(?:Execution halted|make(?:\[\d+\])?: \*\*\*|CalledProcessError: |InterruptedException|EOFException$|InvocationTargetException|SystemExit|srun: error: \S+ tasks? |Exiting because a job execution failed|(?:~ )?Error executing (?:process|rule)|ChildFailedError)|MPI_ABORT was invoked|exited with non-zero status, thus causing|Primary job terminated normally|exited with non-zero exit code'
  meaning: It says only that something inside it failed.
  examples:
    - "CalledProcessError: Command 'x' returned non-zero exit status 1."

- key: log.kernel-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: '(?:Memory cgroup out of memory|Out of memory): Kill(?:ed)? process \d+(?: \((?P<program>[^)]+)\))?|oom-kill:constraint=|invoked oom-killer|Detected \d+ oom[-_]kill event'
  facts:
    memory_kind: physical
  meaning: The kernel killed a process for using too much memory.
  summary: 'The kernel killed a process for using too much memory: {error}.'
  next_step: Ask for more memory. On the node, "dmesg -T | grep -i -B1 -A3 oom" shows how much it used.
  examples:
    - 'Memory cgroup out of memory: Killed process 4411 (python3) total-vm:9120444kB, anon-rss:4190112kB'

- key: log.gpu-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: 'CUDA(?: error:)? out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|ResourceExhaustedError|CUBLAS_STATUS_ALLOC_FAILED|HIP out of memory'
  facts:
    resource: gpu memory
  meaning: It ran out of GPU memory.
  summary: 'It ran out of GPU memory: {error}.'
  next_step: Use a smaller batch or model, or a GPU with more memory. More memory for the job does not help.
  examples:
    - 'OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB'

- key: log.gpu
  family: log
  cause: application-error
  fault: user
  pattern: 'CUDA (?:error|driver version is insufficient)|No CUDA GPUs are available|no CUDA-capable device|Found no NVIDIA driver|CUDA_ERROR_'
  meaning: CUDA failed.
  next_step: Check that the job asks for a GPU, and that its CUDA version suits the node's driver ("nvidia-smi").
  examples:
    - 'RuntimeError: No CUDA GPUs are available'

- key: log.jvm-native-memory
  family: log
  cause: memory-limit
  fault: user
  pattern: 'OutOfMemoryError: (?:Metaspace|PermGen|Direct buffer|Cannot reserve|[Uu]nable to create (?:new )?native thread)|Could not reserve enough space for|insufficient memory for the Java Runtime'
  meaning: The JVM ran out of memory beside its heap.
  summary: 'The {process} ran out of memory beside its heap: {error}.'
  next_step: A larger heap makes this worse. Ask for more memory beside it, or raise the JVM's limit that the message names.
  examples:
    - 'OutOfMemoryError: Direct buffer memory'

- key: log.heap
  family: log
  cause: memory-limit
  fault: user
  pattern: '\bOutOfMemoryError|Java heap space|GC overhead limit exceeded'
  meaning: The JVM ran out of heap.
  summary: 'The {process} ran out of heap: {error}.'
  next_step: Raise its -Xmx, and the memory that the job asks for with it.
  examples:
    - 'OutOfMemoryError: Java heap space'

- key: log.allocation
  family: log
  cause: memory-limit
  fault: user
  pattern: '\b\w*MemoryError\b|cannot allocate (?:vector|memory)|Cannot allocate memory|std::bad_alloc|[Oo]ut of memory!?$|memory exhausted|memory allocation of \d+ bytes failed'
  meaning: The program could not get the memory that it wanted.
  summary: 'The {process} could not get the memory that it wanted: {error}.'
  next_step: Ask for more memory, or work on less data at once.
  examples:
    - 'Error: cannot allocate vector of size 7.5 Gb'

- key: log.quota
  family: log
  cause: disk-limit
  fault: user
  pattern: '[Dd]isk quota exceeded|QuotaExceededException|File size limit exceeded|File too large'
  meaning: It reached a disk quota.
  summary: 'It reached a disk quota: {error}.'
  next_step: Delete files or raise the quota. "quota -s", or "hdfs dfs -count -q -h FOLDER", shows it.
  examples:
    - 'OSError: [Errno 122] Disk quota exceeded'

- key: log.disk-full
  family: log
  cause: disk-limit
  fault: user
  pattern: 'No space left on device|Could not find any valid local directory'
  meaning: A disk that it writes to was full.
  summary: 'A disk that it writes to was full: {error}.'
  next_step: Make room there ("df -h"), or have it write elsewhere.
  examples:
    - 'IOException: No space left on device'

- key: log.kerberos
  family: log
  cause: other
  fault: user
  pattern: 'Client cannot authenticate via|No valid credentials provided|Failed to find any Kerberos tgt|GSS initiate failed|Ticket expired|Unable to obtain password from user|Clock skew too great|Server not found in Kerberos database|SIMPLE authentication is not enabled'
  meaning: It has no valid Kerberos ticket.
  summary: 'Kerberos did not let it in: {error}.'
  next_step: Check the ticket with "klist", and get one with "kinit". A job that runs for long needs a keytab.
  examples:
    - 'AccessControlException: Client cannot authenticate via:[TOKEN, KERBEROS]'

- key: log.expired-credentials
  family: log
  cause: other
  fault: user
  pattern: "InvalidToken|ExpiredToken|(?i:(?:token|credentials?|certificate|key)\\b.* (?:has|have|is) expired)|can't be found in cache"
  meaning: Its credentials have expired.
  summary: 'Its credentials have expired: {error}.'
  next_step: Renew them and run it again. A job that runs for long needs a keytab, or credentials that renew themselves.
  examples:
    - 'InvalidToken: token (HDFS_DELEGATION_TOKEN token 12 for etl) is expired'

- key: log.hdfs-permission
  family: log
  cause: other
  fault: user
  pattern: 'Permission denied: user=(?P<user>[^,\s]+), access=\w+, inode="(?P<path>[^"]+)"'
  meaning: HDFS does not let it use a path.
  summary: 'HDFS does not let {user} use {path}: {error}.'
  next_step: See who owns it with "hdfs dfs -ls -d PATH". A new user needs a folder of their own under /user.
  examples:
    - 'AccessControlException: Permission denied: user=ada, access=WRITE, inode="/user":hdfs:supergroup:drwxr-xr-x'

- key: log.missing-module
  family: log
  cause: application-error
  fault: user
  pattern: "No module named|^ImportError: |there is no package called|Can't locate \\S+ in @INC|Cannot find module|error while loading shared libraries|version .GLIBC\\w*_[\\d.]+' not found|Unable to locate a modulefile|module\\(s\\) are unknown"
  meaning: A library that it needs is missing where it runs.
  next_step: Install it in the environment that the job uses on the nodes, or send it along with the job.
  examples:
    - "ModuleNotFoundError: No module named 'pyarrow'"

- key: log.missing-class
  family: log
  cause: application-error
  fault: user
  pattern: 'ClassNotFoundException|NoClassDefFoundError|Could not find or load main class|Failed to load class'
  meaning: A class is not on its class path.
  next_step: Check the spelling of the class, and that its jar is sent with the job.
  examples:
    - 'ClassNotFoundException: com.example.Main'

- key: log.versions
  family: log
  cause: application-error
  fault: user
  pattern: 'NoSuchMethodError|NoSuchFieldError|AbstractMethodError|IncompatibleClassChangeError|UnsupportedClassVersionError|InvalidClassException|undefined symbol: '
  meaning: It was built against another version of a library or of Java than the one that it runs with.
  next_step: Build it against the cluster's versions, or send the right ones with it.
  examples:
    - "NoSuchMethodError: 'void a.B.c()'"

- key: log.missing-command
  family: log
  cause: application-error
  fault: user
  pattern: ': (?:command )?not found$|bad interpreter|Cannot run program|Exec format error|Command not found\.'
  meaning: A command is missing where it runs.
  next_step: Give the command's whole path, or load it in the job's script. A job does not have the PATH of a login shell.
  examples:
    - 'samtools: command not found'

- key: log.missing-file
  family: log
  cause: application-error
  fault: user
  pattern: 'No such file or directory|FileNotFound(?:Error|Exception)|NoSuchFileException|[Pp]ath does not exist|PATH_NOT_FOUND|cannot open the connection|Missing input files'
  meaning: A file that it needs is missing.
  next_step: Check the path as the nodes see it. A relative one starts from the job's working folder.
  examples:
    - "FileNotFoundError: [Errno 2] No such file or directory: 'conf/orders.yaml'"

- key: log.permission
  family: log
  cause: application-error
  fault: user
  pattern: 'Permission denied|PermissionError|AccessDenied|Read-only file system|Operation not permitted'
  meaning: It may not use a file.
  next_step: Give the job's user access to it, or use another path.
  examples:
    - "PermissionError: [Errno 13] Permission denied: '/data/out'"

- key: log.network
  family: log
  cause: other
  fault: user
  retry_helps: true
  pattern: 'Connection (?:refused|reset|timed out)|ConnectException|SocketTimeoutException|ConnectionError|ReadTimeout|UnknownHostException|Name or service not known|Temporary failure in name resolution|No route to host|Service Unavailable|Stale file handle|Failed to connect to'
  meaning: It could not reach a service.
  next_step: Check that the service is up and can be reached from the nodes, and run it again.
  examples:
    - 'ConnectException: Connection refused'

- key: log.mpi-slots
  family: log
  cause: application-error
  fault: user
  pattern: 'There are not enough slots available in the system|All nodes which are allocated for this job are already filled'
  meaning: MPI was told to start more processes than the job has slots.
  summary: 'MPI was told to start more processes than the job has slots: {error}.'
  next_step: Leave -np out of mpirun, or ask the scheduler for as many slots.
  examples:
    - 'There are not enough slots available in the system to satisfy the 8'

- key: log.crash
  family: log
  cause: application-error
  fault: user
  pattern: 'Segmentation fault|segfault|SIGSEGV|Bus error|Floating point exception|Illegal instruction|double free or corruption|stack smashing detected|Assertion .* failed|terminate called after|^forrtl: severe|Fatal error in P?MPI_|An error occurred in MPI_|exited on signal \d+|^panic: |panicked at'
  meaning: The program crashed.
  summary: 'The program crashed: {error}.'
  next_step: Run it under a debugger. After "Illegal instruction", build it for the oldest CPU that it may run on.
  examples:
    - 'mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 11 (Segmentation fault).'

- key: log.killed
  family: log
  cause: killed
  blocks: false
  pattern: '^(?:\d+ )?Killed(?: |$)'
  meaning: A process was killed from outside.
  summary: 'A process was killed from outside, most often for its memory: {error}.'
  next_step: On the node, "dmesg -T | grep -i oom" shows whether the kernel did it.
  examples:
    - '4411 Killed python3 train.py'

- key: log.workflow-vanished
  family: log
  cause: vanished
  pattern: 'terminated for an unknown reason -- Likely it has been terminated by the external system'
  meaning: The workflow lost a job, which left no exit status.
  summary: 'The scheduler ended a job of the workflow, most often for its time or memory: {error}.'
  next_step: Look the job up in the scheduler's accounting. Its id is in the workflow's log.
  examples:
    - 'Process `depth` terminated for an unknown reason -- Likely it has been terminated by the external system'

- key: log.workflow-signal
  family: log
  cause: killed
  blocks: false
  pattern: 'terminated with an error exit status \((?:137|138|140|143|152)\)'
  meaning: A job of the workflow was ended by a signal.
  summary: 'A job of the workflow was killed, most often for its memory or time limit: {error}.'
  next_step: Look the job up in the scheduler's accounting, and raise that process's memory or time.
  examples:
    - 'Process align (s1) terminated with an error exit status (140)'

- key: log.workflow-step
  family: log
  cause: application-error
  blocks: false
  pattern: 'terminated with an error exit status \(\d+\)|^Error in (?:rule|group) \S+'
  meaning: A step of the workflow failed.
  summary: 'A step of the workflow failed: {error}.'
  next_step: The step's own log says why. Nextflow keeps it as .command.err in the step's work folder.
  examples:
    - 'Error in rule align:'

- key: log.program
  family: log
  cause: application-error
  fault: user
  pattern: '^(?:(?:Key|Value|Type|Name|Index|Attribute|Syntax|Indentation|ZeroDivision|Assertion|UnboundLocal|NotImplemented|Recursion|Unicode\w+|JSONDecode|StackOverflow|Match)Error|(?:NullPointer|ClassCast|NumberFormat|Arithmetic|\w*IndexOutOfBounds|IllegalArgument|NoSuchElement|Analysis|Parse|Semantic|NotSerializable|FileAlreadyExists)Exception)\b|^Error in .* :|^syntax error|: unbound variable'
  meaning: The program has a fault, or its input does.
  next_step: Mend that in the job or its input, and run it again.
  examples:
    - "KeyError: 'order_date'"
