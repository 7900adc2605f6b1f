package io.weir.exporter.prometheus;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import io.prometheus.metrics.model.snapshots.PrometheusNaming;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * What Prometheus is told of one snapshot: the names, types and exemplars.
 *
 * <p>NIXL has a gauge {@code x} beside a counter {@code x_total}, and to OpenMetrics both are the
 * family {@code x}. There the counter goes untyped, which keeps every sample's name. An old client
 * allows no {@code _total} in any family's name; with one, or when the layout says so, the gauge
 * takes its distinct name.
 *
 * @param format what is made for OpenMetrics is valid in the other formats too
 */
record MetricsPage(Snapshot snapshot, PageLayout layout, Format format, Consumer<String> warn) {
  /** A family under the name that it has here. */
  record Section(String name, Descriptor metric, List<Point> points, boolean isUntyped) {}

  /** A listed transfer, and the labels that lead to it. */
  record Example(ListedTransfer transfer, Labels labels) {}

  private static final String TOTAL = "_total";
  private static final boolean OLD_CLIENT = !PrometheusNaming.isValidMetricName("x" + TOTAL);

  // OpenMetrics' limit on the characters of an exemplar's label names and values together.
  private static final int MAX_EXEMPLAR_LENGTH = 128;
  private static final String ID = "id";
  private static final Pattern UNSAFE = Pattern.compile("[\\x00\\n\"\\\\}]");

  void write(Set<String> wanted, OutputStream out) throws IOException {
    if (format == Format.PROTOBUF) {
      new ClientModel(this).writeProtobuf(sections(wanted), out);
    } else {
      new TextPage(this, out).write(sections(wanted));
    }
  }

  /** Returns the families that have one of these names or such a sample; given none, all. */
  List<Section> sections(Set<String> wanted) {
    Set<String> taken =
        snapshot.families().stream().map(it -> name(it.descriptor())).collect(toSet());
    return snapshot.families().stream()
        .map(it -> section(it.descriptor(), it.points(), taken))
        .filter(it -> wanted.isEmpty() || !Collections.disjoint(wanted, namesOf(it)))
        .sorted(comparing(Section::name))
        .toList();
  }

  /** A counter's family is named without the suffix, unless another has that name. */
  private Section section(Descriptor metric, List<Point> points, Set<String> taken) {
    String name = name(metric);
    if (metric.kind() != Kind.COUNTER) {
      return new Section(name, metric, points, /* isUntyped= */ false);
    }
    String stem = name.substring(0, name.length() - TOTAL.length());
    boolean clashes = taken.contains(stem);
    return new Section(
        clashes ? name : stem, metric, points, clashes && format == Format.OPENMETRICS);
  }

  private String name(Descriptor metric) {
    return OLD_CLIENT || layout.distinctNames() ? metric.distinctName() : metric.name();
  }

  private static List<String> namesOf(Section section) {
    Descriptor metric = section.metric();
    return switch (metric.kind()) {
      case COUNTER -> List.of(metric.name(), section.name());
      case GAUGE -> List.of(section.name());
      case HISTOGRAM ->
          List.of(metric.name(), metric.bucketName(), metric.sumName(), metric.countName());
    };
  }

  /** Returns the exemplars of a series by their buckets, in each of which it is the slowest. */
  Map<Integer, Example> exemplars(Point point, Histogram buckets) {
    Map<Integer, Example> byBucket = new HashMap<>();
    for (ListedTransfer transfer : snapshot.exemplars(point.metric(), point)) {
      int bucket = 0;
      while (transfer.micros() > buckets.bound(bucket)) {
        bucket++;
      }
      // An exemplar with neither an id nor a trace would lead nowhere.
      if (transfer.id().isPresent() || transfer.traceId().isPresent()) {
        byBucket.computeIfAbsent(bucket, unused -> new Example(transfer, labels(transfer)));
      }
    }
    return byBucket;
  }

  /** The id is cut to fit beside the trace. The span gives way to long ids. */
  private Labels labels(ListedTransfer transfer) {
    Labels labels = transfer.traceId().map(it -> Labels.of("trace_id", it)).orElse(Labels.EMPTY);
    if (transfer.id().isPresent()) {
      int room = MAX_EXEMPLAR_LENGTH - length(labels) - ID.length();
      labels = labels.with(ID, carried(Text.abbreviate(transfer.id().get(), room)));
    }
    Labels withSpan =
        labels.with(transfer.spanId().map(it -> Labels.of("span_id", it)).orElse(Labels.EMPTY));
    return length(withSpan) <= MAX_EXEMPLAR_LENGTH ? withSpan : labels;
  }

  /**
   * An id may be a client's text, and must not fail a whole scrape. In an OpenMetrics exemplar, a
   * NUL does that to Prometheus and a brace to the Python parser; Prometheus undoes no escape.
   */
  private String carried(String id) {
    return format == Format.PROTOBUF ? id : UNSAFE.matcher(id).replaceAll("\ufffd");
  }

  private static int length(Labels labels) {
    return IntStream.range(0, labels.size())
        .map(i -> labels.name(i).length() + labels.value(i).length())
        .sum();
  }
}
