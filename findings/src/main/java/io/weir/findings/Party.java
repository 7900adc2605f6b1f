package io.weir.findings;

import static io.weir.findings.Words.count;
import static io.weir.findings.Words.inBrackets;
import static io.weir.findings.Words.time;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import io.weir.spi.Agent.State;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Text;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * One end of a link, which can be blamed.
 *
 * @param agent null for a peer that is known only by its name
 * @param isInView false also if the agent's endpoint no longer answers
 */
record Party(String name, @Nullable ObservedAgent agent, boolean isInView) {
  /** The labels that a description has a place for, or that would tell a reader nothing. */
  private static final Set<String> PLACED =
      Set.of(
          Labels.AGENT_NAME,
          Labels.HOSTNAME,
          Labels.PID,
          Labels.LOCAL_RANK,
          Labels.AGENT_INSTANCE,
          Labels.FOLDER);

  /** The processes of an engine that is told to stop end within this time of each other. */
  private static final long TOGETHER_MICROS = 3_000_000;

  private static final String UNSET = "unset";

  static Party of(ObservedAgent agent) {
    return new Party(agent.name().isEmpty() ? agent.endpoint() : agent.name(), agent, true);
  }

  /** A party counts as running unless it is seen not to be. */
  State state() {
    return agent != null && isInView ? agent.state() : State.RUNNING;
  }

  /**
   * Tells a party that has died from one that was told to stop. Python workers seldom close their
   * agent, so an abrupt end alone means nothing. It is a death if the rest of the engine did not
   * end with it, or if it alone was killed in the middle of its transfers.
   */
  boolean hasDied(Fleet fleet) {
    if (agent == null || state() != State.ENDED || !agent.now.has(Metrics.AGENT_ENDED)) {
      return false;
    }
    long ago = agent.endedMicros();
    boolean busy = agent.now.sum(Metrics.AGENT_LEFT_OPEN) > 0;
    String how = agent.ending();
    if (ago > Thresholds.LAST_MINUTES_MICROS || how.equals("closed") || how.equals("exited")) {
      return false;
    }
    // vLLM's processes catch SIGTERM, and its stop ends by their parents' signals, which the tap
    // marks. So any other abrupt end is a death, however soon the rest of the engine follows.
    if (agent.title().startsWith("VLLM::") && agent.now.has(Metrics.AGENT_OUTLIVED)) {
      return !how.equals("terminated");
    }
    List<ObservedAgent> fellows =
        fleet.agents().stream()
            .filter(other -> other != agent && other.endpoint().equals(agent.endpoint()))
            .filter(other -> other.ageMicros(other.now) > (double) ago)
            .toList();
    // Where the parent is known it speaks for the engine, since a collector may serve several.
    boolean ranOn =
        agent.now.has(Metrics.AGENT_OUTLIVED)
            ? agent.now.sum(Metrics.AGENT_OUTLIVED) >= TOGETHER_MICROS
            : fellows.stream().anyMatch(other -> ago - other.endedMicros() >= TOGETHER_MICROS);
    boolean killedAlone =
        how.equals("killed")
            && fellows.stream()
                .filter(other -> other.ending().equals(how))
                .noneMatch(other -> Math.abs(ago - other.endedMicros()) < TOGETHER_MICROS);
    // Until the others have had their time to end, it may only be the first of them.
    boolean settled =
        ago >= TOGETHER_MICROS || fellows.stream().allMatch(it -> it.state() == State.ENDED);
    return ranOn || (busy && killedAlone && settled);
  }

  /** Returns the predicate of a sentence about a party that does not run. */
  String fate(Fleet fleet) {
    ObservedAgent seen = Objects.requireNonNull(agent);
    if (seen.latest().state() == State.STOPPED) {
      return "is stopped.";
    }
    if (state() == State.STOPPED) {
      String pid = seen.now.label(Metrics.AGENT_PARENT_STOPPED, Labels.PID).orElse("");
      String title = seen.now.label(Metrics.AGENT_PARENT_STOPPED, Labels.TITLE).orElse("");
      return "gets no work, because its parent is stopped"
          + inBrackets("pid " + pid + ", " + title)
          + ".";
    }
    if (!hasDied(fleet)) {
      return "has ended.";
    }
    String how =
        switch (seen.ending()) {
          case "failed" -> "exited with an error";
          case "terminated" -> "was killed by its own engine";
          default -> "was killed or crashed";
        };
    long open = seen.now.sum(Metrics.AGENT_LEFT_OPEN);
    return "%s %s ago%s."
        .formatted(
            how,
            time(seen.endedMicros()),
            open > 0 ? ", with " + count(open, "transfer") + " open" : "");
  }

  /** Returns what to do about a party that does not run. */
  String remedy() {
    return state() == State.STOPPED
        ? "Resume it with kill -CONT, and find what stopped it: a debugger, a profiler or a signal."
        : "Find why it ended, in its log and the kernel's. Restart it, or stop routing to it.";
  }

  /** Returns a sentence for each version or transport setting that most others have otherwise. */
  String oddSettings(Fleet fleet) {
    if (agent == null || agent.settings.isEmpty()) {
      return "";
    }
    Map<String, String> own = agent.settings;
    List<Map<String, String>> fellows =
        fleet.agents().stream()
            .filter(it -> it != agent && it.state() != State.ENDED)
            .map(it -> it.settings)
            .filter(it -> !it.isEmpty())
            .toList();
    var names = new TreeSet<>(own.keySet());
    fellows.forEach(it -> names.addAll(it.keySet()));
    var sentences = new StringBuilder();
    for (String name : names) {
      String value = own.getOrDefault(name, UNSET);
      fellows.stream()
          .collect(groupingBy(it -> it.getOrDefault(name, UNSET), counting()))
          .forEach(
              (usual, count) -> {
                if (2 * count > fellows.size() && !usual.equals(value)) {
                  sentences.append(
                      " Its %s is %s, where most others' is %s.".formatted(name, value, usual));
                }
              });
    }
    return Text.printable(sentences.toString());
  }

  /** Returns its host's name, or an empty text. */
  String host() {
    return agent == null ? "" : agent.label(Labels.HOSTNAME);
  }

  /** Returns the name and where to find it, printable: {@code prefill-0 (node-3, pid 4711)}. */
  String describe() {
    var place = new StringJoiner(", ", " (", ")").setEmptyValue("");
    if (agent != null) {
      add(place, "", host());
      add(place, "pid ", agent.label(Labels.PID));
      add(place, "rank ", agent.label(Labels.LOCAL_RANK));
      add(place, "", agent.title());
      Labels own = agent.latest().labels().filter(label -> !PLACED.contains(label));
      for (int i = 0; i < own.size(); i++) {
        add(place, own.name(i) + "=", own.value(i));
      }
    }
    return Text.printable(name + place);
  }

  private static void add(StringJoiner place, String prefix, String value) {
    if (!value.isEmpty()) {
      place.add(prefix + value);
    }
  }
}
