package io.weir.cli.findings;

import io.weir.cli.findings.Agent.State;
import io.weir.spi.Text;
import org.jspecify.annotations.Nullable;

/** Who is to blame: an agent that some endpoint shows, or a peer known only by its name. */
record Culprit(String name, @Nullable Agent agent) {
  static Culprit of(Agent agent) {
    return new Culprit(agent.name().isEmpty() ? agent.endpoint() : agent.name(), agent);
  }

  State state() {
    return agent == null ? State.RUNNING : agent.state();
  }

  String describe() {
    return agent == null ? Text.printable(name) : agent.describe();
  }
}
