package io.weir.wire;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.MalformedJsonException;
import io.weir.spi.Agent;
import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.Figures;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import io.weir.spi.Unit;
import io.weir.wire.SnapshotJson.Shape;
import java.io.EOFException;
import java.io.IOException;
import java.io.Reader;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads one document of {@link SnapshotJson} or {@link TransferJson}, whose length the caller
 * bounds. Unknown fields are skipped, so a format can grow. Points share the labels and bounds of a
 * shape.
 */
final class SnapshotParser {
  static final int MAX_LABELS = 256;

  /** Reads one value. */
  private interface Part<T> {
    T read() throws IOException;
  }

  private final JsonReader json;
  private final Map<String, Descriptor> metrics = new HashMap<>();
  // Most agents of a fleet have the same peers.
  private final Map<Labels, Labels> knownLabels = new HashMap<>();
  private List<Shape> shapes = List.of();
  private long lastStart;

  SnapshotParser(Reader in) {
    this(new JsonReader(in));
  }

  SnapshotParser(JsonReader json) {
    this.json = json;
  }

  Snapshot readSnapshot() throws IOException {
    return document("snapshot", this::snapshot);
  }

  List<ListedTransfer> readTransfers() throws IOException {
    return document("list of transfers", this::transfers);
  }

  List<ListedTransfer> transfers() throws IOException {
    return list(json, () -> transfer(Labels.EMPTY));
  }

  /** Reads all of the input, and turns each way in which it can be wrong into one line. */
  private <T> T document(String what, Part<T> whole) throws IOException {
    String fault;
    try {
      T value = whole.read();
      require(json.peek() == JsonToken.END_DOCUMENT, "something follows it");
      return value;
    } catch (EOFException e) {
      fault = "it is cut short";
    } catch (MalformedJsonException e) {
      fault = "it is not JSON";
    } catch (IllegalArgumentException
        | IllegalStateException
        | ArithmeticException
        | DateTimeException e) {
      // Gson ends its messages with the place, and with advice for programmers.
      fault = String.valueOf(e.getMessage()).split(" at line ", 2)[0];
    }
    String message = "Cannot read the %s at %s: %s.".formatted(what, json.getPath(), fault);
    throw new IOException(Text.printable(Text.cut(message, 300)));
  }

  private Snapshot snapshot() throws IOException {
    long version = first("version").nextLong();
    if (version != SnapshotJson.VERSION) {
      throw new IOException(
          "The snapshot has version %s, and this Weir reads only version %s. Use a newer Weir."
              .formatted(version, SnapshotJson.VERSION));
    }
    long time = field("time").nextLong();
    for (Descriptor metric : list(field("metrics"), this::metric)) {
      require(metrics.put(metric.name(), metric) == null, "a metric is described twice");
    }
    shapes = list(field("shapes"), this::shape);
    Snapshot.Builder snapshot = Snapshot.builder();
    list(field("agents"), this::agent).forEach(snapshot::add);
    return end(snapshot.build(time));
  }

  private Descriptor metric() throws IOException {
    var described =
        new Descriptor(
            constant(Descriptor.Kind.values(), first("kind").nextString(), null),
            field("name").nextString(),
            field("distinct_name").nextString(),
            constant(Unit.values(), field("unit").nextString(), Unit.NONE),
            field("help").nextString(),
            list(field("labels"), json::nextString));
    return end(
        Metrics.named(described.name())
            .filter(row -> row.kind() == described.kind())
            .orElse(described));
  }

  private Shape shape() throws IOException {
    Descriptor metric = metrics.get(first("metric").nextString());
    if (metric == null) {
      throw new IllegalArgumentException("that metric is not described");
    }
    Labels labels = labels(field("labels"));
    if (metric.kind() != Descriptor.Kind.HISTOGRAM) {
      return end(new Shape(metric, labels, null, false));
    }
    double[] bounds =
        list(field("bounds"), json::nextDouble).stream().mapToDouble(it -> it).toArray();
    boolean fine = field("fine").nextBoolean();
    long[] none = new long[bounds.length + 1];
    Histogram empty =
        Histogram.of(bounds, none, 0).withValues(none, fine ? FineBuckets.EMPTY : null, 0);
    return end(new Shape(metric, labels, empty, fine));
  }

  private Agent agent() throws IOException {
    Labels labels = labels(first("labels"));
    return end(
        new Agent(
            labels,
            figures(),
            list(field("links"), this::link),
            list(field("transfers"), () -> transfer(labels))));
  }

  private Link link() throws IOException {
    return end(new Link(labels(first("labels")), figures()));
  }

  private Figures figures() throws IOException {
    Figures.Builder figures = Figures.builder(0);
    list(field("points"), this::point).forEach(figures::add);
    return figures.build();
  }

  private Point point() throws IOException {
    json.beginArray();
    int index = json.nextInt();
    require(index >= 0 && index < shapes.size(), "there is no such shape");
    Shape shape = shapes.get(index);
    if (shape.empty() != null) {
      Histogram values = histogram(shape.empty());
      return Point.of(shape.metric(), shape.labels(), endPoint(), values);
    }
    String number = json.nextString();
    return number.contains(".")
        ? Point.ofGauge(shape.metric(), shape.labels(), endPoint(), Double.parseDouble(number))
        : Point.of(shape.metric(), shape.labels(), endPoint(), Long.parseLong(number));
  }

  /** Reads the rest of a point, and returns its start time. */
  private long endPoint() throws IOException {
    lastStart = json.hasNext() ? json.nextLong() : lastStart;
    json.endArray();
    return lastStart;
  }

  private Histogram histogram(Histogram empty) throws IOException {
    Histogram values = empty;
    json.beginArray();
    if (json.hasNext()) {
      long sum = json.nextLong();
      long[] counts = list(json, json::nextLong).stream().mapToLong(it -> it).toArray();
      values = empty.withValues(counts, empty.fine().isPresent() ? fineBuckets() : null, sum);
    }
    json.endArray();
    return values;
  }

  private FineBuckets fineBuckets() throws IOException {
    long[] counts = new long[FineBuckets.MAX_INDEX - FineBuckets.MIN_INDEX + 1];
    json.beginArray();
    long zeros = json.nextLong();
    for (int at = 0; json.hasNext(); ) {
      long count = json.nextLong();
      require(at < counts.length && count > -counts.length, "there are too many fine buckets");
      counts[at] = Math.max(0, count);
      at += count < 0 ? (int) -count : 1;
    }
    json.endArray();
    return FineBuckets.of(zeros, FineBuckets.MIN_INDEX, counts);
  }

  private ListedTransfer transfer(Labels enclosing) throws IOException {
    Labels agent = enclosing;
    Map<String, String> fields = new HashMap<>();
    for (json.beginObject(); json.hasNext(); ) {
      String name = json.nextName();
      if (name.equals("labels")) {
        agent = labels(json);
      } else if (json.peek() == JsonToken.STRING || json.peek() == JsonToken.NUMBER) {
        fields.put(name, json.nextString());
      } else {
        json.skipValue();
      }
    }
    Instant ended = Instant.parse(fields.getOrDefault("ended", Instant.EPOCH.toString()));
    return end(
        new ListedTransfer(
            agent,
            fields.getOrDefault("backend", ""),
            fields.getOrDefault("peer", ""),
            constant(Direction.values(), fields.getOrDefault("direction", ""), null),
            Long.parseLong(fields.getOrDefault("serial", "0")),
            constant(ListedTransfer.State.values(), fields.getOrDefault("state", ""), null),
            Long.parseLong(fields.getOrDefault("bytes", "0")),
            micros(fields.getOrDefault("seconds", "0")),
            micros(fields.getOrDefault("wait_seconds", "0")),
            ChronoUnit.NANOS.between(Instant.EPOCH, ended),
            Optional.ofNullable(fields.get("cause"))
                .map(name -> constant(Cause.values(), name, Cause.UNKNOWN)),
            Optional.ofNullable(fields.get("id")),
            Optional.ofNullable(fields.get("trace_id")),
            Optional.ofNullable(fields.get("span_id")),
            /* served= */ false));
  }

  private static long micros(String seconds) {
    require(seconds.length() < 32, "a time has too many digits");
    return new BigDecimal(seconds).scaleByPowerOfTen(TransferJson.MICROS_SCALE).longValueExact();
  }

  /** Begins an object, and moves to the value of a field. */
  private JsonReader first(String name) throws IOException {
    json.beginObject();
    return field(name);
  }

  /** Moves on to the value of a later field. */
  private JsonReader field(String name) throws IOException {
    for (; json.hasNext(); json.skipValue()) {
      if (json.nextName().equals(name)) {
        return json;
      }
    }
    throw new IllegalArgumentException("the field " + name + " is missing or out of order");
  }

  /** Skips the rest of an object, and returns what was made of it. */
  private <T> T end(T value) throws IOException {
    while (json.hasNext()) {
      json.skipValue();
    }
    json.endObject();
    return value;
  }

  private static <T> List<T> list(JsonReader json, Part<T> element) throws IOException {
    List<T> list = new ArrayList<>();
    for (json.beginArray(); json.hasNext(); ) {
      list.add(element.read());
    }
    json.endArray();
    return list;
  }

  private Labels labels(JsonReader json) throws IOException {
    Labels labels = Labels.EMPTY;
    for (json.beginObject(); json.hasNext(); ) {
      labels = labels.with(json.nextName(), json.nextString());
      require(labels.size() <= MAX_LABELS, "there are over " + MAX_LABELS + " labels");
    }
    return end(knownLabels.computeIfAbsent(labels, first -> first));
  }

  /** Returns the constant of this name. Without a fallback, an unknown name is refused. */
  private static <E extends Enum<E>> E constant(E[] constants, String name, @Nullable E fallback) {
    for (E constant : constants) {
      if (constant.name().equalsIgnoreCase(name)) {
        return constant;
      }
    }
    if (fallback == null) {
      throw new IllegalArgumentException(Text.quote(name) + " is none of " + List.of(constants));
    }
    return fallback;
  }

  private static void require(boolean condition, String fault) {
    if (!condition) {
      throw new IllegalArgumentException(fault);
    }
  }
}
