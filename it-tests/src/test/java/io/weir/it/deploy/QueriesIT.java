package io.weir.it.deploy;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.weir.it.deploy.Routes.Route;
import io.weir.spi.Labels;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs every query of the dashboard and the rules in a Prometheus 3 that got a {@link Workload} by
 * every {@link Route}. All counters step once from zero, and queries are made at the moment of a
 * sample, so however late that comes, each rate is exactly its step over its window.
 */
class QueriesIT {
  private static final double SENT = 90 * 4096;
  private static final double PREFILL_RECEIVED = 10 * 1_048_576;
  private static final double DECODE_RECEIVED = 15 * 65536;
  private static final double BYTES = SENT + PREFILL_RECEIVED + DECODE_RECEIVED;
  private static final double UNFINISHED = 5000;
  private static final double PREFILL_MEAN = (90 * 80 + 10 * 8e5) / 100;
  private static final double PANEL_WINDOW = 240;

  private static final Map<Route, Instant> sampled = new EnumMap<>(Route.class);
  private static Workload workload;
  private static Routes routes;
  private static PrometheusServer prometheus;

  @BeforeAll
  static void deliverTheWorkload(@TempDir Path rings, @TempDir Path data) throws IOException {
    workload = new Workload(rings);
    routes = new Routes(workload);
    prometheus = routes.start(data);
    int jobs = Route.values().length + 1;
    prometheus.awaitValue("count(workload_runs_total)", jobs);
    prometheus.awaitValue("sum(weir_exporter_connected{exporter='otlp'})", 4);
    prometheus.awaitValue("sum(weir_finding{finding='stuck', culprit='stuck'})", jobs);
    workload.run();
    prometheus.awaitValue("sum(workload_runs_total)", jobs);
    Scrape times = prometheus.query("timestamp(workload_runs_total)");
    for (Route route : Route.values()) {
      long millis = Math.round(1000 * times.value("", "job", route.job()));
      sampled.put(route, Instant.ofEpochMilli(millis));
    }
  }

  @AfterAll
  static void stop() throws Exception {
    if (routes != null) {
      routes.close();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"SCRAPED", "PUSHED", "COLLECTOR_BY_GRPC", "COLLECTOR_BY_HTTP"})
  void pushedAndScrapedSeriesEqualTheSource(Route route) throws IOException {
    Scrape stored = prometheus.query("{job='%s', agent_name!=''}".formatted(route.job()));
    Scrape source =
        Scrape.of(workload.snapshot()).filter(s -> s.labels().get("agent_name").isPresent());

    assertThat(stored.without("job", "instance").samples())
        .hasSizeGreaterThan(2 * 69)
        .containsExactlyInAnyOrderEntriesOf(source.samples());
  }

  @ParameterizedTest
  @EnumSource
  void everyPanelShowsWhatTheWorkloadImplies(Route route) throws IOException {
    var expected = new HashMap<String, Double>();
    Map.ofEntries(
            entry("Bytes moved: Bytes moved", BYTES + UNFINISHED),
            entry("Transfers: Transfers", 115.0),
            entry("Throughput: sent", SENT),
            entry("Throughput: received", PREFILL_RECEIVED + DECODE_RECEIVED),
            entry("Throughput: moving", BYTES + UNFINISHED),
            entry("Transfer rate: sent", 90.0),
            entry("Transfer rate: received", 25.0),
            entry("Busiest agents: node-a prefill", SENT + PREFILL_RECEIVED + UNFINISHED),
            entry("Busiest agents: node-b decode", DECODE_RECEIVED),
            entry("Backends: tcp", SENT + PREFILL_RECEIVED),
            entry("Backends: ucx", UNFINISHED),
            entry("Errors: backend", 5.0),
            entry("Telemetry loss: rings seen full", 1.0),
            entry("Telemetry loss: events dropped", 8.0),
            entry("Telemetry loss: events unknown", 1.0),
            entry("Telemetry loss: calls rejected", 2.0))
        .forEach((rate, step) -> expected.put(rate, step / PANEL_WINDOW));
    expected.putAll(
        Map.ofEntries(
            entry("Findings: stuck stuck", 1.0),
            entry("Longest wait: Longest wait", 30e6),
            entry("Failed: Failed", 5.0 / 120),
            entry("p99 time: p99 time", slow(route, (0.99 * 115 - 105) / 10)),
            entry("Agents: Agents", 2.0),
            entry("Exporters down: Exporters down", 1.0),
            entry("Wait by peer: ucx stuck", 30e6),
            entry("Failures by peer: tcp slow", 5.0 / 15),
            entry("Slowest peers: tcp slow", slow(route, 0.99)),
            entry("Slowest peers: tcp fast", quick(route, 0.99)),
            entry("In flight: ucx stuck", 1.0),
            entry("Poll gap: node-a prefill", 2000.0),
            entry("Unpolled: node-a prefill", 1000.0),
            entry("Transports: tcp/lo", 1.0),
            entry("Agent states: running", 1.0),
            entry("Transfer time: p50", quick(route, 0.5 * 115 / 105)),
            entry("Transfer time: p90", quick(route, 0.9 * 115 / 105)),
            entry("Transfer time: p99", slow(route, (0.99 * 115 - 105) / 10)),
            entry("Transfer time: mean", (105 * 80 + 10 * 8e5) / 115),
            entry("Post time: p99", quantile(route, 20, 10, 25, (0.99 * 115 - 105) / 10)),
            entry("Post time: mean", (105 * 8 + 10 * 20.0) / 115),
            entry("Slowest agents: node-a prefill", slow(route, 0.9)),
            entry("Slowest agents: node-b decode", quick(route, 0.99)),
            entry("Mean size: mean", BYTES / 115),
            entry("Registered memory: registered", 3000.0 - 1000 + 500 - 100),
            entry("Collector files: exported", 1.0)));
    Map<String, Double> shown = dashboard(route).at(sampled.get(route));
    // What the step itself causes is found some seconds later, and so perhaps by now.
    shown.keySet().removeIf(key -> key.startsWith("Findings") && !expected.containsKey(key));
    for (String key : shown.keySet()) {
      String[] parts = key.split(" heat map: ", -1);
      if (parts.length == 2) {
        expected.put(key, countUpTo(parts[0], parts[1]) / PANEL_WINDOW);
      }
    }

    assertClose(shown, expected);
    assertThat(dashboard(route).panels())
        .allSatisfy(p -> assertThat(shown.keySet()).anyMatch(k -> k.startsWith(p.text("title"))));
  }

  /** Just before an export of that interval arrives, the last but one is two minutes old. */
  @Test
  void panelsFillAtOtlpsDefaultIntervalOfAMinute() throws IOException {
    Dashboard dashboard = dashboard(Route.PUSHED);
    Instant time = sampled.get(Route.PUSHED);

    assertThat(dashboard.at(time.plusSeconds(120)).keySet()).isEqualTo(dashboard.at(time).keySet());
  }

  @ParameterizedTest
  @EnumSource
  void slowestTransferIsAnExemplarOfItsPanel(Route route) throws IOException {
    Dashboard dashboard = dashboard(route);
    Document target =
        dashboard.panels().stream()
            .flatMap(panel -> panel.list("targets").stream())
            .filter(query -> query.text("exemplar").equals("true"))
            .findFirst()
            .orElseThrow();

    assertThat(prometheus.exemplars(dashboard.query(target)))
        .anyMatch(it -> it.value() == 8e5 && it.labels().containsAll(Labels.of("id", "req-42")));
  }

  @Test
  void variablesNarrowThePanels() throws IOException {
    Instant time = sampled.get(Route.SCRAPED);
    Map<String, Double> host = dashboard(Route.SCRAPED).with("host", "node-b").at(time);
    Map<String, Double> agent = dashboard(Route.SCRAPED).with("agent", "decode").at(time);

    for (Map<String, Double> shown : List.of(host, agent)) {
      assertThat(shown.get("Agents: Agents")).isEqualTo(1);
      assertThat(shown.get("Throughput: sent")).isZero();
      // This agent only receives, so a mean over sends alone would be infinite.
      assertThat(shown.get("Transfer time: mean")).isCloseTo(80, withinPercentage(1e-6));
    }
    assertThat(host.get("Exporters down: Exporters down")).isZero();
    assertThat(dashboard(Route.SCRAPED).with("peer", "fast").at(time).keySet())
        .contains("Slowest peers: tcp fast")
        .filteredOn(key -> !key.startsWith("Findings"))
        .noneMatch(key -> key.endsWith(" slow") || key.endsWith(" stuck"));
  }

  @Test
  void variablesOfferTheJobsHostsAgentsAndPeers() throws IOException {
    var offered = new HashMap<String, List<String>>();
    Dashboard dashboard = dashboard(Route.SCRAPED);
    for (Document variable : dashboard.variables()) {
      var query = Pattern.compile("label_values\\((.*), (\\w+)\\)").matcher(variable.text("query"));
      if (query.matches()) {
        var values = prometheus.query(dashboard.fill(query.group(1))).labelValues(query.group(2));
        offered.put(variable.text("name"), List.copyOf(values));
      }
    }

    assertThat(offered.remove("job"))
        .containsAll(Arrays.stream(Route.values()).map(Route::job).toList());
    assertThat(offered)
        .containsOnly(
            entry("host", List.of("node-a", "node-b")),
            entry("agent", List.of("decode", "prefill")),
            entry("peer", List.of("fast", "slow", "stuck")));
  }

  @ParameterizedTest
  @EnumSource
  void everyRuleReturnsWhatTheWorkloadImplies(Route route) throws IOException {
    var results = new TreeMap<String, Double>();
    var recorded = new HashMap<String, String>();
    for (Document rule : Document.rules()) {
      String query = inline(rule.text("expr"), recorded);
      recorded.put(rule.text("record"), query);
      Scrape all = prometheus.query(query, sampled.get(route));
      if (rule.text("expr").matches("(?s).*(\\bup\\{|weir_collector_files).*")) {
        assertThat(all.labelValues("job")).doesNotContain("other");
      }
      Dashboard.put(
          all.filter(series -> series.labels().containsAll(Labels.of("job", route.job()))),
          rule.text("record") + rule.text("alert") + ": {{agent_name}} {{culprit}}{{exporter}}",
          results);
    }

    // What the step itself causes is found some seconds later, and so perhaps by now.
    results
        .keySet()
        .removeIf(key -> key.matches("(finding:|culprit:|WeirFailing).* (slow|prefill|decode)"));
    results.remove("WeirTelemetryLoss:  prefill");
    var expected = new HashMap<String, Double>();
    if (!route.name().startsWith("SCRAPED")) {
      expected.put("host:pushing_collectors:count:  ", 1.0);
    }
    // The rules that are missing here have nothing to report.
    expected.putAll(
        Map.ofEntries(
            entry("agent:bytes:rate5m: prefill ", (SENT + PREFILL_RECEIVED + UNFINISHED) / 300),
            entry("agent:bytes:rate5m: decode ", DECODE_RECEIVED / 300),
            entry("agent:requests:rate5m: prefill ", 100.0 / 300),
            entry("agent:requests:rate5m: decode ", 15.0 / 300),
            entry("agent:errors:ratio_rate5m: prefill ", 5.0 / 105),
            entry("agent:errors:ratio_rate5m: decode ", 0.0),
            entry("agent:xfer_time_us:mean5m: prefill ", PREFILL_MEAN),
            entry("agent:xfer_time_us:mean5m: decode ", 80.0),
            entry("agent:xfer_time_us:p99_5m: prefill ", slow(route, 0.9)),
            entry("agent:xfer_time_us:p99_5m: decode ", quick(route, 0.99)),
            entry("job:xfer_time_us:p99_5m:  ", slow(route, (0.99 * 115 - 105) / 10)),
            entry("finding:hosts:count:  stuck", 1.0),
            entry("culprit:gravest:count:  stuck", 1.0),
            entry("WeirStuckTransfers:  stuck", 1.0),
            entry("WeirTelemetryLoss:  decode", 1.0),
            entry("WeirSlowTransfers: prefill ", slow(route, 0.9) / 1e6),
            entry("WeirExporterDown: prefill broken", 0.0)));
    assertClose(results, expected);
  }

  /** Puts earlier rules in place of their names, so that all are evaluated at one moment. */
  private static String inline(String query, Map<String, String> recorded) {
    return Pattern.compile("(\\w+:\\w+:\\w+)(?:\\[(\\w+)]|\\{(finding=\"\\w+\")})?")
        .matcher(query)
        .replaceAll(
            name ->
                Matcher.quoteReplacement(
                    select(recorded.get(name.group(1)), name.group(2), name.group(3))));
  }

  private static String select(String rule, String window, String finding) {
    if (finding != null) {
      return "((%s) and on (finding) absent(nothing{%s}))".formatted(rule, finding);
    }
    return "(%s)%s".formatted(rule, window == null ? "" : "[" + window + ":]");
  }

  private static Dashboard dashboard(Route route) throws IOException {
    return new Dashboard(prometheus).with("job", route.job());
  }

  private static double quick(Route route, double share) {
    return quantile(route, 80, 50, 100, share);
  }

  private static double slow(Route route, double share) {
    return quantile(route, 8e5, 5e5, 1e6, share);
  }

  /** Returns the point that is this share of the way through the bucket that holds a value. */
  private static double quantile(Route route, double value, double low, double high, double share) {
    return route.hasFineBuckets()
        ? Math.pow(2, (Math.floor(8 * Math.log(value) / Math.log(2)) + share) / 8)
        : low + (high - low) * share;
  }

  /** A native histogram has no bound in its labels, and reads as its whole count. */
  private static int countUpTo(String panel, String le) {
    double bound = le.isEmpty() || le.equals("+Inf") ? Double.MAX_VALUE : Double.parseDouble(le);
    return panel.equals("Size")
        ? (bound >= 4096 ? 90 : 0) + (bound >= 65536 ? 15 : 0) + (bound >= 1_048_576 ? 10 : 0)
        : (bound >= 80 ? 105 : 0) + (bound >= 8e5 ? 10 : 0);
  }

  private static void assertClose(Map<String, Double> actual, Map<String, Double> expected) {
    assertThat(actual.keySet()).containsExactlyInAnyOrderElementsOf(expected.keySet());
    expected.forEach(
        (key, value) ->
            assertThat(actual.get(key)).as(key).isCloseTo(value, withinPercentage(1e-6)));
  }
}
