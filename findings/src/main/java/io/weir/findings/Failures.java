package io.weir.findings;

import static io.weir.findings.Words.label;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import io.weir.spi.Cause;
import io.weir.spi.Fault;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import io.weir.spi.Point;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Some failed calls.
 *
 * @param cause the commonest, or an empty text
 */
record Failures(long count, String cause) {
  /** Who could have caused a failure, by when it came and what the engine said. */
  enum Origin {
    /** The peer was asked, or the way to it was tried. */
    FAR,
    /** The peer refused for load. */
    LOAD,
    /** The engine refused on the spot, so the peer never heard of it. */
    CALLER,
    /** The engine does not know the peer or the memory, which may be a matter of time. */
    UNKNOWN_PEER,
    /** The caller canceled it, or was given an answer that it did not want. A few are normal. */
    UNWANTED,
    /** It was a handshake, and no transfer. */
    HANDSHAKE,
    /** The agent's own process failed it, and has said so. */
    OWN,
    /** The agent has served an answer, or another attempt did the work. Any number are normal. */
    HARMLESS
  }

  private static final double MAX_SHARE = 0.01;
  static final int MIN_PATTERN = 3;

  static Failures of(Stream<Point> points) {
    Map<String, Long> byCause =
        points.collect(groupingBy(point -> label(point, Labels.CAUSE), summingLong(Point::value)));
    String commonest =
        byCause.entrySet().stream()
            .filter(cause -> cause.getValue() > 0)
            .max(Map.Entry.<String, Long>comparingByValue().thenComparing(Map.Entry::getKey))
            .map(Map.Entry::getKey)
            .orElse("");
    return new Failures(byCause.values().stream().mapToLong(count -> count).sum(), commonest);
  }

  /** Returns a link's failures while it was watched, by their origin. */
  static Map<Origin, List<Point>> byOrigin(ObservedLink link) {
    Figures gained = link.gained;
    boolean any =
        gained.sum(Metrics.PEER_OPERATION_FAILURES) > 0
            || gained.sum(Metrics.PEER_OUTCOMES) > 0
            || gained.sum(Metrics.PEER_FAILURES) > 0;
    return any ? points(link).collect(groupingBy(it -> origin(link, it))) : Map.of();
  }

  /** Returns the failures of some origins on some links, while those were watched. */
  static Failures of(List<ObservedLink> links, Origin... origins) {
    return of(
        links.stream()
            .flatMap(link -> Stream.of(origins).flatMap(it -> link.failures(it).stream())));
  }

  /**
   * Returns a link's failures by operation or by fault where its source tells those, and by cause
   * alone if not. The answers are among them.
   */
  static Stream<Point> points(ObservedLink link) {
    Figures gained = link.gained;
    if (link.now.has(Metrics.PEER_OPERATION_FAILURES)) {
      return gained.points(Metrics.PEER_OPERATION_FAILURES);
    }
    return Stream.concat(
        gained.points(Metrics.PEER_OUTCOMES),
        gained.points(Metrics.PEER_FAILURES).map(all -> ofUnknownFault(all, gained)));
  }

  private static Point ofUnknownFault(Point all, Figures link) {
    Labels cause = Labels.of(Labels.CAUSE, label(all, Labels.CAUSE));
    long known =
        link.points(Metrics.PEER_OUTCOMES)
            .filter(
                it ->
                    it.labels().containsAll(cause) && !it.labels().containsAll(Fault.NONE.labels()))
            .mapToLong(Point::value)
            .sum();
    return known == 0 ? all : Point.of(all.metric(), cause, 0, Math.max(0, all.value() - known));
  }

  private static Origin origin(ObservedLink link, Point failures) {
    String cause = label(failures, Labels.CAUSE);
    return switch (label(failures, Labels.FAULT)) {
      case "peer" -> cause.equals("throttled") ? Origin.LOAD : Origin.FAR;
      case "self" -> Origin.OWN;
      // A server cannot tell a hedge that lost from any other cancel, or know what a client needs.
      case "none" ->
          (link.isClient ? cause.equals("not_allowed") : !cause.equals("superseded"))
              ? Origin.UNWANTED
              : Origin.HARMLESS;
      default -> likelyOrigin(link, failures);
    };
  }

  private static Origin likelyOrigin(ObservedLink link, Point failures) {
    String operation = label(failures, Labels.OPERATION);
    boolean tapped = link.agent().isTapped();
    if (operation.equals("connect") || operation.equals("disconnect")) {
      // Forgetting a peer that has gone fails, and harms nobody.
      return operation.equals("connect") ? Origin.HANDSHAKE : Origin.UNWANTED;
    }
    boolean onTheSpot = operation.equals("prepare") || operation.equals("request");
    return switch (label(failures, Labels.CAUSE)) {
      case "remote_disconnect", "timeout" -> Origin.FAR;
      case "throttled" -> Origin.LOAD;
      case "canceled" -> Origin.UNWANTED;
      case "not_found" ->
          tapped && !isCutOff(link, operation) ? Origin.UNKNOWN_PEER : Origin.UNWANTED;
      case "not_allowed" -> tapped ? Origin.CALLER : Origin.UNWANTED;
      case "not_posted", "repost_active" -> Origin.CALLER;
      case "backend", "unknown", "" -> onTheSpot ? Origin.CALLER : Origin.FAR;
      default -> operation.equals("poll") ? Origin.FAR : Origin.CALLER;
    };
  }

  /** An agent that forgets a peer while the link works cancels what it has open with it. */
  private static boolean isCutOff(ObservedLink link, String operation) {
    return operation.equals("poll")
        && link.calls(Operation.DISCONNECT) > 0
        && link.gained.sum(Metrics.PEER_FAILURES, Cause.REMOTE_DISCONNECT.labels()) == 0;
  }

  /**
   * Returns whether so many failures are too many beside these successes. One or two among few are
   * a high share and no pattern, unless nothing has ever succeeded.
   */
  static boolean isPattern(long count, long successes, long successesEver) {
    return (double) count > MAX_SHARE * (double) (count + successes)
        && (count >= MIN_PATTERN || successesEver == 0);
  }
}
