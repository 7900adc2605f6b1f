package io.weir.findings;

import static java.util.Comparator.comparingLong;

import io.weir.findings.Failures.Origin;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Point;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * One link, over the time that its agent was watched. It equals only itself. The figures that the
 * rules read of every link are looked up once, and are its fields.
 */
public final class ObservedLink {
  /** NIXL's backends that reach other agents. The rest reach files and buckets. */
  private static final Set<String> NETWORKS =
      Set.of("ucx", "ucx_mo", "libfabric", "uccl", "mooncake", "gpunetio");

  final String backend;
  final String peer;

  /** Its figures at the last reading, at the one before, and what they gained since the first. */
  final Figures now;

  final Figures previous;
  final Figures gained;

  final boolean isStorage;

  /** Whether the peer asks, and the agent serves. */
  final boolean isClient;

  /** Whether a transfer has completed between the last two readings. */
  final boolean hasJustCompleted;

  final long open;
  final long givenUp;

  /** The longest that an open transfer which is still asked about has waited. */
  final long waitMicros;

  /** How long it has had a transfer open and completed no later one. */
  final long stalledMicros;

  /** The longest that a thread has been inside a call about it. */
  final long inCallMicros;

  /** The mean time that the caller spent in posting a transfer, or 0 if that is unknown. */
  final double meanPostMicros;

  /** How often a transfer was polled on average, or 0 if that is unknown. */
  final double meanPolls;

  private final ObservedAgent agent;
  private final Link latest;
  private final Traffic traffic;
  private final Map<Origin, List<Point>> failures;

  ObservedLink(ObservedAgent agent, Link latest, Figures previous, Link gain) {
    this.agent = agent;
    this.latest = latest;
    this.previous = previous;
    backend = latest.backend();
    peer = latest.peer();
    now = latest.figures();
    gained = gain.figures();
    traffic = Traffic.of(gain);
    // NIXL gives an agent's own name as the peer of its files and buckets.
    isStorage = peer.equals(agent.name()) && agent.isTapped() && !NETWORKS.contains(backend);
    isClient = now.has(Metrics.PEER_CLIENT_INFO);
    hasJustCompleted =
        traffic.done() > 0 && now.sum(Metrics.PEER_REQUESTS) != previous.sum(Metrics.PEER_REQUESTS);
    open = now.sum(Metrics.PEER_IN_FLIGHT);
    givenUp = gained.sum(Metrics.PEER_GIVEN_UP);
    waitMicros = now.sum(Metrics.PEER_LONGEST_WAIT);
    stalledMicros = Math.max(now.sum(Metrics.PEER_STALLED), now.sum(Metrics.PEER_UNANSWERED));
    inCallMicros = now.has(Metrics.PEER_IN_CALL) ? highest(now.points(Metrics.PEER_IN_CALL)) : 0;
    meanPostMicros =
        (double) gained.sum(Metrics.PEER_OPERATION_TIME, Operation.POST.labels())
            / Math.max(1, traffic.done());
    meanPolls = (double) calls(Operation.POLL) / Math.max(1, traffic.ended());
    failures = Failures.byOrigin(this);
  }

  static long highest(Stream<Point> points) {
    return points.mapToLong(Point::value).max().orElse(0);
  }

  /** Returns the near end. */
  public ObservedAgent agent() {
    return agent;
  }

  /** Returns the link at the last reading. */
  public Link latest() {
    return latest;
  }

  /** Returns the transfers that have ended since the first reading. */
  public Traffic traffic() {
    return traffic;
  }

  Party nearEnd() {
    return Party.of(agent);
  }

  /** Returns how many calls of one kind have succeeded since the first reading. */
  long calls(Operation operation) {
    return gained.sum(Metrics.PEER_OPERATIONS, operation.labels());
  }

  List<Point> failures(Origin origin) {
    return failures.getOrDefault(origin, List.of());
  }

  /** Returns the commonest cause of its failures of one origin, or an empty text. */
  String cause(Origin origin) {
    return Failures.of(failures(origin).stream()).cause();
  }

  long failed(Origin origin) {
    return failures.isEmpty() ? 0 : failures(origin).stream().mapToLong(Point::value).sum();
  }

  /**
   * Returns how many of its transfers are listed as failed in the last minutes. The list is
   * bounded.
   */
  long failedLately() {
    return listed(ListedTransfer.State.FAILED).count();
  }

  /** Past their limit, peers share one link, which has no one speed or transport. */
  boolean isMany() {
    return peer.equals(Labels.OTHER);
  }

  /** Returns what UCX can use, such as {@code tcp/eth0 cma/memory}, or an empty text. */
  String transports() {
    return now.label(Metrics.PEER_TRANSPORT_INFO, Labels.TRANSPORTS).orElse("");
  }

  /** Returns {@code connected}, {@code disconnected}, {@code broken} or, if unknown, nothing. */
  static String connection(Figures link) {
    return link.label(Metrics.PEER_CONNECTION, Labels.STATE).orElse("");
  }

  /** Returns the longest that anything has waited on it. */
  long longestMicros() {
    return Math.max(Math.max(waitMicros, stalledMicros), inCallMicros);
  }

  /** Returns the time since any open transfer was polled, or 0 if the engine does not poll. */
  long unpolledMicros() {
    return now.sum(Metrics.PEER_UNPOLLED);
  }

  boolean isPolledFor() {
    return now.has(Metrics.PEER_UNPOLLED);
  }

  /** Returns the part of the wait that the engine vouched for by answering "in progress". */
  long provenWaitMicros() {
    return waitMicros - unpolledMicros();
  }

  /** Returns the part of the mean time that was not the caller's. */
  double meanPeerMicros() {
    return Math.max(0, traffic.meanPeerMicros() - (isStorage ? 0 : meanPostMicros));
  }

  /** Returns the mean time between two polls of a transfer, or 0 if that is unknown. */
  double pollIntervalMicros() {
    return meanPolls > 0 ? (traffic.meanMicros() - meanPostMicros) / meanPolls : 0;
  }

  /** Returns those of its transfers that its agent lists in this state. */
  Stream<ListedTransfer> listed(ListedTransfer.State state) {
    return agent.latest().transfers().stream()
        .filter(
            it -> it.state() == state && it.peer().equals(peer) && it.backend().equals(backend));
  }

  Optional<ListedTransfer> longestWaiting() {
    return listed(ListedTransfer.State.OPEN)
        .max(comparingLong(ListedTransfer::waitMicros).thenComparingLong(ListedTransfer::micros));
  }
}
