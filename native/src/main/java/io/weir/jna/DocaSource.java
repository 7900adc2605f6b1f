package io.weir.jna;

import static java.util.Objects.requireNonNullElse;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.ExporterContext;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One life of DOCA's schema, source and metrics context, to which snapshots are written in cycles
 * of one timestamp and one flush. It allocates only for a point that it has not seen. DOCA does not
 * say which strings it copies, so none is freed until all three are destroyed. Not thread-safe.
 *
 * <p>DOCA's histograms take one call for each observation and no counts. So a histogram becomes
 * counters, and a cycle costs the same at any event rate.
 */
final class DocaSource {
  private static final String ENDPOINT_VARIABLE = "PROMETHEUS_ENDPOINT";

  // Not every release of DOCA has these functions.
  private static final String SET_DATA_ROOT = "schema_set_buf_data_root";
  private static final String SET_OPTION = "schema_set_exporter_option";
  private static final String SET_ENABLED = "schema_set_exporter_enabled";

  // NIXL's choices, so that the telemetry service sees no difference.
  private static final String SCHEMA_NAME = "nixl_telemetry";
  private static final String SOURCE_NAME = "nixl";
  private static final long FLUSH_INTERVAL_MILLIS = 1000;

  private static final char SYMBOL_FOR_NUL = '\u2400';

  /** A series as the arguments of a call. */
  private record Series(Pointer name, long labelSet, @Nullable Pointer values) {}

  /** The series of one point. A histogram has one for each bucket, then its sum and its count. */
  private record Row(Point first, List<Series> series) {}

  /** The call that destroys something that DOCA has created. */
  private record Destruction(String function, long handle) {}

  private final DocaLibrary library;
  private final Arena arena = new Arena();
  private final Pointer out = arena.allocate(Long.BYTES);

  // What DOCA has been given, each encoded once.
  private final Map<List<String>, Long> labelSets = new HashMap<>();
  private final Map<Descriptor, Map<Labels, Row>> rows = new HashMap<>();
  private int seriesGiven;

  // The state of the current cycle.
  private long micros;
  private @Nullable IOException firstFailure;

  // What has been created and not yet destroyed, the latest first.
  private final Deque<Destruction> created = new ArrayDeque<>();
  private @Nullable Path dataRoot;
  private long source;
  private boolean running;

  DocaSource(DocaLibrary library) {
    this.library = library;
  }

  /** Starts DOCA. The caller must {@link #close} this, whether or not that succeeds. */
  void start(DocaOptions options, Optional<URI> endpoint) throws IOException {
    library.call("source_create", startSchema(options, endpoint.map(URI::toString)), blank());
    source = out.getLong(0);
    created.push(new Destruction("source_destroy", source));
    library.set("source_set_id", source, arena.string(SOURCE_NAME));
    library.set("source_set_tag", source, arena.string(SOURCE_NAME));
    library.call("source_start", source);
    library.call("metrics_create_context", source);
    created.push(new Destruction("metrics_destroy_context", source));
    library.call("metrics_set_flush_interval_ms", source, FLUSH_INTERVAL_MILLIS);
    running = true;
  }

  private long startSchema(DocaOptions options, Optional<String> url) throws IOException {
    // From DOCA 3.6 the endpoint can be set without the environment.
    boolean byOption = url.isPresent() && library.has(SET_OPTION) && library.has(SET_ENABLED);
    if (!byOption) {
      setEndpointVariable(url.orElse(null));
    }
    library.call("schema_init", arena.string(SCHEMA_NAME), blank());
    long schema = out.getLong(0);
    created.push(new Destruction("schema_destroy", schema));
    if (library.has(SET_DATA_ROOT)) {
      dataRoot = createDataRoot();
      library.set(SET_DATA_ROOT, schema, arena.string(dataRoot.toString()));
    }
    if (byOption) {
      library.call(
          SET_OPTION, schema, arena.string("prometheus-endpoint"), arena.string(url.get()));
      library.call(SET_ENABLED, schema, arena.string("prometheus"));
    }
    if (options.ipc()) {
      library.set("schema_set_ipc_enabled", schema);
    }
    if (options.socketsFolder().isPresent()) {
      Pointer folder = arena.string(options.socketsFolder().get().toString());
      library.set("schema_set_ipc_sockets_dir", schema, folder);
    }
    library.call("schema_start", schema);
    return schema;
  }

  /** DOCA may refuse to start without a writable one, and its default belongs to root. */
  private static Path createDataRoot() throws IOException {
    try {
      return Files.createTempDirectory("weir-doca");
    } catch (IOException e) {
      throw new IOException(
          "Cannot create a folder for DOCA: %s. Set -Djava.io.tmpdir to a writable folder."
              .formatted(Text.printable(e.toString())),
          e);
    }
  }

  /** Changing the environment is not thread-safe, so it is left alone when already right. */
  private void setEndpointVariable(@Nullable String url) {
    NativeLibrary libc = NativeLibrary.getProcess();
    Pointer name = arena.string(ENDPOINT_VARIABLE);
    String current = libc.getFunction("getenv").invokeString(new Object[] {name}, false);
    if (url == null && current != null) {
      libc.getFunction("unsetenv").invokeInt(new Object[] {name});
    } else if (url != null && !url.equals(current)) {
      libc.getFunction("setenv").invokeInt(new Object[] {name, arena.string(url), 1});
    }
  }

  boolean isRunning() {
    return running;
  }

  /** Returns how many series DOCA has been given; it has no call to remove one. */
  int seriesGiven() {
    return seriesGiven;
  }

  void begin() throws IOException {
    library.check("get_timestamp", Doca.get_timestamp(blank()));
    micros = out.getLong(0);
    firstFailure = null;
  }

  /** Returns the number of the snapshot's series. One that fails does not stop the others. */
  int write(Snapshot snapshot, ExporterContext host) {
    int series = 0;
    // The loops are indexed, because an iterator is an allocation.
    for (int f = 0; f < snapshot.families().size(); f++) {
      List<Point> points = snapshot.families().get(f).points();
      for (int p = 0; p < points.size(); p++) {
        try {
          series += write(points.get(p), host);
        } catch (IOException e) {
          firstFailure = requireNonNullElse(firstFailure, e);
        }
      }
    }
    return series;
  }

  /** Ends the cycle, and throws if any of it was not delivered. */
  void flush() throws IOException {
    library.check("metrics_flush", Doca.metrics_flush(source));
    if (firstFailure != null) {
      throw firstFailure;
    }
  }

  private int write(Point point, ExporterContext host) throws IOException {
    Histogram histogram = point.distribution();
    Map<Labels, Row> known = rows.computeIfAbsent(point.metric(), unused -> new HashMap<>());
    Row row = known.get(point.labels());
    if (row == null || !row.first.addsTo(point)) {
      row = new Row(point, encode(point.metric(), withoutNul(point.labels(), host), histogram));
      known.put(point.labels(), row);
      seriesGiven += row.series.size();
    }
    if (histogram != null) {
      long cumulative = 0;
      for (int i = 0; i < histogram.buckets(); i++) {
        cumulative += histogram.count(i);
        counter(row.series.get(i), cumulative);
      }
      counter(row.series.get(histogram.buckets()), histogram.sum());
      counter(row.series.get(histogram.buckets() + 1), histogram.count());
    } else if (point.metric().kind() == Kind.COUNTER) {
      counter(row.series.get(0), point.value());
    } else {
      gauge(row.series.get(0), point.doubleValue());
    }
    return row.series.size();
  }

  private void counter(Series to, long total) {
    int result = Doca.metrics_add_counter(source, micros, to.name, total, to.labelSet, to.values);
    note("metrics_add_counter", result);
  }

  private void gauge(Series to, double value) {
    int result = Doca.metrics_add_gauge(source, micros, to.name, value, to.labelSet, to.values);
    note("metrics_add_gauge", result);
  }

  private void note(String function, int result) {
    if (result != Doca.SUCCESS && firstFailure == null) {
      firstFailure = library.failure(function, result);
    }
  }

  private List<Series> encode(Descriptor family, Labels labels, @Nullable Histogram shape)
      throws IOException {
    if (shape == null) {
      return List.of(encode(family.name(), labels));
    }
    List<Series> series = new ArrayList<>();
    for (int i = 0; i < shape.buckets(); i++) {
      series.add(encode(family.bucketName(), labels.with(Labels.LE, shape.boundLabel(i))));
    }
    series.add(encode(family.sumName(), labels));
    series.add(encode(family.countName(), labels));
    return series;
  }

  private Series encode(String name, Labels labels) throws IOException {
    List<String> names = IntStream.range(0, labels.size()).mapToObj(labels::name).toList();
    List<String> values = IntStream.range(0, labels.size()).mapToObj(labels::value).toList();
    return new Series(arena.string(name), labelSet(names), arena.array(values));
  }

  private static Labels withoutNul(Labels labels, ExporterContext host) {
    Labels safe = labels;
    for (int i = 0; i < labels.size(); i++) {
      if (labels.value(i).indexOf('\0') >= 0) {
        safe = safe.with(labels.name(i), labels.value(i).replace('\0', SYMBOL_FOR_NUL));
        host.warn(
            "A value of the label "
                + labels.name(i)
                + " holds a NUL character, which DOCA cannot carry, so it gets U+2400 in its"
                + " place. Remove the NUL to see the same value in every exporter.");
      }
    }
    return safe;
  }

  /** Returns the id of these label names, which DOCA is given only once. */
  private long labelSet(List<String> names) throws IOException {
    Long id = labelSets.get(names);
    if (id == null) {
      library.call(
          "metrics_add_label_names", source, arena.array(names), (long) names.size(), blank());
      id = out.getLong(0);
      labelSets.put(names, id);
    }
    return id;
  }

  boolean isConnected() throws IOException {
    out.setInt(0, Doca.IPC_FAILED); // A blank slot would read as connected.
    library.check("check_ipc_status", Doca.check_ipc_status(source, out));
    return out.getInt(0) == Doca.IPC_CONNECTED;
  }

  /** Flushes, and then {@linkplain #destroy destroys} whether or not that worked. */
  void close() throws IOException {
    try {
      if (running) {
        library.call("source_flush", source);
      }
    } finally {
      destroy();
    }
  }

  /**
   * Destroys whatever exists. If DOCA refuses a step, the rest stays, its memory too, and another
   * call carries on from there.
   */
  void destroy() throws IOException {
    running = false;
    for (; !created.isEmpty(); created.pop()) {
      library.call(created.element().function, created.element().handle);
    }
    arena.free();
    // A cleaner of temporary files may have been here first.
    Path root = dataRoot;
    dataRoot = null;
    if (root != null && Files.exists(root)) {
      try (Stream<Path> files = Files.walk(root)) {
        files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
      }
    }
  }

  /** Zeroes the slot for a call's result, since an id may be narrower than 64 bits before 3.6. */
  private Pointer blank() {
    out.setLong(0, 0);
    return out;
  }
}
