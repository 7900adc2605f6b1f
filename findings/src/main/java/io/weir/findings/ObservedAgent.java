package io.weir.findings;

import io.weir.spi.Agent;
import io.weir.spi.Agent.State;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Point;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One agent, over the readings in which it was watched. It is immutable, and equals only itself.
 */
public final class ObservedAgent {
  private record Reading(Agent agent, long epochNanos) {
    /**
     * Returns only what gains are counted from, since old readings take most of the rules' heap.
     */
    Reading totals() {
      Predicate<Point> counts = it -> it.metric().kind() != Kind.GAUGE && it.value() > 0;
      List<Link> links =
          agent.links().stream()
              .map(it -> new Link(it.labels(), it.figures().filter(counts)))
              .toList();
      return new Reading(new Agent(agent.labels(), agent.figures(), links, List.of()), epochNanos);
    }
  }

  /** Its own figures at the last reading, and what they have gained since the first. */
  final Figures now;

  final Figures gained;

  /** All the transfers that it has ever ended. */
  final Traffic ever;

  /** Its versions and transport settings, by name. */
  final Map<String, String> settings = new HashMap<>();

  private final String endpoint;
  // The oldest comes first.
  private final List<Reading> readings = new ArrayList<>();
  private final List<ObservedLink> links;
  private final Traffic traffic;
  private final State state;

  ObservedAgent(
      String endpoint,
      @Nullable ObservedAgent earlier,
      Agent latest,
      long epochNanos,
      int intervals) {
    this.endpoint = endpoint;
    now = latest.figures();
    if (earlier != null && hasRestarted(earlier.latest().figures(), latest.figures())) {
      readings.add(new Reading(new Agent(latest.labels(), Figures.EMPTY), earlier.epochNanos()));
    } else if (earlier != null) {
      int size = earlier.readings.size();
      readings.addAll(earlier.readings.subList(Math.max(0, size - intervals), size));
    }
    readings.add(new Reading(latest, epochNanos));
    if (readings.size() > 2) {
      readings.set(readings.size() - 3, readings.get(readings.size() - 3).totals());
    }

    // A debugger or a profiler stops a process for a moment, so one sight of that is not enough.
    boolean stopped = isHeldUp(latest) && isHeldUp(previous());
    state = latest.state() == State.ENDED ? State.ENDED : stopped ? State.STOPPED : State.RUNNING;

    Agent gain = latest.since(readings.get(0).agent());
    gained = gain.figures();
    traffic = Traffic.of(gain);
    ever = Traffic.of(latest);
    now.points(Metrics.AGENT_SETTING_INFO)
        .forEach(
            it -> settings.put(Words.label(it, Labels.SETTING), Words.label(it, Labels.VALUE)));
    Map<Labels, Figures> before = new HashMap<>();
    previous().links().forEach(link -> before.put(link.labels(), link.figures()));
    List<ObservedLink> observed = new ArrayList<>();
    for (Link link : latest.links()) {
      Figures previous = before.getOrDefault(link.labels(), Figures.EMPTY);
      observed.add(new ObservedLink(this, link, previous, gain.links().get(observed.size())));
    }
    links = List.copyOf(observed);
  }

  /** Prometheus's text has no start times, so one total that falls speaks for all the others. */
  private static boolean hasRestarted(Figures earlier, Figures later) {
    return Metrics.nixl().stream()
        .filter(metric -> metric.kind() != Kind.GAUGE && later.has(metric))
        .anyMatch(metric -> later.sum(metric) < earlier.sum(metric));
  }

  private static boolean isHeldUp(Agent agent) {
    return agent.state() == State.STOPPED || agent.figures().sum(Metrics.AGENT_PARENT_STOPPED) > 0;
  }

  /** Returns where it was read. */
  public String endpoint() {
    return endpoint;
  }

  /** Returns the agent at the last reading. */
  public Agent latest() {
    return readings.get(readings.size() - 1).agent();
  }

  Agent previous() {
    return readings.get(Math.max(0, readings.size() - 2)).agent();
  }

  /** Returns the time of the reading before the last, or of the last if it has had only one. */
  public long previousEpochNanos() {
    return readings.get(Math.max(0, readings.size() - 2)).epochNanos();
  }

  /** Returns what it gained between the last two readings, if it has had two. */
  public Optional<Agent> lastGain() {
    return readings.size() < 2 ? Optional.empty() : Optional.of(latest().since(previous()));
  }

  /** Returns its state. It is stopped if two readings in a row say so of it or of its parent. */
  public State state() {
    return state;
  }

  /** Returns the transfers that have ended since the first reading. */
  public Traffic traffic() {
    return traffic;
  }

  /** Returns the links of the last reading. */
  public List<ObservedLink> links() {
    return links;
  }

  /** Returns the name by which its peers know it. */
  public String name() {
    return latest().name();
  }

  /** Returns one of its labels, its process's id or title, or else an empty text. */
  public String label(String name) {
    return latest().labels().get(name).or(() -> now.label(Metrics.AGENT_INFO, name)).orElse("");
  }

  /** Returns its process's title if that may be shown, or else an empty text. */
  public String title() {
    String title = label(Labels.TITLE);
    // A title with spaces is a command line from an older Weir, and may hold secrets.
    return title.contains(" ") ? "" : title;
  }

  long epochNanos() {
    return readings.get(readings.size() - 1).epochNanos();
  }

  double watchedMicros() {
    return (double) (epochNanos() - readings.get(0).epochNanos()) / 1000;
  }

  /** Returns how much a gauge has risen since the first reading. */
  long rise(Descriptor gauge) {
    return now.sum(gauge) - readings.get(0).agent().figures().sum(gauge);
  }

  /** Returns the time since some of its figures, or of a link's, were all zero. */
  double ageMicros(Figures figures) {
    long start = figures.points().stream().mapToLong(it -> it.startEpochNanos()).min().orElse(0);
    return (double) (epochNanos() - start) / 1000;
  }

  /** Returns how often it has asked for notifications between the last two readings. */
  long lastAsks() {
    Labels receive = Operation.RECEIVE.labels();
    return now.sum(Metrics.OPERATIONS, receive)
        - previous().figures().sum(Metrics.OPERATIONS, receive);
  }

  boolean hasFallenSilent() {
    return lastAsks() == 0 && now.sum(Metrics.OPERATIONS, Operation.RECEIVE.labels()) > 0;
  }

  /** Returns the time since it ended, or 0 if it has not. */
  long endedMicros() {
    return now.sum(Metrics.AGENT_ENDED);
  }

  /** Returns how it ended, such as {@code killed}, or an empty text. */
  String ending() {
    return now.label(Metrics.AGENT_ENDED, Labels.HOW).orElse("");
  }

  boolean isTapped() {
    return now.has(Metrics.AGENT_INFO);
  }

  /** Returns false for NIXL without the tap: it is neither a tapped process nor a Java agent. */
  boolean seesPeers() {
    return !links.isEmpty() || isTapped() || now.has(Metrics.RECORDS_QUEUED);
  }
}
