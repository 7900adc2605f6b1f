package io.weir.collector.kind;

import static java.util.stream.Collectors.groupingBy;

import io.weir.nixl.NixlFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The agents that the tap counts, so that NIXL's own files for them do not count again. One that
 * has ended stays until a snapshot has set its ring and store aside. Later events under its name
 * are another agent's.
 */
public final class TappedNames {
  /** What NIXL's own files for one agent are known by. */
  public record Agent(String name, long pid) {}

  // The ended agents, oldest first. The collector's monitor guards the list.
  private final List<Agent> ended = new ArrayList<>();

  // Written by publish, under the collector's monitor; also read by the draining thread.
  private volatile Map<String, List<Agent>> byName = Map.of();

  /** Makes the questions below answer for these agents and the ended ones. */
  public void publish(Stream<Agent> others) {
    byName = Stream.concat(others, ended.stream()).collect(groupingBy(Agent::name));
  }

  /** Remembers as many ended agents as a folder can have rings. */
  public void addEnded(Agent agent) {
    ended.add(agent);
    if (ended.size() > NixlFiles.LIMIT) {
      ended.remove(0);
    }
  }

  public void forgetEnded() {
    ended.clear();
  }

  public boolean has(String name) {
    return byName.containsKey(name);
  }

  public boolean has(String name, long pid) {
    return byName.getOrDefault(name, List.of()).contains(new Agent(name, pid));
  }
}
