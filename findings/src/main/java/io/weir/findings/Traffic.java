package io.weir.findings;

import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import java.util.stream.Stream;

/**
 * The ended transfers that some figures count, in the same terms for an agent and for a link. A
 * number is NaN where the source does not publish it.
 *
 * @param bytes of those that were completed, as are the times
 * @param pollGapMicros the most of {@code micros} that late polling can have cost
 * @param cause the commonest among the errors, or empty
 * @param eventsLost those known to be missing from these numbers
 * @param ringWasFull whether more were lost, which nobody could count
 */
public record Traffic(
    double completed,
    double errors,
    double bytes,
    double micros,
    double pollGapMicros,
    Histogram times,
    String cause,
    double eventsLost,
    boolean ringWasFull) {
  private static final Histogram NO_TIMES = Histogram.of(new double[0], new long[1], 0);

  /** Returns the traffic that an agent counts. */
  public static Traffic of(Agent agent) {
    Figures own = agent.figures();
    return new Traffic(
        sum(own, Metrics.TX_REQUESTS, Metrics.RX_REQUESTS),
        sum(own, Metrics.ERRORS),
        sum(own, Metrics.TX_BYTES, Metrics.RX_BYTES),
        sum(own, Metrics.XFER_TIME),
        agent.links().stream()
            .mapToDouble(link -> sum(link.figures(), Metrics.PEER_POLL_GAP))
            .reduce(Double.NaN, Traffic::plus),
        own.histogram(Metrics.XFER_TIME_HISTOGRAM).orElse(NO_TIMES),
        own.label(Metrics.ERRORS, Labels.STATUS).orElse(""),
        sum(
            own,
            Metrics.EVENTS_DROPPED,
            Metrics.RECORDS_REJECTED,
            Metrics.COLLECTOR_UNKNOWN_EVENTS),
        own.sum(Metrics.COLLECTOR_RING_FULL) > 0);
  }

  /** Returns the traffic that a link counts. */
  public static Traffic of(Link link) {
    Figures own = link.figures();
    Histogram times = own.histogram(Metrics.PEER_XFER_TIME_HISTOGRAM).orElse(null);
    return new Traffic(
        sum(own, Metrics.PEER_REQUESTS),
        sum(own, Metrics.PEER_ERRORS),
        sum(own, Metrics.PEER_BYTES),
        times == null ? Double.NaN : (double) times.sum(),
        sum(own, Metrics.PEER_POLL_GAP),
        times == null ? NO_TIMES : times,
        own.has(Metrics.PEER_FAILURES)
            ? own.label(Metrics.PEER_FAILURES, Labels.CAUSE).orElse("")
            : "",
        Double.NaN,
        /* ringWasFull= */ false);
  }

  /** Returns the sum of the points' values, or NaN if there is no point. */
  public static double sum(Stream<Point> points) {
    return points.mapToDouble(Point::doubleValue).reduce(Double::sum).orElse(Double.NaN);
  }

  private static double sum(Figures figures, Descriptor... metrics) {
    double sum = Double.NaN;
    for (Descriptor metric : metrics) {
      sum = figures.has(metric) ? plus(sum, (double) figures.sum(metric)) : sum;
    }
    return sum;
  }

  private static double plus(double one, double other) {
    return Double.isNaN(one) ? other : Double.isNaN(other) ? one : one + other;
  }

  /** Returns how many were completed, which is 0 if that is not published. */
  long done() {
    return (long) completed;
  }

  long failed() {
    return (long) errors;
  }

  /** Returns how many are known to have been completed or to have failed. */
  public long ended() {
    return done() + failed();
  }

  /** Returns whether events are known, or likely, to be missing. */
  public boolean hasLoss() {
    return eventsLost > 0 || ringWasFull;
  }

  double meanBytes() {
    return bytes / completed;
  }

  /** Returns the mean time, or NaN if none was completed. */
  public double meanMicros() {
    return completed > 0 ? micros / completed : Double.NaN;
  }

  /** Returns the mean gap. A failed transfer has a gap too, so it is in the divisor. */
  public double meanPollGapMicros() {
    return ended() > 0 ? pollGapMicros / (double) ended() : Double.NaN;
  }

  /** Returns the part of the mean time that polling cannot explain. */
  double meanPeerMicros() {
    return Math.max(0, pollGapMicros > 0 ? micros - pollGapMicros : micros) / completed;
  }

  /** Returns whether a quantile lies above the last bucket, whose bound is then all we know. */
  public boolean isPastBuckets(double quantile) {
    long within = times.count() - times.count(times.buckets() - 1);
    return times.fine().isEmpty()
        && times.buckets() > 1
        && quantile * times.count() > (double) within;
  }

  /** Returns what the slowest quarter, and the slowest four, took at least, or NaN if unknown. */
  double slowestFewMicros() {
    double quantile = Math.min(0.75, 1 - 3.5 / completed);
    return isPastBuckets(quantile) ? Double.NaN : times.quantile(quantile);
  }
}
