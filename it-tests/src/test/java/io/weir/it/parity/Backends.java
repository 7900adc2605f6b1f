package io.weir.it.parity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.weir.core.Configuration;
import io.weir.core.Status;
import io.weir.core.Telemetry;
import io.weir.exporter.micrometer.WeirMetrics;
import io.weir.exporter.otlp.OtlpProvider;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.SnapshotSource;
import io.weir.testing.DocaDouble;
import io.weir.testing.Scrape;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Predicate;

/** The far side of each exporter, read as a user would read it. */
final class Backends implements AutoCloseable {
  private final Map<String, Callable<Scrape>> readers = new LinkedHashMap<>();
  private final List<AutoCloseable> resources = new ArrayList<>();

  /** Returns settings that run Prometheus, DOCA and OTLP, the last to a receiver started here. */
  Configuration configuration() throws IOException {
    Configuration configuration =
        Configuration.of(startReceiver(Protocol.HTTP, "cumulative"))
            .with("exporter", "prometheus,otlp,doca")
            .with("strict", "yes")
            .with("prometheus.port", "0")
            .with("prometheus.local", "yes")
            .with("labels", "cluster=north")
            .with("start.timeout", "2m")
            .with("close.timeout", "2m");
    for (var setting : DocaDouble.settings().entrySet()) {
      configuration = configuration.with(setting.getKey(), setting.getValue());
    }
    return configuration;
  }

  /** Returns those settings with a third party's plugin too, built in this folder. */
  Configuration configurationWithPlugin(Path folder) throws IOException {
    Path file = folder.resolve("metrics.json");
    readers.put("plugin", () -> JsonPlugin.read(file));
    return configuration()
        .with("exporter", "prometheus,otlp,doca,json")
        .with("plugin.dir", JsonPlugin.build(folder).toString())
        .with("json.file", file.toString());
  }

  /** Finds the two endpoints to scrape, and binds a Micrometer registry. */
  void attach(SnapshotSource source, Status status) {
    for (String name : List.of("prometheus", "doca")) {
      URI endpoint = status.exporter(name).orElseThrow().endpoint().orElseThrow();
      readers.put(name, () -> Scrape.fetch(endpoint));
    }
    var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    var binder = new WeirMetrics(source);
    resources.add(binder);
    binder.bindTo(registry.throwExceptionOnRegistrationFailure());
    readers.put("micrometer", () -> Scrape.parse(withTableNames(registry.scrape())));
  }

  /** Adds one more OTLP exporter, with a receiver of its own. */
  void addOtlp(Telemetry telemetry, Protocol protocol, String temporality) throws IOException {
    var context = new FakeContext(Labels.EMPTY, telemetry);
    startReceiver(protocol, temporality).forEach(context::variable);
    telemetry.addExporter("otlp", new OtlpProvider().create(context));
  }

  /** Waits until each backend holds exactly these samples, and returns what each held. */
  Map<String, Scrape> awaitAll(Scrape expected, String description) {
    Map<String, Scrape> found = new LinkedHashMap<>();
    readers.forEach(
        (name, reader) ->
            await()
                .atMost(Duration.ofMinutes(1))
                .untilAsserted(
                    () -> {
                      found.put(name, reader.call());
                      assertThat(found.get(name).samples())
                          .as("%s, %s", name, description)
                          .containsExactlyInAnyOrderEntriesOf(expected.samples());
                    }));
    return found;
  }

  /** Waits until each backend passes a test, for a value that keeps changing. */
  void awaitEach(Predicate<Scrape> test) {
    readers.forEach(
        (name, reader) -> await(name).atMost(Duration.ofMinutes(1)).until(reader, test));
  }

  @Override
  public void close() throws Exception {
    for (AutoCloseable resource : resources) {
      resource.close();
    }
  }

  private Map<String, String> startReceiver(Protocol protocol, String temporality)
      throws IOException {
    var receiver = OtlpReceiver.start(protocol);
    resources.add(receiver);
    readers.put("otlp " + protocol + " " + temporality, receiver::scrape);
    var environment = new HashMap<>(receiver.environment());
    environment.put("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", temporality);
    environment.put("OTEL_EXPORTER_OTLP_TIMEOUT", "1m");
    // Often enough that some exports fall in the middle of the workload.
    environment.put("OTEL_METRIC_EXPORT_INTERVAL", "100");
    return environment;
  }

  /** Undoes the mapping that docs/micrometer.md gives. */
  private static String withTableNames(String scrape) {
    String text =
        scrape.replace("_histogram_total{", "_bucket{").replaceAll("_(sum|count)_total\\{", "_$1{");
    for (Descriptor family : Metrics.all()) {
      text = text.replace(family.distinctName() + "{", family.name() + "{");
    }
    return text;
  }
}
