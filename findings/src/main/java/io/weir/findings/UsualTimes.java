package io.weir.findings;

import static java.util.stream.Collectors.groupingBy;

import io.weir.findings.Failures.Origin;
import io.weir.spi.Figures;
import io.weir.spi.Link;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Says how long a link's transfers should take, by what like links take. */
final class UsualTimes {
  /** A mean of fewer transfers is mostly chance. */
  static final int MIN_TRANSFERS = 5;

  private static final int MIN_PAST = 20;

  static final int SLOW_FACTOR = 4;

  /** A busy host's scheduler makes smaller differences. */
  static final double MIN_SLOWER_MICROS = 20_000;

  // This many links are enough to compare with, and keep the work linear in the number of links.
  private static final int MAX_COMPARED = 64;

  /** Only links of one sort are compared. */
  private record Sort(String backend, boolean isStorage, boolean isLocal) {}

  private final Fleet fleet;
  private final Map<Sort, List<ObservedLink>> bySort;

  UsualTimes(Fleet fleet) {
    this.fleet = fleet;
    bySort =
        fleet.links().stream().filter(UsualTimes::isMeasured).collect(groupingBy(this::sortOf));
  }

  private Sort sortOf(ObservedLink link) {
    return new Sort(link.backend, link.isStorage, fleet.isLocal(link));
  }

  /** The time of a call that the agent serves is mostly its handler's. */
  private static boolean isMeasured(ObservedLink link) {
    return link.traffic().done() >= MIN_TRANSFERS && !link.isMany() && !link.isClient;
  }

  boolean isSlow(ObservedLink link) {
    if (!isMeasured(link) || !(link.meanPeerMicros() > MIN_SLOWER_MICROS)) {
      return false;
    }
    double usual = usualMicros(link);
    // One pause lifts a mean, but not the time of a quarter of the transfers.
    double gap = link.isPolledFor() ? link.traffic().meanPollGapMicros() : 0;
    return link.meanPeerMicros() > Math.max(SLOW_FACTOR * usual, usual + MIN_SLOWER_MICROS)
        && !(link.traffic().slowestFewMicros() - 2 * gap < SLOW_FACTOR * usual);
  }

  /** Returns whether the other link shows that what slows this one spares their common end. */
  boolean isFaster(ObservedLink other, ObservedLink link) {
    return isMeasured(other) && link.meanPeerMicros() > 2 * micros(link, other);
  }

  /**
   * Returns what the link's transfers would take on the fastest link that shares an end with it,
   * since most of an agent's peers can be slow at once. Where there is none it is the median of the
   * fleet, whose fastest may be of another make. The link's own past counts too, since all can be
   * slow at once. It is NaN if there is nothing to go by.
   */
  double usualMicros(ObservedLink link) {
    double ofOthers =
        Stream.concat(
                comparable(link, fleet.ofSameAgent(link)), comparable(link, fleet.ofSamePeer(link)))
            .mapToDouble(other -> micros(link, other))
            .min()
            .orElseGet(() -> median(link, bySort.getOrDefault(sortOf(link), List.of())));
    return DoubleStream.of(ofOthers, pastMicros(link))
        .filter(Double::isFinite)
        .min()
        .orElse(Double.NaN);
  }

  /**
   * A link that fails is no measure, since it has the times only of the transfers that survived.
   */
  private Stream<ObservedLink> comparable(ObservedLink link, Stream<ObservedLink> others) {
    return others
        .filter(other -> isMeasured(other) && !link.isStorage && fleet.canSpeakFor(other, link))
        .filter(other -> !Failures.isPattern(other.failed(Origin.FAR), other.traffic().done(), 1))
        .limit(MAX_COMPARED);
  }

  /**
   * Returns twice what the link's transfers took before it was watched, or NaN. It goes by the
   * fastest tenth, which shows the good times although the trouble began before the watch did.
   */
  private static double pastMicros(ObservedLink link) {
    Figures past = link.now.since(link.gained);
    Traffic then = Traffic.of(new Link(link.latest().labels(), past));
    Traffic now = link.traffic();
    if (then.done() < MIN_PAST || now.times().fine().isEmpty()) {
      return Double.NaN;
    }
    double watched = link.agent().watchedMicros();
    double load =
        (now.bytes() / watched)
            / (Math.max(1, then.bytes()) / (link.agent().ageMicros(link.now) - watched));
    double size = now.meanBytes() / Math.max(1, then.meanBytes());
    double fastest = then.times().quantile(0.1) * Math.max(1, Math.max(size, load));
    // Whatever the peer does, a transfer takes a poll, and the caller's time to post it.
    double floor = link.pollIntervalMicros() + link.meanPostMicros;
    return 2 * now.meanMicros() * Math.max(fastest, floor) / now.times().quantile(0.1);
  }

  private static double median(ObservedLink link, List<ObservedLink> candidates) {
    double[] times =
        candidates.stream()
            .filter(other -> other != link)
            .limit(MAX_COMPARED)
            .mapToDouble(other -> micros(link, other))
            .sorted()
            .toArray();
    return times.length == 0 ? Double.NaN : times[(times.length - 1) / 2];
  }

  /**
   * Returns what a link's transfers would take on another, erring high. Twice the bytes take at
   * most twice as long, whether they are in each transfer or queued beside it, and half of them no
   * longer.
   */
  private static double micros(ObservedLink link, ObservedLink other) {
    Traffic ours = link.traffic();
    Traffic theirs = other.traffic();
    double size = ours.meanBytes() / Math.max(1, theirs.meanBytes());
    double load = ours.bytes() / Math.max(1, theirs.bytes());
    double micros = theirs.meanMicros() * Math.max(1, Math.max(size, load));
    // An agent that polls one peer seldom would be as slow with any.
    boolean seldom = other.agent() == link.agent() && link.pollIntervalMicros() > MIN_SLOWER_MICROS;
    return Math.max(micros, seldom ? other.meanPolls * link.pollIntervalMicros() : 0);
  }
}
