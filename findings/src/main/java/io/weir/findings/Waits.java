package io.weir.findings;

import static io.weir.findings.UsualTimes.MIN_SLOWER_MICROS;
import static io.weir.findings.UsualTimes.SLOW_FACTOR;

import io.weir.spi.Agent.State;
import io.weir.spi.Cause;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Operation;
import java.util.Optional;

/** The symptoms of a link on which time passes: who waits, and for whom. */
record Waits(Fleet fleet, Thresholds thresholds) {
  /** A transfer is not stuck until it has waited this many times what its like have taken. */
  static final int STUCK_FACTOR = 3;

  /** No copy of memory and no healthy network is this slow. */
  private static final double SLOW_BYTES_PER_MICRO = 100;

  private static final double CRAWLING_BYTES_PER_MICRO = 1;
  private static final double SECOND = 1e6;
  private static final int MANY_FORGOTTEN = ListedTransfer.MAX_PER_STATE / 2;

  /** Returns the symptom of a link on which something does not end. */
  Optional<Symptom> stall(ObservedLink link) {
    if (link.longestMicros() <= thresholds.stuckMicros()) {
      return isGivenUpOn(link) ? Optional.of(Symptom.UNANSWERED) : Optional.empty();
    }
    boolean peerIsDown = fleet.farEnd(link).state() != State.RUNNING;
    double usual = usualMicros(link);
    double limit = Math.max(thresholds.stuckMicros(), peerIsDown ? 0 : STUCK_FACTOR * usual);
    // An adapter may not see that a wait is for its own pool until the pool's timeout ends it.
    limit *= link.gained.sum(Metrics.PEER_FAILURES, Cause.EXHAUSTED.labels()) > 0 ? 2 : 1;
    long inCall = link.inCallMicros;
    if (inCall > limit && inCall >= longestCallMicros(link.agent())) {
      // Other calls may only wait for a lock that the longest one holds.
      boolean connects = link.now.sum(Metrics.PEER_IN_CALL, Operation.CONNECT.labels()) == inCall;
      boolean waits = link.isStorage || peerIsDown;
      return Optional.of(connects ? Symptom.NO_HANDSHAKE : waits ? Symptom.WAITS : Symptom.IN_CALL);
    }
    long unanswered = link.now.sum(Metrics.PEER_UNANSWERED);
    if (link.provenWaitMicros() > limit && link.unpolledMicros() <= thresholds.stuckMicros()) {
      // Only an engine that answers polls vouches that a transfer which was overtaken is under way.
      boolean overtaken =
          link.now.has(Metrics.PEER_UNANSWERED) && unanswered <= link.waitMicros / 2;
      boolean forgotten = overtaken && !link.isPolledFor() && !link.isClient;
      return Optional.of(forgotten ? Symptom.FORGOTTEN : Symptom.WAITS);
    }
    // An engine may stop asking after a timeout of its own, and keep the handle.
    boolean timedOut = link.stalledMicros > limit && isAbnormal((double) unanswered, usual);
    if (timedOut && isOfThePresent(link)) {
      return Optional.of(Symptom.WAITS);
    }
    return isGivenUpOn(link) ? Optional.of(Symptom.UNANSWERED) : Optional.empty();
  }

  /** What was left open with a peer that has gone will never be overtaken, and is history. */
  private boolean isOfThePresent(ObservedLink link) {
    String connection = ObservedLink.connection(link.now);
    return fleet.farEnd(link).state() != State.ENDED
        && !connection.equals("broken")
        && !connection.equals("disconnected");
  }

  /**
   * Returns the longest that the link's oldest open transfer would usually take, or 0 if nothing is
   * known. A link that still moves, however slowly, is judged by its latest transfers too.
   */
  private static double usualMicros(ObservedLink link) {
    Traffic ever = Traffic.of(link.latest());
    double bytes = (double) link.longestWaiting().map(ListedTransfer::bytes).orElse(0L);
    double usual = scaled(ever.done() > 0 ? ever : link.agent().ever, bytes, SLOW_BYTES_PER_MICRO);
    if (!link.hasJustCompleted) {
      return usual;
    }
    Traffic lately = link.traffic();
    double slowest = lately.times().fine().map(it -> it.quantile(1)).orElse(0.0);
    return Math.max(Math.max(usual, slowest), scaled(lately, bytes, CRAWLING_BYTES_PER_MICRO));
  }

  /**
   * Scales a mean up to a size, since one stall of the past would lift a maximum. That overrates a
   * transfer much larger than ones whose time was all latency, so a lowest speed bounds it.
   */
  private static double scaled(Traffic known, double bytes, double bytesPerMicro) {
    if (!(known.meanMicros() > 0)) {
      return 0;
    }
    double scaled = known.meanMicros() * Math.max(1, bytes / Math.max(1, known.meanBytes()));
    return known.times().fine().isPresent()
        ? Math.min(scaled, Math.max(SLOW_FACTOR * known.times().quantile(1), bytes / bytesPerMicro))
        : scaled;
  }

  private static boolean isAbnormal(double waitMicros, double usualMicros) {
    return waitMicros > Math.max(SECOND / 2, SLOW_FACTOR * usualMicros);
  }

  /**
   * Returns whether the transfers that were given up had waited longer than they should have
   * needed. Beside others that complete they must have outlasted them all, since one pause lifts
   * their mean.
   */
  static boolean waitedInVain(ObservedLink link) {
    if (link.givenUp == 0) {
      return false;
    }
    double waited = (double) link.gained.sum(Metrics.PEER_GIVEN_UP_TIME) / (double) link.givenUp;
    boolean allAre = link.givenUp >= UsualTimes.MIN_TRANSFERS && !link.hasJustCompleted;
    double usual = Traffic.of(link.latest()).times().quantile(allAre ? 0.5 : 1);
    if (Double.isNaN(usual)) {
      return isAbnormal(waited, usualMicros(link));
    }
    return waited > Math.max(2 * usual, allAre ? usual + MIN_SLOWER_MICROS : SECOND / 2);
  }

  private boolean isGivenUpOn(ObservedLink link) {
    // One that was given up counts only beside another that is faring no better.
    long waits = link.givenUp + Math.min(1, link.open);
    long waited = link.gained.sum(Metrics.PEER_GIVEN_UP_TIME);
    return !link.hasJustCompleted
        && (waits > 1 ? waited > SECOND : waited > thresholds.stuckMicros())
        && waitedInVain(link);
  }

  private static long longestCallMicros(ObservedAgent agent) {
    return Math.max(
        ObservedLink.highest(agent.now.points(Metrics.IN_CALL)),
        agent.links().stream().mapToLong(it -> it.inCallMicros).max().orElse(0));
  }

  /** Returns the symptom of a link whose time is spent in its caller. */
  Optional<Symptom> callersTime(ObservedLink link) {
    Traffic traffic = link.traffic();
    if (neglectMicros(link) > thresholds.stuckMicros()) {
      return Optional.of(Symptom.UNPOLLED);
    }
    double post = link.isStorage ? 0 : link.meanPostMicros;
    if (post > Math.max(MIN_SLOWER_MICROS, traffic.meanMicros() / 2)
        && traffic.meanBytes() / post < SLOW_BYTES_PER_MICRO
        // One pause lifts a mean, but not the time of half of the transfers.
        && traffic.done() > 2
        && !(traffic.times().quantile(0.5) < MIN_SLOWER_MICROS)) {
      return Optional.of(Symptom.SLOW_POST);
    }
    // On a healthy link the gap is most of the time too, so its share alone means nothing.
    if (traffic.pollGapMicros() > traffic.micros() / 2
        && traffic.meanPollGapMicros() > thresholds.lateMicros()) {
      return Optional.of(Symptom.LATE);
    }
    // NIXL's POSIX backend works only while it is polled.
    if (link.backend.equals("posix")
        && traffic.meanMicros() > thresholds.lateMicros()
        && link.pollIntervalMicros() > MIN_SLOWER_MICROS) {
      return Optional.of(Symptom.POLL_DRIVEN);
    }
    boolean forgets =
        link.isPolledFor()
            && traffic.done() > 0
            && link.listed(ListedTransfer.State.OPEN)
                    .filter(it -> it.waitMicros() == 0 && it.micros() > thresholds.stuckMicros())
                    .count()
                >= MANY_FORGOTTEN;
    return forgets ? Optional.of(Symptom.FORGOTTEN) : Optional.empty();
  }

  /**
   * Returns how long an agent has neglected a link. If other transfers end on it, then what is open
   * and unpolled has only been leaked. A post counts as a poll, so an agent that still posts shows
   * otherwise: its transfers grow old, and none was asked about much after its start.
   */
  long neglectMicros(ObservedLink link) {
    if (!link.isPolledFor() || link.traffic().ended() > 0 || !isOfThePresent(link)) {
      return 0;
    }
    // Where progress is shown, an old transfer with a short wait may be one that moves.
    boolean showsProgress = link.agent().settings.containsKey("progress");
    long oldest =
        link.listed(ListedTransfer.State.OPEN)
            .filter(transfer -> transfer.waitMicros() > 0 && !showsProgress)
            .mapToLong(ListedTransfer::micros)
            .reduce(link.stalledMicros, Math::max);
    boolean onlyPosted = thresholds.isBrief((double) link.provenWaitMicros());
    return Math.max(link.unpolledMicros(), onlyPosted ? oldest : 0);
  }
}
