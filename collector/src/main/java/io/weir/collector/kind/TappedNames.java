package io.weir.collector.kind;

import static java.util.stream.Collectors.groupingBy;

import io.weir.nixl.NixlFiles;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The agents that the tap counts, so that NIXL's own files for them do not count again. */
public final class TappedNames {
  /**
   * One agent.
   *
   * @param finished whether a snapshot has set its ring and store aside since it ended, so that
   *     later events under its name are another agent's
   */
  public record Agent(String name, long pid, boolean finished, long finishedAt) {
    public Agent(String name, long pid) {
      this(name, pid, /* finished= */ false, 0);
    }

    Agent finish(long now) {
      return finished ? this : new Agent(name, pid, /* finished= */ true, now);
    }
  }

  // The ended agents, oldest first. The collector's monitor guards the list.
  private final List<Agent> ended = new ArrayList<>();

  // Written by publish, under the collector's monitor; also read by the draining thread.
  private volatile Map<String, List<Agent>> byName = Map.of();

  /** Makes the questions below answer for these agents and the ended ones. */
  public void publish(Collection<Agent> others) {
    byName = Stream.concat(others.stream(), ended.stream()).collect(groupingBy(Agent::name));
  }

  /** Remembers as many ended agents as a folder can have rings. */
  public void addEnded(Agent agent) {
    ended.add(agent);
    if (ended.size() > NixlFiles.LIMIT) {
      ended.remove(0);
    }
  }

  public void finishEnded(long now) {
    ended.replaceAll(agent -> agent.finish(now));
  }

  /** Forgets the agents that finished this long ago, and returns whether there were any. */
  public boolean expire(long now, long graceNanos) {
    return ended.removeIf(agent -> agent.finished && now - agent.finishedAt >= graceNanos);
  }

  public boolean has(String name) {
    return byName.containsKey(name);
  }

  public boolean has(String name, long pid) {
    return byName.getOrDefault(name, List.of()).stream().anyMatch(agent -> agent.pid == pid);
  }

  public boolean hasUnfinished(String name) {
    return byName.getOrDefault(name, List.of()).stream().anyMatch(agent -> !agent.finished);
  }
}
