package io.weir.exporter.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.weir.exporter.prometheus.MetricsPage.Example;
import io.weir.exporter.prometheus.MetricsPage.Section;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Writes text or OpenMetrics, line for line as the client would, but with a family's series in the
 * snapshot's order.
 *
 * <p>The client's model sorts every family by its labels, and its writer checks and escapes them
 * again on each of a link's fifty lines. That took most of a scrape. Here each set of labels and
 * each bound is spelled once.
 */
final class TextPage {
  private final MetricsPage page;
  private final OutputStream out;
  private final boolean openMetrics;
  private final Map<Labels, byte[]> spelledLabels = new HashMap<>();
  private final Map<Double, byte[]> spelledBounds =
      new HashMap<>(Map.of(Double.POSITIVE_INFINITY, bytes("le=\"+Inf\"} ")));

  // The JDK's buffered streams would take a lock for each of the small pieces.
  private final byte[] buffer = new byte[32 * 1024];
  private int length;

  TextPage(MetricsPage page, OutputStream out) {
    this.page = page;
    this.out = out;
    this.openMetrics = page.format() == Format.OPENMETRICS;
  }

  void write(List<Section> sections) throws IOException {
    for (Section section : sections) {
      Descriptor metric = section.metric();
      if (metric.kind() != Kind.HISTOGRAM) {
        numbers(section);
      } else if (section.points().stream().allMatch(it -> it.labels().get(Labels.LE).isEmpty())) {
        histograms(section);
      } else {
        page.warn()
            .accept(
                "The histogram "
                    + metric
                    + " has a label le, so it is left out. Rename that label.");
      }
    }
    put(bytes(openMetrics ? "# EOF\n" : ""));
    flush();
  }

  private void numbers(Section section) throws IOException {
    String name =
        section.metric().kind() == Kind.COUNTER ? section.metric().name() : section.name();
    header(section, openMetrics ? section.name() : name);
    byte[] spelled = bytes(name);
    for (Point point : section.points()) {
      sample(spelled, labels(point), Double.toString(point.doubleValue()));
    }
  }

  private void histograms(Section section) throws IOException {
    header(section, section.name());
    byte[] bucket = bytes(section.metric().bucketName() + "{");
    byte[] count = bytes(section.metric().countName());
    byte[] sum = bytes(section.metric().sumName());
    for (Point point : section.points()) {
      Histogram classic = page.layout().classicBuckets(point);
      Map<Integer, Example> exemplars = openMetrics ? page.exemplars(point, classic) : Map.of();
      byte[] labels = labels(point);
      long total = 0;
      for (int i = 0; i < classic.buckets(); i++) {
        total += classic.count(i);
        put(bucket);
        put(labels);
        putAscii(labels.length == 0 ? "" : ",");
        put(spelledBounds.computeIfAbsent(classic.bound(i), it -> bytes("le=\"" + it + "\"} ")));
        putDigits(total);
        if (exemplars.containsKey(i)) {
          put(bytes(spell(exemplars.get(i))));
        }
        putAscii("\n");
      }
      sample(count, labels, Long.toString(total));
      sample(sum, labels, Double.toString((double) classic.sum()));
    }
  }

  private void header(Section section, String name) throws IOException {
    String help = escaped(section.metric().help(), openMetrics);
    String type =
        section.isUntyped() ? "unknown" : section.metric().kind().name().toLowerCase(Locale.ROOT);
    String helpLine = help.isEmpty() ? "" : "# HELP " + name + " " + help + "\n";
    String typeLine = "# TYPE " + name + " " + type + "\n";
    put(bytes(openMetrics ? typeLine + helpLine : helpLine + typeLine));
  }

  private void sample(byte[] name, byte[] labels, String value) throws IOException {
    put(name);
    putAscii(labels.length == 0 ? "" : "{");
    put(labels);
    putAscii(labels.length == 0 ? " " : "} ");
    putAscii(value);
    putAscii("\n");
  }

  private byte[] labels(Point point) {
    return spelledLabels.computeIfAbsent(point.labels(), it -> bytes(spell(it)));
  }

  private static String spell(Example example) {
    long millis = NANOSECONDS.toMillis(example.transfer().endEpochNanos());
    String time = millis == 0 ? "" : " " + BigDecimal.valueOf(millis, 3);
    return " # {" + spell(example.labels()) + "} " + (double) example.transfer().micros() + time;
  }

  private static String spell(Labels labels) {
    var all = new StringJoiner(",");
    for (int i = 0; i < labels.size(); i++) {
      all.add(labels.name(i) + "=\"" + escaped(labels.value(i), true) + "\"");
    }
    return all.toString();
  }

  private static String escaped(String text, boolean quotesToo) {
    String line = text.replace("\\", "\\\\").replace("\n", "\\n");
    return quotesToo ? line.replace("\"", "\\\"") : line;
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  private void put(byte[] piece) throws IOException {
    if (piece.length <= buffer.length - length) {
      System.arraycopy(piece, 0, buffer, length, piece.length);
      length += piece.length;
    } else {
      flush();
      out.write(piece);
    }
  }

  /** Takes a number or punctuation, and makes no array of it. */
  private void putAscii(String piece) throws IOException {
    if (piece.length() > buffer.length - length) {
      flush();
    }
    for (int i = 0; i < piece.length(); i++) {
      buffer[length++] = (byte) piece.charAt(i);
    }
  }

  /** Most lines are buckets, and a string for each count would be half of a page's garbage. */
  private void putDigits(long count) throws IOException {
    if (count >= 10) {
      putDigits(count / 10);
    }
    if (length == buffer.length) {
      flush();
    }
    buffer[length++] = (byte) ('0' + count % 10);
  }

  private void flush() throws IOException {
    out.write(buffer, 0, length);
    length = 0;
  }
}
