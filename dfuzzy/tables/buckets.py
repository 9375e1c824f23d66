"""Object storage: finding out quickly whether a bucket is there.

Left to itself, fsspec takes every failure for a missing file, after minutes of retries, and
creates a bucket whose name was misspelt.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from dfuzzy.errors import InputError, without_secrets

ANSWER_SECONDS = 15
_PROTOCOLS = {"s3", "gs", "abfs"}


def has_buckets(filesystem: Any) -> bool:
    protocol = filesystem.protocol
    return not _PROTOCOLS.isdisjoint([protocol] if isinstance(protocol, str) else protocol)


def check_bucket(filesystem: Any, path: str, label: str) -> None:
    bucket = path.partition("/")[0]
    if "@" in bucket:
        raise InputError(
            f"The address of {label} holds credentials. Give them in the environment, such as "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    try:
        _find(filesystem, bucket)
    except FileNotFoundError:
        raise InputError(
            f"The bucket {bucket!r} of {label} does not exist. Check its name, or create it."
        ) from None
    except Exception as error:  # each storage's client has its own classes of error
        silent = isinstance(error, TimeoutError)
        cause = f"it did not answer in {ANSWER_SECONDS} s" if silent else str(error).rstrip(".")
        raise InputError(
            f"Cannot reach the storage of {label}: {without_secrets(cause)}. Check its endpoint "
            "and credentials, such as AWS_ENDPOINT_URL and AWS_ACCESS_KEY_ID."
        ) from None


@cache
def _find(filesystem: Any, bucket: str) -> None:
    with suppress(PermissionError):  # a policy may still allow some of the bucket's objects
        filesystem.info(bucket, timeout=ANSWER_SECONDS)
