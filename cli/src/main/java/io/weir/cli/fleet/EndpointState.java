package io.weir.cli.fleet;

import io.weir.findings.Fleet;
import io.weir.findings.Notes;
import io.weir.findings.ObservedAgent;
import io.weir.findings.ObservedEndpoint;
import io.weir.spi.Agent;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The latest that is known of one endpoint.
 *
 * @param snapshot its latest answer, however old
 * @param observed the agents of that answer, each with its earlier readings
 * @param rates by an agent's labels, followed by a link's for that link
 * @param nanos when that answer came, or the watch began
 * @param problem printable; why the latest attempt failed, or empty
 * @param silence the time from {@code nanos} to the latest attempt
 */
public record EndpointState(
    String url,
    Snapshot snapshot,
    ObservedEndpoint observed,
    Map<List<Labels>, Rates> rates,
    long nanos,
    String problem,
    Duration silence) {
  static final int MAX_ROWS = 20_000;

  private static final String CONNECTING = "connecting";

  static EndpointState connecting(String url, long nanos) {
    Snapshot none = Snapshot.builder().build();
    return new EndpointState(
        url, none, ObservedEndpoint.named(url), Map.of(), nanos, CONNECTING, Duration.ZERO);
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
    return new EndpointState(url, answer, followed, next, now, "", Duration.ZERO);
  }

  EndpointState lost(String why, long now) {
    // The phrase becomes part of a sentence, which has its own full stop.
    String phrase = Text.printable(why).replaceFirst("\\.$", "");
    Duration silent = Duration.ofNanos(now - nanos);
    return new EndpointState(url, snapshot, observed.lost(phrase), rates, nanos, phrase, silent);
  }

  /** Returns what the rules may judge, which is each endpoint that has answered or failed to. */
  public static Fleet fleet(List<EndpointState> states) {
    return new Fleet(
        states.stream().filter(it -> it.isLive() || it.isLost()).map(it -> it.observed).toList());
  }

  /** Returns printable sentences on what cannot be seen of this fleet, or through its sources. */
  public static List<String> blindSpots(List<EndpointState> states) {
    return Notes.blindSpots(fleet(states));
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
