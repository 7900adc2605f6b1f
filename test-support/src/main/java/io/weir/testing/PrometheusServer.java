package io.weir.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.weir.spi.Labels;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;

/**
 * A real Prometheus on a free loopback port: version 3, unless a method says otherwise. Where there
 * is none, starting it skips the test. It keeps its files in a given folder, such as a TempDir.
 */
public final class PrometheusServer implements AutoCloseable {
  /** A sample's exemplar, with the labels of its series and its own. */
  public record Exemplar(Labels series, Labels labels, double value) {}

  private final Child child;
  private final String api;

  private PrometheusServer(Child child, String address) {
    this.child = child;
    this.api = "http://" + address + "/api/v1/";
  }

  /** Starts one that scrapes {@code /metrics} on these loopback ports, as the job {@code weir}. */
  public static PrometheusServer scraping(Path folder, int... ports) throws IOException {
    return start(folder, scrapeConfig("", ports));
  }

  /**
   * Returns the configuration of {@link #scraping}, with more keys for the job, such as {@code
   * "scrape_native_histograms: true,"}. Top-level keys, such as {@code rule_files}, can be
   * appended.
   */
  public static String scrapeConfig(String jobKeys, int... ports) {
    return """
    global: {scrape_interval: 1s, evaluation_interval: 1s}
    scrape_configs: [{job_name: weir, %s static_configs: [{targets: [%s]}]}]
    """
        .formatted(
            jobKeys,
            Arrays.stream(ports).mapToObj(p -> "'127.0.0.1:" + p + "'").collect(joining(",")));
  }

  /** Starts one with this configuration, which may be empty. It takes OTLP and keeps exemplars. */
  public static PrometheusServer start(Path folder, String yaml, String... flags)
      throws IOException {
    var all = new ArrayList<>(List.of(flags));
    all.addAll(List.of("--web.enable-otlp-receiver", "--enable-feature=exemplar-storage"));
    return start(Tool.PROMETHEUS, folder, yaml, all);
  }

  /** Starts a Prometheus 2 with this configuration. */
  public static PrometheusServer startVersion2(Path folder, String yaml, String... flags)
      throws IOException {
    return start(Tool.PROMETHEUS_2, folder, yaml, List.of(flags));
  }

  private static PrometheusServer start(Tool tool, Path folder, String yaml, List<String> flags)
      throws IOException {
    ProcessBuilder command =
        Child.command(
            tool.require().toString(),
            "--config.file=" + Files.writeString(folder.resolve("prometheus.yml"), yaml),
            "--storage.tsdb.path=" + folder.resolve("data"),
            "--web.listen-address=127.0.0.1:0",
            // Discovery takes five seconds whatever we do; this saves up to five more.
            "--scrape.discovery-reload-interval=100ms");
    command.command().addAll(flags);
    Child child = Child.start(command);
    try {
      child.awaitOutput("Server is ready to receive web requests");
      return new PrometheusServer(
          child, child.awaitOutput("Listening on\".* address=(127\\.0\\.0\\.1:\\d+)").group(1));
    } catch (AssertionError | RuntimeException e) {
      child.close();
      throw e;
    }
  }

  /** Returns the value for {@code OTEL_EXPORTER_OTLP_ENDPOINT}, over {@code http/protobuf}. */
  public URI otlpEndpoint() {
    return URI.create(api + "otlp");
  }

  /**
   * Runs an instant query. Results that have no metric name are named "". A native histogram reads
   * as its count; {@code histogram_sum} and its kin give the rest.
   */
  public Scrape query(String promql) throws IOException {
    return query(promql, Instant.now());
  }

  /** Runs an instant query as of a given time. */
  public Scrape query(String promql, Instant time) throws IOException {
    JsonObject data = api("query?time=" + time + "&query=" + encode(promql)).getAsJsonObject();
    var result = new Scrape();
    for (JsonElement element : data.getAsJsonArray("result")) {
      JsonObject series = element.getAsJsonObject();
      JsonObject metric = series.getAsJsonObject("metric");
      JsonElement name = metric.remove("__name__");
      JsonElement value =
          series.has("value")
              ? series.getAsJsonArray("value").get(1)
              : series.getAsJsonArray("histogram").get(1).getAsJsonObject().get("count");
      result.put(
          name == null ? "" : name.getAsString(),
          labels(metric),
          Scrape.number(value.getAsString()));
    }
    return result;
  }

  /** Returns the stored exemplars of the series that a query selects. */
  public List<Exemplar> exemplars(String promql) throws IOException {
    var exemplars = new ArrayList<Exemplar>();
    for (JsonElement element : api("query_exemplars?query=" + encode(promql)).getAsJsonArray()) {
      JsonObject series = element.getAsJsonObject().getAsJsonObject("seriesLabels");
      series.remove("__name__");
      for (JsonElement each : element.getAsJsonObject().getAsJsonArray("exemplars")) {
        JsonObject exemplar = each.getAsJsonObject();
        exemplars.add(
            new Exemplar(
                labels(series),
                labels(exemplar.getAsJsonObject("labels")),
                exemplar.get("value").getAsDouble()));
      }
    }
    return exemplars;
  }

  /** Returns each alert that is firing, as its name, a colon and its summary. */
  public List<String> firing() throws IOException {
    return api("alerts").getAsJsonObject().getAsJsonArray("alerts").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(alert -> alert.get("state").getAsString().equals("firing"))
        .map(
            alert ->
                alert.getAsJsonObject("labels").get("alertname").getAsString()
                    + ": "
                    + alert.getAsJsonObject("annotations").get("summary").getAsString())
        .toList();
  }

  /** Waits until a query returns one series, with exactly this value. */
  public void awaitValue(String promql, double expected) throws IOException {
    await(promql, values -> List.copyOf(values).equals(List.of(expected)));
  }

  /** Waits until the values that a query returns pass a test. */
  public void await(String promql, Predicate<Collection<Double>> test) throws IOException {
    try {
      Awaitility.await()
          .atMost(Duration.ofMinutes(2))
          .pollInterval(Duration.ofMillis(100))
          .until(() -> test.test(query(promql).samples().values()));
    } catch (ConditionTimeoutException e) {
      throw new AssertionError(promql + " still returns\n" + query(promql) + api("targets"), e);
    }
  }

  /** Returns why the last scrape of a job's first target failed; empty if it did not. */
  public String lastError(String job) throws IOException {
    return api("targets").getAsJsonObject().getAsJsonArray("activeTargets").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(target -> target.get("scrapePool").getAsString().equals(job))
        .findFirst()
        .orElseThrow()
        .get("lastError")
        .getAsString();
  }

  /** Returns the {@code data} of the answer to a path under {@code /api/v1/}. */
  public JsonElement api(String path) throws IOException {
    var connection = (HttpURLConnection) URI.create(api + path).toURL().openConnection();
    boolean ok = connection.getResponseCode() == 200;
    try (InputStream in = ok ? connection.getInputStream() : connection.getErrorStream()) {
      String body = new String(in.readAllBytes(), UTF_8);
      if (!ok) {
        throw new AssertionError("Prometheus refused " + path + ": " + body);
      }
      return JsonParser.parseString(body).getAsJsonObject().get("data");
    }
  }

  @Override
  public void close() throws IOException {
    child.close();
  }

  private static String encode(String promql) {
    return URLEncoder.encode(promql, UTF_8);
  }

  private static Labels labels(JsonObject pairs) {
    Labels labels = Labels.EMPTY;
    for (Map.Entry<String, JsonElement> label : pairs.entrySet()) {
      labels = labels.with(label.getKey(), label.getValue().getAsString());
    }
    return labels;
  }
}
