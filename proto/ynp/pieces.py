"""Rejoins the stacks that were too long for one message."""

from typing import TypeVar

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from ynp.v1.episode_pb2 import Episode
from ynp.v1.process_pb2 import Task, ThreadStack

Stack = TypeVar("Stack", ThreadStack, Task, Episode)


def join_stacks(stacks: RepeatedCompositeFieldContainer[Stack]) -> None:
    for index in reversed(range(1, len(stacks))):
        if stacks[index].continued:
            stacks[index - 1].frames.extend(stacks[index].frames)
            del stacks[index]
