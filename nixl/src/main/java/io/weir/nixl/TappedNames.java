package io.weir.nixl;

import static java.util.stream.Collectors.groupingBy;

import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** The agents that the tap counts, so that NIXL's own files for them do not count again. */
final class TappedNames {
  /**
   * One agent.
   *
   * @param finished whether its final totals have been exported, so that later events under its
   *     name are another agent's
   */
  record Agent(String name, long pid, boolean finished) {
    Agent finish() {
      return new Agent(name, pid, /* finished= */ true);
    }
  }

  // Written by set, under the collector's monitor; also read by the draining thread.
  private volatile Map<String, List<Agent>> byName = Map.of();

  void set(Collection<Agent> agents) {
    byName = agents.stream().collect(groupingBy(Agent::name));
  }

  boolean has(String name) {
    return byName.containsKey(name);
  }

  boolean has(String name, long pid) {
    return byName.getOrDefault(name, List.of()).stream().anyMatch(agent -> agent.pid == pid);
  }

  boolean hasUnfinished(String name) {
    return byName.getOrDefault(name, List.of()).stream().anyMatch(agent -> !agent.finished);
  }

  /** Returns an inspector's note on one of NIXL's own files. */
  static String note(Path file) {
    return "Left out "
        + NixlFiles.show(file)
        + ": a tap file counts the same agent. Name it alone to see it.";
  }
}
