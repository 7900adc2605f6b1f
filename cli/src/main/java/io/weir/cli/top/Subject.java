package io.weir.cli.top;

import io.weir.spi.Labels;
import java.util.NavigableMap;
import org.jspecify.annotations.Nullable;

/** What a row is about: an agent, known by all its labels, or one of that agent's peers. */
record Subject(NavigableMap<String, String> agent, @Nullable Peer peer) {
  record Peer(String backend, String name) {}

  /** Returns the agent itself. */
  Subject owner() {
    return new Subject(agent, null);
  }

  String agentName() {
    return agent.getOrDefault(Labels.AGENT_NAME, "");
  }
}
