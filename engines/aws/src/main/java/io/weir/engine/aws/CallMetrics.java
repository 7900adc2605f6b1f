package io.weir.engine.aws;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.SdkExecutionAttribute;
import software.amazon.awssdk.core.metrics.CoreMetric;
import software.amazon.awssdk.http.HttpMetric;
import software.amazon.awssdk.metrics.MetricCollection;
import software.amazon.awssdk.metrics.MetricCollector;
import software.amazon.awssdk.metrics.MetricPublisher;
import software.amazon.awssdk.metrics.NoOpMetricCollector;

/**
 * The SDK's own metrics of one call, which alone show that an attempt waited for the client's pool,
 * or was dropped. Where the SDK keeps none, the answer to every question is no.
 */
record CallMetrics(MetricCollector call) {
  /** The SDK keeps metrics only if it has a publisher, so this is one that publishes nothing. */
  static final MetricPublisher PUBLISHER =
      new MetricPublisher() {
        @Override
        public void publish(MetricCollection call) {}

        @Override
        public void close() {}
      };

  static CallMetrics of(ExecutionAttributes attributes) {
    return new CallMetrics(
        attributes
            .getOptionalAttribute(SdkExecutionAttribute.API_CALL_METRIC_COLLECTOR)
            .orElseGet(NoOpMetricCollector::create));
  }

  boolean areKept() {
    return !(call instanceof NoOpMetricCollector);
  }

  /** Returns whether the HTTP client has finished with the last attempt. */
  boolean isOver() {
    return lastAttempt().flatMap(CallMetrics::timeOf).isPresent();
  }

  /** Returns whether the last attempt was over this soon, and had no error of its own. */
  boolean wasDroppedWithin(long nanos) {
    return lastAttempt()
        .filter(attempt -> attempt.metricValues(CoreMetric.ERROR_TYPE).isEmpty())
        .flatMap(CallMetrics::timeOf)
        .filter(time -> time.toNanos() < nanos)
        .isPresent();
  }

  private Optional<MetricCollection> lastAttempt() {
    return call.collect().children().stream().reduce((earlier, later) -> later);
  }

  private static Optional<Duration> timeOf(MetricCollection attempt) {
    return attempt.metricValues(CoreMetric.SERVICE_CALL_DURATION).stream().findAny();
  }

  /**
   * Returns whether the last attempt, begun this long ago, was mostly a wait for the pool. One that
   * is still there has no time for that wait yet, and so counts however long ago it was.
   *
   * @param ahead how many attempts of the same burst began before it
   */
  boolean waitedForPool(long nanos, int ahead) {
    return call.collect().children().stream()
        .flatMap(attempt -> attempt.childrenWithName("HttpClient"))
        .reduce((earlier, later) -> later)
        .filter(http -> couldQueue(http, ahead))
        .map(http -> http.metricValues(HttpMetric.CONCURRENCY_ACQUIRE_DURATION))
        .filter(waits -> waits.stream().allMatch(wait -> wait.toNanos() > nanos / 2))
        .isPresent();
  }

  /**
   * Apache's clients time the queue alone. The others time the connecting too, so their pool must
   * have been full. Netty's looks empty to all that were made before its first connection.
   */
  private static boolean couldQueue(MetricCollection http, int ahead) {
    List<Integer> leased = http.metricValues(HttpMetric.LEASED_CONCURRENCY);
    return http.metricValues(HttpMetric.HTTP_CLIENT_NAME).stream()
            .anyMatch(it -> it.startsWith("Apache"))
        || http.metricValues(HttpMetric.MAX_CONCURRENCY).stream()
            .anyMatch(size -> leased.contains(size) || (leased.contains(0) && ahead >= size));
  }
}
