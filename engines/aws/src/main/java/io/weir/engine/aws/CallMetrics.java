package io.weir.engine.aws;

import software.amazon.awssdk.core.metrics.CoreMetric;
import software.amazon.awssdk.http.HttpMetric;
import software.amazon.awssdk.metrics.MetricCollection;
import software.amazon.awssdk.metrics.MetricPublisher;

/**
 * Reads the SDK's own metrics, which alone show that an attempt waited for the client's pool, or
 * was dropped. The SDK collects them only if it has a publisher, so this is one, which publishes
 * nothing.
 */
final class CallMetrics implements MetricPublisher {
  /** Returns whether the HTTP client has finished with a call's last attempt. */
  static boolean isOver(MetricCollection call) {
    return call.children().stream()
        .reduce((earlier, later) -> later)
        .filter(attempt -> !attempt.metricValues(CoreMetric.SERVICE_CALL_DURATION).isEmpty())
        .isPresent();
  }

  /**
   * Returns whether a call's last attempt, begun this long ago, was mostly a wait for the pool. One
   * that is still there has no time for that wait yet, and so counts however long ago it was.
   */
  static boolean waitedForPool(MetricCollection call, long nanos) {
    return call.children().stream()
        .flatMap(attempt -> attempt.childrenWithName("HttpClient"))
        .reduce((earlier, later) -> later)
        .filter(CallMetrics::couldQueue)
        .map(http -> http.metricValues(HttpMetric.CONCURRENCY_ACQUIRE_DURATION))
        .filter(waits -> waits.stream().allMatch(wait -> wait.toNanos() > nanos / 2))
        .isPresent();
  }

  /** Apache's clients time the queue alone. The others time the connecting too. */
  private static boolean couldQueue(MetricCollection http) {
    return http.metricValues(HttpMetric.HTTP_CLIENT_NAME).stream()
            .anyMatch(it -> it.startsWith("Apache"))
        || http.metricValues(HttpMetric.MAX_CONCURRENCY).stream()
            .anyMatch(http.metricValues(HttpMetric.LEASED_CONCURRENCY)::contains);
  }

  @Override
  public void publish(MetricCollection call) {}

  @Override
  public void close() {}
}
