package io.weir.cli.fleet;

import io.weir.findings.ObservedAgent;
import io.weir.findings.ObservedEndpoint;
import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The latest that is known of one endpoint.
 *
 * @param snapshot its latest answer, however old
 * @param observed the agents of that answer, each with its earlier readings
 * @param rates by an agent's labels, followed by a link's for that link
 * @param nanos when that answer came, or the watch began
 * @param silence the time from {@code nanos} to the latest attempt
 * @param remarks those of the Prometheus through which it was read, if any
 */
public record EndpointState(
    Snapshot snapshot,
    ObservedEndpoint observed,
    Map<List<Labels>, Rates> rates,
    long nanos,
    Duration silence,
    @Nullable Remarks remarks) {
  private static final String CONNECTING = "connecting";

  /**
   * What a Prometheus has to say beside its snapshots.
   *
   * @param notes printable sentences on what cannot be known through it
   * @param watched the time that its samples span, which need not be the one asked for
   * @param interval how soon it will have a new sample of each endpoint
   */
  public record Remarks(List<String> notes, Duration watched, Duration interval) {}

  static EndpointState connecting(String url, long nanos) {
    ObservedEndpoint unread = ObservedEndpoint.named(url).lost(CONNECTING);
    return new EndpointState(
        Snapshot.builder().build(), unread, Map.of(), nanos, Duration.ZERO, null);
  }

  /** Returns the number of agents and links. */
  static int rows(Snapshot snapshot) {
    return snapshot.agents().stream().mapToInt(agent -> 1 + agent.links().size()).sum();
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
    return new EndpointState(answer, followed, next, now, Duration.ZERO, remarks);
  }

  /**
   * Returns the state after these answers alone. Only the trends go on from this one.
   *
   * @param epochNanos what {@link System#nanoTime} would have been at the epoch
   */
  EndpointState replayed(List<Snapshot> answers, long epochNanos) {
    EndpointState state = connecting(url(), nanos);
    for (Snapshot answer : answers) {
      state =
          new EndpointState(answer, state.observed, rates, state.nanos, silence, null)
              .answered(answer, epochNanos + answer.epochNanos(), answers.size());
    }
    return state;
  }

  EndpointState lost(String why, long now) {
    // The phrase becomes part of a sentence, which has its own full stop.
    String phrase = Text.printable(why).replaceFirst("\\.$", "");
    Duration silent = Duration.ofNanos(now - nanos);
    return new EndpointState(snapshot, observed.lost(phrase), rates, nanos, silent, remarks);
  }

  EndpointState with(Remarks others) {
    return new EndpointState(snapshot, observed, rates, nanos, silence, others);
  }

  public String url() {
    return observed.name();
  }

  /** Returns a printable phrase on why the latest attempt failed, or an empty text. */
  public String problem() {
    return observed.problem().orElse("");
  }

  /** Returns the points of a metric that is not of links. */
  Stream<Point> points(Descriptor metric) {
    return snapshot.agents().stream().flatMap(agent -> agent.figures().points(metric));
  }

  public List<ObservedAgent> agents() {
    return observed.agents();
  }

  public Rates ratesOf(List<Labels> key) {
    return rates.getOrDefault(key, Rates.UNKNOWN);
  }

  public boolean isLive() {
    return observed.problem().isEmpty();
  }

  public boolean isLost() {
    return !isLive() && !problem().equals(CONNECTING);
  }
}
