package io.weir.jna;

import io.weir.spi.Labels;
import io.weir.spi.Text;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One labelled counter or gauge of one publisher. Reuse it: it remembers its native encoding. */
public final class DocaSeries {
  final boolean counter;
  final String name;
  final Labels labels;

  // Guarded by the context.
  long value;
  double level;
  DocaSource.@Nullable Encoding encoding;

  private DocaSeries(boolean counter, String name, Labels labels) {
    this.counter = counter;
    this.name = name;
    this.labels = labels;
    if (name.contains("\0") || labelValues().stream().anyMatch(text -> text.contains("\0"))) {
      throw new IllegalArgumentException(
          "A NUL would cut a C string short: " + Text.printable(name) + labels);
    }
  }

  /** Returns a counter, whose values are totals. No text may hold a NUL. */
  public static DocaSeries counter(String name, Labels labels) {
    return new DocaSeries(true, name, labels);
  }

  /** Returns a gauge. No text may hold a NUL. */
  public static DocaSeries gauge(String name, Labels labels) {
    return new DocaSeries(false, name, labels);
  }

  List<String> labelNames() {
    return IntStream.range(0, labels.size()).mapToObj(labels::name).toList();
  }

  List<String> labelValues() {
    return IntStream.range(0, labels.size()).mapToObj(labels::value).toList();
  }
}
