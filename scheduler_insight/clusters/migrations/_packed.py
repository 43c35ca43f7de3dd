"""The column in which the first release kept endings. Only its migrations use it."""

import base64
import zlib
from typing import Any

import msgspec
from django.db import models

FORMAT = b"1"
# What most endings have in common. Stored values refer to it, so another text needs another FORMAT.
PHRASES = (
    b'"families":["kill"],"families":["exit"],"output":"","refusal":"vanished":true,"state":"unknown","state":"killed",'
    b'"attempts":,"signal":,"deleted_by":"","resource":"h_","maximum_runtime_s":,"memory_near_limit":1,'
    b"failed 100 : assumedly after job, exit_status 137"
    b"failed 37 : qmaster enforced h_rt, h_cpu, or h_vmem limit"
    b"AM Container for appattempt_ exited with  exitCode: Failing this attempt.Diagnostics: Container id: container_"
    b'{"id":"application_","state":"failed","queue":"root.",'
    b'"scheduler_state":"FINISHED","final_state":"SUCCEEDED","scheduler_state":"gone",'
    b'{"id":"","state":"succeeded","queue":".q","ended":"202Z","statement":{"families":["error","failed","exit"],'
    b'"text":"failed 0, exit_status 0","exit_code":0,"facts":{"host":"node","wallclock_s":.0,"used_cpu_s":,'
    b'"requested_slots":1,"elapsed_s":.0,"requested_runtime_s":3600.0,"limit_memory_mb":.0,"used_memory_mb":,'
    b'"failed_code":0,"exit_code":0}},"runs":[{"number":1,"node":"'
)
# A small window makes a compressor cheap to copy, which is most of its work here.
WINDOW_BITS = -11
PRIMED = zlib.compressobj(6, wbits=WINDOW_BITS, memLevel=3, zdict=PHRASES)


def pack(value: Any) -> bytes:
    packer = PRIMED.copy()
    return FORMAT + packer.compress(msgspec.json.encode(value)) + packer.flush()


def unpack(stored: bytes | memoryview) -> Any:
    if stored[:1] != FORMAT:
        raise ValueError("This database was written by a later release of Scheduler Insight.")
    return msgspec.json.decode(zlib.decompressobj(WINDOW_BITS, PHRASES).decompress(stored[1:]))


class PackedField(models.BinaryField[Any, Any]):
    """A mapping in Python, and compressed JSON in the database."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return None if value is None else unpack(bytes(value))

    def get_prep_value(self, value: Any) -> Any:
        return None if value is None else pack(value)

    def value_to_string(self, obj: models.Model) -> Any:
        value = self.value_from_object(obj)
        return None if value is None else base64.b64encode(pack(value)).decode()

    def to_python(self, value: Any) -> Any:
        return unpack(base64.b64decode(value)) if isinstance(value, str) else value
