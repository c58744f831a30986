"""Cuts all that a profile holds to a selector, for saving."""

from dataclasses import replace

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.agent_choice import cut_to
from ynpd.analysis.choice import Purpose, choose
from ynpd.analysis.episodes import matching_episodes
from ynpd.analysis.filters import filtered
from ynpd.analysis.matching import IDLE_STATES, in_states, matching_runs
from ynpd.profile.agent_runs import AGENT_RUNS, AgentRuns
from ynpd.profile.merge import merge
from ynpd.profile.model import TRACING, Profile, Samples


def excerpt(profile: Profile, selector: Selector, now_ns: int | None) -> Profile:
    """Every clock is kept, and nothing that was left out: not even in the tables."""
    choice = choose(profile, selector, now_ns, Purpose.SAVING)
    within = choice.origin.range(selector)

    def part_of(whole: Samples) -> Samples:
        samples = cut_to(whole, within)
        runs = matching_runs(profile, samples, selector)
        if selector.no_idle:
            runs = runs.where(~in_states(runs, IDLE_STATES))
        samples = replace(samples, runs=runs)
        if not isinstance(runs, AgentRuns):
            samples = replace(samples, clock=selector.clock or samples.clock)
        if selector.filters:  # the file marks an opaque function in its name, as other formats do
            samples = filtered(samples, selector.filters)
            marked = (replace(each, name=each.label, opaque=False) for each in samples.functions)
            samples = replace(samples, functions=tuple(marked))
        return merge([samples])

    if selector.data in (common_pb2.RECORDING_SAMPLING, common_pb2.RECORDING_TASKS, *AGENT_RUNS):
        chosen = {kind: part_of(profile.data_sets[kind]) for kind in choice.data}
        return Profile(profile.processes, chosen, hosts=profile.hosts)
    # What has no states cannot be cut to some.
    stateless = AGENT_RUNS if selector.states else (TRACING,) if selector.no_idle else ()
    parts = {
        kind: part_of(samples)
        for kind, samples in profile.data_sets.items()
        if kind in choice.data or kind not in stateless
    }
    telemetry = profile.telemetry
    return Profile(
        profile.processes,
        {
            kind: part
            for kind, part in parts.items()
            if len(part.ticks) or kind in (*choice.data, *AGENT_RUNS)
        },
        telemetry.where(within.holds(telemetry.columns["time_ns"])) if telemetry else None,
        tuple(matching_episodes(profile.episodes, selector, within)),
        profile.hosts,
    )
