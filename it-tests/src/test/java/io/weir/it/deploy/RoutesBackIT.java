package io.weir.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.it.deploy.Routes.Route;
import io.weir.testing.Child;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Weir;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code weir top} shows through a Prometheus, by each route and kind of histogram. */
class RoutesBackIT {

  /** The workload's percentiles by fine buckets, and as PromQL places them in classic ones. */
  private static final Map<String, String> COARSER =
      Map.of(
          "79.5 us", "75 us", "79.9 us", "77.8 us", "82.9 us", "99.5 us", "774 ms", "750 ms",
          "802 ms", "950 ms", "808 ms", "995 ms");

  @TempDir Path rings;
  @TempDir Path data;

  @Test
  void everyRouteGivesTheEndpointsOwnTable() throws Exception {
    var workload = new Workload(rings);
    workload.run();
    try (var routes = new Routes(workload)) {
      PrometheusServer prometheus = routes.start(data);
      String url = prometheus.otlpEndpoint().resolve("/").toString();
      String ready = "count_over_time(workload_runs_total[5m] offset 6s) > 1";
      prometheus.awaitValue("count(" + ready + ")", Route.values().length + 1);
      String endpoint =
          prometheus.query("up{job='weir'}").labelValues("instance").iterator().next();
      List<List<String>> fine = table(endpoint);
      assertThat(fine).hasSize(6);

      for (Route route : Route.values()) {
        // On a busy machine a scrape can time out, and its target is then rightly down.
        await()
            .atMost(Duration.ofMinutes(2))
            .untilAsserted(
                () ->
                    assertThat(table("--prometheus", url, "--selector", "job=" + route.job()))
                        .as(route.name())
                        .isEqualTo(route.hasFineBuckets() ? fine : classic(fine)));
      }
    }
  }

  private static List<List<String>> classic(List<List<String>> fine) {
    return fine.stream()
        .map(row -> row.stream().map(cell -> COARSER.getOrDefault(cell, cell)).toList())
        .toList();
  }

  /** Returns the cells of each row, down to the findings. */
  private static List<List<String>> table(String... source)
      throws IOException, InterruptedException {
    ProcessBuilder top = Weir.command("top", "--once", "--interval=100ms");
    top.command().addAll(List.of(source));
    try (Child child = Child.start(top)) {
      assertThat(child.awaitExit()).as(child.toString()).isZero();
      return child
          .out()
          .lines()
          .takeWhile(line -> !line.isEmpty())
          .map(line -> List.of(line.strip().split("  +", -1)))
          .toList();
    }
  }
}
