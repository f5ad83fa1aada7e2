"""Tags the notes of concurrent requests together.

No request waits for company: a batch is whatever came while the last one was being tagged.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from nerfw.data import BATCH_CHARACTERS, Document

TagNotes = Callable[[list[Document]], list[Document]]


class _Job(NamedTuple):
    notes: list[Document]
    answer: asyncio.Future[list[Document]]


class Batcher:
    """The model runs in one thread of its own, so the event loop always answers."""

    def __init__(self, tag: TagNotes) -> None:
        self._tag = tag
        self._thread = ThreadPoolExecutor(1, "nerfw-tagging")
        self._waiting: deque[_Job] = deque()
        self._working: asyncio.Task[None] | None = None

    async def tag(self, notes: list[Document]) -> list[Document]:
        job = _Job(notes, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await job.answer

    async def _work(self) -> None:
        while self._waiting:
            jobs, characters = [], 0
            while self._waiting and characters < BATCH_CHARACTERS:
                jobs.append(job := self._waiting.popleft())
                characters += sum(len(note.text) for note in job.notes)
            await self._answer(jobs)

    async def _answer(self, jobs: list[_Job]) -> None:
        """A batch that fails is halved, so that only the request at fault gets the error."""
        notes = [note for job in jobs for note in job.notes]
        try:
            tagged = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._tag, notes
            )
        except Exception as error:
            if half := len(jobs) // 2:
                await self._answer(jobs[:half])
                await self._answer(jobs[half:])
            elif not jobs[0].answer.cancelled():
                jobs[0].answer.set_exception(error)
            return
        remaining = iter(tagged)
        for job in jobs:
            documents = list(islice(remaining, len(job.notes)))
            if not job.answer.cancelled():
                job.answer.set_result(documents)
