package io.weir.exporter.otlp;

import io.weir.spi.Family;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.util.HashMap;
import java.util.Map;

/**
 * Gives cumulative points start times that hold when the clock is set back. One thread at a time.
 *
 * <p>Some backends refuse a point that starts after its end, so a new series starts no later than
 * its first export. But all of them take a start that moves for a reset, and count the total again,
 * so from then on it stays whatever the clock does.
 */
final class StartTimes {
  private Map<Long, Long> sentByActual = Map.of();

  Snapshot steady(Snapshot snapshot) {
    Map<Long, Long> sent = new HashMap<>();
    for (Family family : snapshot.families()) {
      for (Point point : family.points()) {
        sent.computeIfAbsent(
            point.startEpochNanos(),
            actual -> sentByActual.getOrDefault(actual, Math.min(actual, snapshot.epochNanos())));
      }
    }
    sentByActual = sent;
    if (sent.entrySet().stream().allMatch(start -> start.getKey().equals(start.getValue()))) {
      return snapshot;
    }
    Snapshot.Builder moved = Snapshot.builder();
    for (Family family : snapshot.families()) {
      for (Point point : family.points()) {
        long actual = point.startEpochNanos();
        Sample.copy(family.descriptor(), point, sent.getOrDefault(actual, actual), moved);
      }
    }
    snapshot.transfers().forEach(moved::add);
    return moved.build(snapshot.epochNanos());
  }
}
