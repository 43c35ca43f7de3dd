import re
import resource
import time
from contextlib import contextmanager
from pathlib import Path

MEMORY_MB, CPU_S, LARGE_CPU_S = 128, 5, 15


def documented():
    """The first cell of each row that describes a refusal."""
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text()
    text = page.partition("\n## Limits\n")[2].partition("### Cut short")[0]
    return set(re.findall(r"(?m)^\| (.+?) \|", text)) - {"what", "---"}


@contextmanager
def capped(limit, holding_mb=0):
    """Past the cap, the kernel refuses memory. The time is the CPU's, so that a busy machine does not count."""
    assert limit in documented()
    used_kb = int(re.search(r"VmData:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    before, began = resource.getrlimit(resource.RLIMIT_DATA), time.process_time()
    resource.setrlimit(resource.RLIMIT_DATA, ((used_kb << 10) + ((MEMORY_MB + holding_mb) << 20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
    assert time.process_time() - began < (LARGE_CPU_S if holding_mb else CPU_S)
