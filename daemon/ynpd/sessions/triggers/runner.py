"""Runs one set of triggers on one session.

One thread looks at the target, and each firing has another. So a read that is stuck or a capture
that is slow delays no other session, and an action delays only its own trigger.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Sequence

from ynp.v1 import trigger_pb2
from ynp.v1.episode_pb2 import Episode
from ynp_attach.errors import AttachError, NoSuchProcess
from ynpd.profile.errors import ProfileError
from ynpd.sessions.errors import Refusal, bug_report
from ynpd.sessions.text import joined_lines, valid_text
from ynpd.sessions.triggers.firing import Firing
from ynpd.sessions.triggers.increments import NothingNew
from ynpd.sessions.triggers.model import EpisodeEvent, Trigger
from ynpd.sessions.triggers.senses import Senses
from ynpd.sessions.triggers.stage import Scene, Stage

_log = logging.getLogger(__name__)

_MAX_BACKLOG = 16  # episodes that wait for a trigger's actions to be done


class _Slot:
    """A trigger and its state. Its times are seconds since the set began."""

    def __init__(self, trigger: Trigger, scene: Scene) -> None:
        self.trigger = trigger
        self.firing = Firing(trigger.limits, trigger.event.lasting)
        self.stage = Stage(scene)
        self.next_look = 0.0 if trigger.event.lasting else trigger.event.period or math.inf
        self.finding = ""
        self.backlog: deque[tuple[float, str]] = deque(maxlen=_MAX_BACKLOG)  # time and finding
        self.fired_ns = 0
        self.acting = False
        self.look_failure = ""
        self.action_failure = ""

    def take_from_backlog(self) -> None:
        while self.backlog and not self.acting and not self.firing.waiting:
            heard, finding = self.backlog.popleft()
            if self.trigger.limits.cooldown is None or not self.firing.cooling(heard):
                self.firing.observe(heard, True)
                self.finding = finding

    def due(self) -> float:
        due = self.firing.due()
        return math.inf if due is None or self.acting else due


class Runner:
    def __init__(
        self, triggers: Sequence[Trigger], scene: Scene, senses: Senses, announce: bool
    ) -> None:
        self._scene = scene
        self._senses = senses
        self._announce = announce
        self._slots = [_Slot(trigger, scene) for trigger in triggers]
        self._began = time.monotonic()
        self._hurried = False
        self._watching = True
        self._unsubscribe = scene.session.episodes.subscribe(self._hear)
        threading.Thread(target=self._run, name="triggers", daemon=True).start()

    def notice(self) -> None:
        """Call this when the session's status has changed."""
        with self._scene.changed:
            self._scene.changed.notify_all()

    def cancel(self) -> None:
        """Fire no more, and skip the actions that have not begun."""
        self._scene.cancelled = True
        self.notice()

    def hurry(self) -> None:
        """Fire what waits for the target's exit without its hold time."""
        self._hurried = True
        self.notice()

    def join(self) -> None:
        """Return when the session has ended, or the set was cancelled, and no action is left."""
        with self._scene.changed:
            self._scene.changed.wait_for(
                lambda: not self._watching and not any(slot.acting for slot in self._slots)
            )

    def describe(self) -> list[trigger_pb2.Trigger]:
        with self._scene.changed:
            return [_describe(slot) for slot in self._slots]

    def _now(self) -> float:
        return time.monotonic() - self._began

    def _hear(self, episode: Episode) -> None:
        for slot in self._slots:
            event = slot.trigger.event
            if not isinstance(event, EpisodeEvent) or slot.firing.spent:
                continue
            if finding := event.hear(episode, self._scene.session.episodes):
                with self._scene.changed:
                    slot.backlog.append((self._now(), finding))
                    self._scene.changed.notify_all()

    def _run(self) -> None:
        try:
            try:
                self._watch()
            finally:
                self._unsubscribe()
                self._senses.close()
            self._see_off()
        except Exception as error:
            _log.exception("The triggers of session %s failed", self._scene.session.id)
            for slot in self._slots:
                slot.look_failure = bug_report(error)
        self._watching = False
        self.notice()

    def _watch(self) -> None:
        """Return at the session's end, or when no trigger that looks at the target is left."""
        scene = self._scene
        while slots := [s for s in self._slots if s.trigger.event.period and not s.firing.spent]:
            self._look(slots, self._now())
            with scene.changed:
                if scene.over:
                    return
                for slot in slots:
                    slot.take_from_backlog()
                if not self._fire_due(slots, self._now()):
                    wake = min(min(slot.next_look, slot.due()) for slot in slots)
                    scene.changed.wait(None if wake == math.inf else wake - self._now())
                if scene.over:
                    return

    def _look(self, slots: Sequence[_Slot], now: float) -> None:
        self._senses.watch_for(frozenset(f for s in slots for f in s.trigger.event.functions))
        self._senses.next_look()
        for slot in slots:
            event = slot.trigger.event
            if event.period and slot.next_look <= now:
                # Looks keep to a grid, so that a hold or cool-down of N periods takes N looks.
                beat = max(slot.next_look, now // event.period * event.period)
                slot.next_look = beat + event.period
                finding = self._finding(slot)
                slot.firing.observe(beat, finding is not None)
                slot.finding = finding or slot.finding

    def _finding(self, slot: _Slot) -> str | None:
        finding, failure = None, ""
        try:
            finding = slot.trigger.event.look(self._senses)
        except NoSuchProcess:  # the session is about to end
            pass
        except AttachError as error:
            failure = str(error)
        except OSError as error:
            failure = f"Cannot read the process: {error.strerror}."
        if failure and failure != slot.look_failure:
            self._scene.session.log.error(f"{self._title(slot)}: {joined_lines(failure)}")
        slot.look_failure = failure
        return finding

    def _see_off(self) -> None:
        scene = self._scene
        slots = [slot for slot in self._slots if slot.trigger.event.period is None]
        with scene.changed:
            scene.changed.wait_for(lambda: scene.over or not slots)
            for slot in slots:
                slot.finding = slot.trigger.event.look(self._senses) or ""
                slot.firing.observe(self._now(), bool(slot.finding))
            while not scene.abandoned and (slots := [s for s in slots if not s.firing.count]):
                if not self._fire_due(slots, math.inf if self._hurried else self._now()):
                    scene.changed.wait(min(slot.due() for slot in slots) - self._now())

    def _fire_due(self, slots: Sequence[_Slot], now: float) -> bool:
        due = [slot for slot in slots if slot.due() <= now]
        for slot in due:
            threading.Thread(target=self._act, args=[slot], name="actions", daemon=True).start()
            slot.firing.fire(now)
            slot.fired_ns, slot.acting = time.time_ns(), True
        return bool(due)

    def _act(self, slot: _Slot) -> None:
        """An action that fails does not keep the next from being tried."""
        scene, failure = self._scene, ""
        if self._announce:
            scene.session.log.info(f"{self._title(slot)} fired: {slot.finding}.")
        for step in slot.trigger.steps:
            if scene.abandoned or (step.action.needs_target and scene.over):
                continue
            try:
                step.action.perform(slot.stage)
            except (Refusal, ProfileError) as error:
                failure = str(error)
                self._report(slot, failure, serious=not isinstance(error, NothingNew))
            except Exception as error:
                _log.exception("A trigger of session %s failed", scene.session.id)
                failure = bug_report(error)
        with scene.changed:
            slot.action_failure, slot.acting = failure, False
            scene.changed.notify_all()

    def _report(self, slot: _Slot, failure: str, serious: bool) -> None:
        """A failure that repeats is logged once."""
        if failure == slot.action_failure:
            return
        session, text = self._scene.session, f"{self._title(slot)}: {joined_lines(failure)}"
        if serious:
            session.log.error(text)
            _log.error("session %s: %r", session.id, text)  # its own log may be on the full disk
        else:
            session.log.info(text)

    def _title(self, slot: _Slot) -> str:
        return f"Trigger `{slot.trigger.text}`" if self._announce else slot.trigger.text


def _describe(slot: _Slot) -> trigger_pb2.Trigger:
    described = trigger_pb2.Trigger(
        event=slot.trigger.text,
        actions=[step.text for step in slot.trigger.steps],
        times_fired=slot.firing.count,
        failure=valid_text(slot.look_failure or slot.action_failure),
    )
    if slot.fired_ns:
        described.last_fired_time.FromNanoseconds(slot.fired_ns)
    return described
