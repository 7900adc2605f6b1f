package io.weir.testkit;

import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The bytes of a peer whose series keeps starting again. A backend holds either those of the latest
 * life or those of all. One that shows now this and now that is guessing at resets from the values.
 */
final class Lives {
  private final Labels link;
  private final UnaryOperator<String> labelValue;
  private long latest;
  private long all;
  private boolean mayHoldLatest;
  private boolean mayHoldAll = true;

  Lives(Labels link, long first, boolean deltas, UnaryOperator<String> labelValue) {
    this.link = link;
    this.labelValue = labelValue;
    this.all = first;
    this.mayHoldLatest = !deltas;
  }

  void add(long bytes) {
    latest = bytes;
    all += bytes;
  }

  /** The first reading that is right in one way rules out the other. */
  List<String> differences(Readings found) {
    if (mayHoldLatest && differences(latest, found).isEmpty()) {
      mayHoldAll = false;
      return List.of();
    }
    List<String> differences = differences(mayHoldAll ? all : latest, found);
    mayHoldLatest &= !differences.isEmpty();
    return differences;
  }

  private List<String> differences(long bytes, Readings found) {
    return new Readings()
        .add(Metrics.PEER_BYTES.name(), link, (double) bytes)
        .as(labelValue, true)
        .differences(found, false);
  }
}
