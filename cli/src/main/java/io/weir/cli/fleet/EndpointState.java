package io.weir.cli.fleet;

import static java.util.Comparator.comparing;

import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.ObservedAgent;
import io.weir.findings.ObservedEndpoint;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Agent;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The latest that is known of one endpoint.
 *
 * @param snapshot its latest answer, however old
 * @param observed the agents of that answer, each with its earlier readings
 * @param rates by an agent's labels, followed by a link's for that link
 * @param nanos when that answer came, or the watch began
 * @param problem printable; why the latest attempt failed, or empty
 * @param silence the time from {@code nanos} to the latest attempt
 * @param remarks those of its source, if it is the first of that source's endpoints
 */
public record EndpointState(
    String url,
    Snapshot snapshot,
    ObservedEndpoint observed,
    Map<List<Labels>, Rates> rates,
    long nanos,
    String problem,
    Duration silence,
    Remarks remarks) {
  static final int MAX_ROWS = 20_000;

  private static final String CONNECTING = "connecting";

  static EndpointState connecting(String url, long nanos) {
    Snapshot none = Snapshot.builder().build();
    return new EndpointState(
        url,
        none,
        ObservedEndpoint.named(url),
        Map.of(),
        nanos,
        CONNECTING,
        Duration.ZERO,
        Remarks.NONE);
  }

  /** Returns the number of agents and links. */
  static int rows(Snapshot snapshot) {
    return snapshot.agents().stream().mapToInt(agent -> 1 + agent.links().size()).sum();
  }

  static void checkRows(int rows) throws IOException {
    if (rows > MAX_ROWS) {
      throw new IOException("the answer has more than " + MAX_ROWS + " agents and peers");
    }
  }

  /** Returns the state after one more answer. Its agents look back this many intervals. */
  EndpointState answered(Snapshot answer, long now, int intervals) {
    ObservedEndpoint followed = observed.follow(answer, intervals);
    double seconds = (double) Math.max(1, now - nanos) / 1e9;
    var next = new HashMap<List<Labels>, Rates>();
    for (ObservedAgent agent : followed.agents()) {
      Agent gained = agent.lastGain().orElse(null);
      if (gained != null) {
        List<Labels> key = List.of(gained.labels());
        next.put(key, ratesOf(key).next(gained, seconds));
        for (Link link : gained.links()) {
          key = List.of(gained.labels(), link.labels());
          next.put(key, ratesOf(key).next(link, seconds));
        }
      }
    }
    return new EndpointState(url, answer, followed, next, now, "", Duration.ZERO, remarks);
  }

  EndpointState lost(String why, long now) {
    // The phrase becomes part of a sentence, which has its own full stop.
    String phrase = Text.printable(why).replaceFirst("\\.$", "");
    Duration silent = Duration.ofNanos(now - nanos);
    return new EndpointState(
        url, snapshot, observed.lost(phrase), rates, nanos, phrase, silent, remarks);
  }

  EndpointState with(Remarks others) {
    return new EndpointState(url, snapshot, observed, rates, nanos, problem, silence, others);
  }

  /** Returns one whose next answer continues the other's trends. */
  EndpointState withRatesOf(EndpointState other) {
    return new EndpointState(
        url, snapshot, observed, other.rates, nanos, problem, silence, remarks);
  }

  /** Returns what the rules may judge, which is each endpoint that has answered or failed to. */
  public static Fleet fleet(List<EndpointState> states) {
    return new Fleet(
        states.stream().filter(it -> it.isLive() || it.isLost()).map(it -> it.observed).toList());
  }

  /** Returns printable sentences on what cannot be seen of this fleet, or through its sources. */
  public static List<String> blindSpots(List<EndpointState> states) {
    return Stream.concat(
            Notes.blindSpots(fleet(states)).stream(),
            states.stream().flatMap(state -> state.remarks.notes().stream()))
        .toList();
  }

  /**
   * Returns what the rules find, the gravest first. In place of an all-clear it returns what the
   * hosts find by figures that the source lacks, once for each culprit.
   */
  public static List<Finding> findings(List<EndpointState> states, Thresholds thresholds) {
    List<Finding> found = Rules.findings(fleet(states), thresholds);
    var culprits = new HashSet<String>();
    return !found.isEmpty()
        ? found
        : states.stream()
            .flatMap(state -> state.remarks.ofHosts().stream())
            .sorted(comparing(Finding::kind).thenComparing(Finding::culprit))
            .filter(finding -> culprits.add(finding.culprit()))
            .toList();
  }

  /** Returns for how long the states were watched, given the time that was asked for. */
  public static Duration watched(List<EndpointState> states, Duration asked) {
    return states.stream().flatMap(it -> it.remarks.watched().stream()).findFirst().orElse(asked);
  }

  public List<ObservedAgent> agents() {
    return observed.agents();
  }

  public Rates ratesOf(List<Labels> key) {
    return rates.getOrDefault(key, Rates.UNKNOWN);
  }

  public boolean isLive() {
    return problem.isEmpty();
  }

  public boolean isLost() {
    return !isLive() && !problem.equals(CONNECTING);
  }
}
