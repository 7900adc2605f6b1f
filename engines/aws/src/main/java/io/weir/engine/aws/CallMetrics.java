package io.weir.engine.aws;

import java.util.List;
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
   *
   * @param ahead how many attempts of the same burst began before it
   */
  static boolean waitedForPool(MetricCollection call, long nanos, int ahead) {
    return call.children().stream()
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

  @Override
  public void publish(MetricCollection call) {}

  @Override
  public void close() {}
}
